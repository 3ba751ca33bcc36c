/* Building branches, loops, calls and checks, with the casts that make their types agree. */
#include <assert.h>
#include <string.h>

#include "ir/builder_private.h"

/* Items of different shapes are stored differently, so a list is cast one item at a time. */
static IrValue *cast_list(IrBuilder *builder, IrValue *list, const IrType *type)
{
    IrValue *empty = ir_list_new(builder, type->item);
    IrValue *length = ir_list_length(builder, list);
    if (ir_is_number(length, 0))
        return empty;
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(empty));
    IrValue *item = ir_list_get(builder, list, body->parameters.items[0]);
    IrValue *longer = ir_list_append(builder, body->parameters.items[1], item);
    ir_region_end(builder, IR_VALUES(ir_bool(builder, true), longer));
    return ir_loop(builder, length, IR_VALUES(empty), body).items[0];
}

IrValue *ir_cast(IrBuilder *builder, IrValue *x, const IrType *type)
{
    if (x->type == type)
        return x;
    assert(x->type->kind == type->kind && x->type->rank == type->rank && x->type->element == type->element);
    if (type->kind == IR_TYPE_LIST)
        return cast_list(builder, x, type);
    if (ir_defined_by(x, IR_UNDEFINED))
        return ir_placeholder(builder, type);
    if (ir_defined_by(x, IR_RESHAPE) && x->op->attributes.integer && x->op->operands.items[0]->type == type)
        return x->op->operands.items[0];

    IrShape shape = {.rank = type->rank};
    IrValues operands = IR_VALUES(x);
    for (int axis = 0; axis < type->rank; axis++) {
        int64_t fixed = type->dims[axis];
        /* Inlining can bring two different constants together, behind a check that will fail. */
        if (fixed != IR_DYNAMIC && x->type->dims[axis] != IR_DYNAMIC && x->type->dims[axis] != fixed)
            return ir_placeholder(builder, type);
        shape.sizes[axis] = fixed == IR_DYNAMIC ? ir_dim(builder, x, axis) : ir_index(builder, fixed);
        VECTOR_PUSH(builder->arena, &operands, shape.sizes[axis]);
    }
    IrValue *cast = ir_append_one(builder, IR_RESHAPE, operands, type, &(IrAttributes){.integer = 1});
    ir_remember_sizes(builder, cast, shape);
    return cast;
}

IrValues ir_cast_all(IrBuilder *builder, IrValues values, IrTypes types)
{
    assert(values.count == types.count);
    IrValues cast = {0};
    for (size_t i = 0; i < values.count; i++)
        VECTOR_PUSH(builder->arena, &cast, ir_cast(builder, values.items[i], types.items[i]));
    return cast;
}

static void cast_yields(IrBuilder *builder, IrRegion *region, IrTypes types)
{
    IrRegion *current = builder->region;
    builder->region = region;
    region->yields = ir_cast_all(builder, region->yields, types);
    builder->region = current;
}

/* The result of an `if` where it needs no branch, or NULL. */
static IrValue *merge_without_branch(IrBuilder *builder, IrValue *condition, IrValue *first, IrValue *second,
                                     IrRegion *const arms[2])
{
    if (first == second)
        return first;
    if (first->type->kind != IR_TYPE_SCALAR || first->type->lanes)
        return NULL;
    if ((ir_is_constant(first) && ir_is_constant(second)) || (!arms[0]->ops.count && !arms[1]->ops.count))
        return ir_select(builder, condition, first, second);
    return NULL;
}

/* A placeholder takes the other arm's type, so that it does not make an axis dynamic. */
static const IrType *joined_type(IrBuilder *builder, const IrValue *first, const IrValue *second)
{
    if (ir_defined_by(first, IR_UNDEFINED))
        return second->type;
    if (ir_defined_by(second, IR_UNDEFINED))
        return first->type;
    return ir_type_join(builder->module, first->type, second->type);
}

