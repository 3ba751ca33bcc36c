/* sets.c: calls of runtime/sparsity, left out wherever a set is plainly empty. A set is an `i64` that the
 * runtime gives out, and 0 is the empty one. */
#include "passes/differentiate/sweep.h"
#include "passes/sparsity/pattern.h"

enum { NO_SET = -1 };

const IrType *sets_type(IrModule *module, const IrType *type, Knowledge knowledge)
{
    if (knowledge != KNOWS_SHAPE)
        return knowledge == KNOWS_VALUE ? type : ir_type_scalar(module, IR_I64);
    return type->kind == IR_TYPE_LIST ? ir_type_list(module, sets_type(module, type->item, knowledge))
                                      : ir_type_tensor(module, IR_I64, type->rank, type->dims);
}

static IrValue *call(IrBuilder *builder, const char *name, unsigned flags, IrValues operands,
                     const IrType *type)
{
    return ir_runtime(builder, name, flags, operands, (IrTypes){&type, 1, 0}).items[0];
}

static IrValue *empty_like(IrBuilder *builder, IrValue *value)
{
    if (value->type->kind != IR_TYPE_LIST)
        return ir_zeros(builder, IR_I64, ir_shape(builder, value));
    ListMap map = list_map_begin(builder, value, sets_type(builder->module, value->type->item, KNOWS_SHAPE));
    return list_map_end(builder, map, empty_like(builder, map.item));
}

static IrValue *union_of_all(IrBuilder *builder, IrValue *sets)
{
    if (sets->type->kind != IR_TYPE_LIST)
        return sets_reduce(builder, sets, (1U << sets->type->rank) - 1);
    IrValue *length = ir_list_length(builder, sets), *empty = ir_index(builder, 0);
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(empty));
    IrValue *item = union_of_all(builder, ir_list_get(builder, sets, body->parameters.items[0]));
    IrValue *total = sets_union(builder, body->parameters.items[1], item);
    ir_region_end(builder, IR_VALUES(ir_bool(builder, true), total));
    return ir_loop(builder, length, IR_VALUES(empty), body).items[0];
}

IrValue *sets_convert(IrBuilder *builder, IrValue *value, Knowledge from, Knowledge to)
{
    if (from >= to)
        return value;
    if (from == KNOWS_SHAPE)
        return union_of_all(builder, value);
    return to == KNOWS_SHAPE ? empty_like(builder, value) : ir_index(builder, 0);
}

IrValue *sets_unmade(IrBuilder *builder, const IrType *type, Knowledge knowledge)
{
    if (type->kind != IR_TYPE_TENSOR)
        return ir_placeholder(builder, type);
    IrShape shape = {.rank = type->rank};
    for (int axis = 0; axis < type->rank; axis++)
        shape.sizes[axis] = ir_index(builder, type->dims[axis] == IR_DYNAMIC ? 1 : type->dims[axis]);
    bool is_marked = knowledge == KNOWS_SHAPE && ir_type_count(type) == IR_DYNAMIC;
    IrValue *element = ir_constant_integer(builder->module, type->element, is_marked ? NO_SET : 0);
    return ir_broadcast(builder, element, shape);
}

IrValue *sets_union(IrBuilder *builder, IrValue *first, IrValue *second)
{
    if (first->type->rank < second->type->rank)
        return sets_union(builder, second, first);
    /* Tensors of run-time size may have two shapes, which the runtime must see. */
    bool is_plain =
        !second->type->rank || (first->type == second->type && ir_type_count(first->type) != IR_DYNAMIC);
    if (first == second || (is_plain && ir_is_number(second, 0)))
        return first;
    if (!second->type->rank)
        second = ir_broadcast(builder, second, ir_shape(builder, first));
    if (is_plain && ir_is_number(first, 0))
        return second;
    return call(builder, first->type->rank ? "faber_sparsity_unions" : "faber_sparsity_union", 0,
                IR_VALUES(first, second), ir_type_join(builder->module, first->type, second->type));
}

IrValue *sets_positions(IrBuilder *builder, IrShape shape)
{
    return ir_reshape(builder, ir_iota(builder, ir_shape_count(builder, shape)), shape);
}

static IrValue *as_tensor(IrBuilder *builder, IrValue *sets)
{
    return sets->type->rank ? sets : ir_reshape(builder, sets, (IrShape){1, {ir_index(builder, 1)}});
}

IrValue *sets_scatter(IrBuilder *builder, IrValue *table, IrValue *positions, IrValue *sets)
{
    if (ir_is_number(sets, 0))
        return table;
    IrValue *tensor = as_tensor(builder, table);
    IrValues operands = IR_VALUES(tensor, as_tensor(builder, positions), as_tensor(builder, sets));
    tensor = call(builder, "faber_sparsity_scatter", IR_RUNTIME_CONSUMES, operands, tensor->type);
    return table->type->rank ? tensor : ir_reshape(builder, tensor, (IrShape){0});
}

IrValue *sets_reduce(IrBuilder *builder, IrValue *sets, unsigned mask)
{
    if (!mask)
        return sets;
    IrShape whole = ir_shape(builder, sets), kept = whole, dropped = whole;
    for (int axis = whole.rank - 1; axis >= 0; axis--) {
        if (mask >> axis & 1) {
            kept.sizes[axis] = ir_index(builder, 1);
            dropped = ir_shape_without(dropped, axis);
        }
    }
    IrValue *positions = ir_broadcast(builder, sets_positions(builder, kept), whole);
    return sets_scatter(builder, ir_zeros(builder, IR_I64, dropped), positions, sets);
}

IrValue *sets_open(IrBuilder *builder, IrValue *sets)
{
    IrValue *tensor = as_tensor(builder, sets);
    tensor = call(builder, "faber_sparsity_open", 0, IR_VALUES(tensor), tensor->type);
    return sets->type->rank ? tensor : ir_reshape(builder, tensor, (IrShape){0});
}

void sets_close(IrBuilder *builder, IrValue *opened, IrValue *sets)
{
    ir_runtime(builder, "faber_sparsity_close", 0,
               IR_VALUES(as_tensor(builder, opened), as_tensor(builder, sets)), (IrTypes){0});
}