IrValues ir_if(IrBuilder *builder, IrValue *condition, IrRegion *then_region, IrRegion *else_region)
{
    Arena *arena = builder->arena;
    IrRegion *arms[2] = {then_region, else_region};
    assert(then_region->yields.count == else_region->yields.count);
    IrValues results = {0};
    IrValues kept[2] = {{0}, {0}};
    IrTypes types = {0};
    for (size_t i = 0; i < then_region->yields.count; i++) {
        IrValue *first = then_region->yields.items[i];
        IrValue *second = else_region->yields.items[i];
        VECTOR_PUSH(arena, &results, merge_without_branch(builder, condition, first, second, arms));
        if (!results.items[i]) {
            VECTOR_PUSH(arena, &kept[0], first);
            VECTOR_PUSH(arena, &kept[1], second);
            VECTOR_PUSH(arena, &types, joined_type(builder, first, second));
        }
    }
    if (!types.count && !then_region->ops.count && !else_region->ops.count)
        return results;
    for (int arm = 0; arm < 2; arm++) {
        arms[arm]->yields = kept[arm];
        cast_yields(builder, arms[arm], types);
    }
    IrOp *op = ir_append(builder, IR_IF, IR_VALUES(condition), types, NULL);
    memcpy(op->regions, arms, sizeof arms);
    for (size_t i = 0, next = 0; i < results.count; i++)
        if (!results.items[i])
            results.items[i] = op->results.items[next++];
    return results;
}

IrRegion *ir_loop_begin(IrBuilder *builder, IrValues initial)
{
    IrRegion *body = ir_region_begin(builder);
    ir_region_parameter(builder, body, ir_type_scalar(builder->module, IR_I64));
    for (size_t i = 0; i < initial.count; i++)
        ir_region_parameter(builder, body, initial.items[i]->type);
    return body;
}

IrValues ir_loop(IrBuilder *builder, IrValue *bound, IrValues initial, IrRegion *body)
{
    IrTypes carried = ir_types_of(builder->arena, ir_values_from(body->parameters, 1));
    IrTypes yielded = ir_types_of(builder->arena, body->parameters);
    yielded.items[0] = ir_type_scalar(builder->module, IR_BOOL);
    cast_yields(builder, body, yielded);
    IrValues operands = IR_VALUES(bound);
    IrValues cast = ir_cast_all(builder, initial, carried);
    ir_values_extend(builder->arena, &operands, cast);
    IrOp *op = ir_append(builder, IR_LOOP, operands, carried, NULL);
    op->regions[0] = body;
    return op->results;
}

IrRegion *ir_map_begin(IrBuilder *builder, IrValues tensors)
{
    IrRegion *outside = builder->region;
    IrRegion *body = ir_loop_begin(builder, IR_NO_VALUES);
    builder->region = outside;
    for (size_t i = 0; i < tensors.count; i++) {
        IrValue *tensor = tensors.items[i];
        IrShape row = ir_shape_without(ir_shape(builder, tensor), 0);
        IrValue *parameter =
            ir_region_parameter(builder, body, ir_shape_type(builder, tensor->type->element, row));
        ir_remember_sizes(builder, parameter, row);
    }
    builder->region = body;
    return body;
}

/* Sizes that the body defines are left NULL. */
static IrShape stacked_shape(IrBuilder *builder, IrValue *count, const IrValue *row, const IrRegion *body)
{
    IrShape shape = {row->type->rank + 1, {count}};
    for (int axis = 0; axis < row->type->rank; axis++) {
        IrValue *size = row->sizes ? row->sizes[axis] : NULL;
        if (row->type->dims[axis] != IR_DYNAMIC)
            size = ir_index(builder, row->type->dims[axis]);
        shape.sizes[axis + 1] = size && size->region != body ? size : NULL;
    }
    return shape;
}

IrValues ir_map(IrBuilder *builder, IrValue *count, IrValues tensors, IrRegion *body)
{
    IrTypes types = {0};
    for (size_t i = 0; i < body->yields.count; i++) {
        IrValue *row = body->yields.items[i];
        VECTOR_PUSH(builder->arena, &types,
                    ir_shape_type(builder, row->type->element, stacked_shape(builder, count, row, body)));
    }
    IrValues operands = IR_VALUES(count);
    ir_values_extend(builder->arena, &operands, tensors);
    IrOp *op = ir_append(builder, IR_MAP, operands, types, NULL);
    op->regions[0] = body;
    for (size_t i = 0; i < types.count; i++)
        ir_remember_sizes(builder, op->results.items[i],
                          stacked_shape(builder, count, body->yields.items[i], body));
    return op->results;
}

IrValues ir_call(IrBuilder *builder, IrFunction *callee, IrValues arguments)
{
    arguments = ir_cast_all(builder, arguments, callee->parameter_types);
    return ir_append(builder, IR_CALL, arguments, callee->result_types, &(IrAttributes){.callee = callee})
        ->results;
}

IrValues ir_gradient(IrBuilder *builder, IrFunction *callee, IrValues arguments, IrValues seeds,
                     const bool *selected, int64_t flags)
{
    Arena *arena = builder->arena;
    IrValues operands = ir_cast_all(builder, arguments, callee->parameter_types);
    IrTypes results = {0};
    for (size_t i = 0, next = 0; i < callee->result_types.count; i++) {
        const IrType *type = callee->result_types.items[i];
        VECTOR_PUSH(arena, &results, type);
        if (selected[arguments.count + i])
            VECTOR_PUSH(arena, &operands, ir_cast(builder, seeds.items[next++], type));
    }
    for (size_t i = 0; i < arguments.count; i++)
        if (selected[i])
            VECTOR_PUSH(arena, &results, callee->parameter_types.items[i]);
    IrAttributes attributes = {.integer = flags,
                               .callee = callee,
                               .selected =
                                   arena_copy(arena, selected, arguments.count + callee->result_types.count)};
    return ir_append(builder, IR_GRADIENT, operands, results, &attributes)->results;
}

IrValues ir_tangent(IrBuilder *builder, IrFunction *callee, IrValues arguments, IrValues tangents,
                    const bool *selected, int64_t flags)
{
    Arena *arena = builder->arena;
    IrValues operands = ir_cast_all(builder, arguments, callee->parameter_types);
    ir_values_extend(arena, &operands, tangents);
    IrTypes results = {callee->result_types.items, callee->result_types.count, 0};
    for (size_t i = 0; i < callee->result_types.count; i++) {
        IrType type = *callee->result_types.items[i];
        if (!selected[arguments.count + i])
            continue;
        if (flags & IR_DERIVATIVE_DIRECTIONS)
            type.dims[type.rank] = tangents.items[0]->type->dims[tangents.items[0]->type->rank - 1];
        VECTOR_PUSH(arena, &results,
                    flags & IR_DERIVATIVE_DIRECTIONS
                        ? ir_type_tensor(builder->module, type.element, type.rank + 1, type.dims)
                        : callee->result_types.items[i]);
    }
    IrAttributes attributes = {.integer = flags,
                               .callee = callee,
                               .selected =
                                   arena_copy(arena, selected, arguments.count + callee->result_types.count)};
    return ir_append(builder, IR_TANGENT, operands, results, &attributes)->results;
}

IrValues ir_runtime(IrBuilder *builder, const char *name, unsigned flags, IrValues operands, IrTypes results)
{
    IrAttributes attributes = {.integer = flags, .text = name, .length = strlen(name)};
    return ir_append(builder, IR_RUNTIME, operands, results, &attributes)->results;
}

IrValue *ir_all(IrBuilder *builder, IrValue *condition)
{
    int rank = condition->type->rank;
    return rank ? ir_reduce(builder, IR_MIN, condition, (1U << rank) - 1) : condition;
}

IrValues ir_at_first_false(IrBuilder *builder, IrValue *condition, IrValues arguments)
{
    if (!condition->type->rank)
        return arguments;
    IrShape shape = ir_shape(builder, condition);
    IrValue *count = ir_shape_count(builder, shape);
    IrShape flat = {1, {count}};
    IrValue *positions =
        ir_select(builder, ir_reshape(builder, condition, flat), count, ir_iota(builder, count));
    IrValue *first = ir_reduce(builder, IR_MIN, positions, 1);
    IrValues shown = {0};
    for (size_t i = 0; i < arguments.count; i++) {
        IrValue *argument = arguments.items[i];
        if (argument->type->rank) {
            argument = ir_reshape(builder, ir_broadcast(builder, argument, shape), flat);
            argument = ir_extract(builder, argument, IR_VALUES(first));
        }
        VECTOR_PUSH(builder->arena, &shown, argument);
    }
    return shown;
}

/* The usual case costs one reduction. Only a failure looks for the element to report. */
static void check_elements(IrBuilder *builder, IrValue *condition, const char *message, IrValues arguments)
{
    IrValue *holds = ir_all(builder, condition);
    IrRegion *passed = ir_region_begin(builder);
    ir_region_end(builder, IR_NO_VALUES);
    IrRegion *failed = ir_region_begin(builder);
    ir_check(builder, ir_bool(builder, false), message, ir_at_first_false(builder, condition, arguments));
    ir_region_end(builder, IR_NO_VALUES);
    ir_if(builder, holds, passed, failed);
}

void ir_check(IrBuilder *builder, IrValue *condition, const char *message, IrValues arguments)
{
    if (ir_is_number(condition, 1))
        return;
    if (condition->type->rank) {
        check_elements(builder, condition, message, arguments);
        return;
    }
    IrValues operands = IR_VALUES(condition);
    ir_values_extend(builder->arena, &operands, arguments);
    ir_append(builder, IR_CHECK, operands, (IrTypes){0},
              &(IrAttributes){.text = message, .length = strlen(message)});
}
