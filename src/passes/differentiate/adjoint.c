/* adjoint.c: the running sum of each value's adjoint.
 *
 * A zero stays symbolic until a loop must carry it or a part of it is added to. An adjoint has the
 * shape of its value, and a list's has its length. That of an `f16` or `bf16` is an `f32`, since a sum of
 * halves stops growing after a few hundred terms. It is rounded only where a gradient or a rule gets it. */
#include "passes/differentiate/sweep.h"

bool is_active(const Sweep *sweep, const IrValue *value)
{
    return !ir_is_constant(value) && sweep->active[value->id];
}

const IrType *adjoint_type(IrModule *module, const IrType *type)
{
    if (type->kind == IR_TYPE_LIST)
        return ir_type_list(module, adjoint_type(module, type->item));
    bool is_half = ir_type_is_numeric(type) && ir_element_is_half(type->element);
    return is_half ? ir_type_tensor(module, IR_F32, type->rank, type->dims) : type;
}

ListMap list_map_begin(IrBuilder *builder, IrValue *list, const IrType *item)
{
    IrValue *length = ir_list_length(builder, list), *empty = ir_list_new(builder, item);
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(empty));
    return (ListMap){ir_list_get(builder, list, body->parameters.items[0]), length, empty, body};
}

IrValue *list_map_end(IrBuilder *builder, ListMap map, IrValue *made)
{
    IrValue *longer = ir_list_append(builder, map.body->parameters.items[1], made);
    ir_region_end(builder, IR_VALUES(ir_bool(builder, true), longer));
    return ir_loop(builder, map.length, IR_VALUES(map.empty), map.body).items[0];
}

static IrElement innermost_element(const IrType *type)
{
    while (type->kind == IR_TYPE_LIST)
        type = type->item;
    return type->element;
}

IrValue *adjoint_convert(IrBuilder *builder, IrValue *x, const IrType *type)
{
    if (innermost_element(x->type) == innermost_element(type))
        return x;
    if (type->kind != IR_TYPE_LIST)
        return ir_convert(builder, x, type->element);
    ListMap map = list_map_begin(builder, x, type->item);
    return list_map_end(builder, map, adjoint_convert(builder, map.item, type->item));
}

IrValue *adjoint_widen(IrBuilder *builder, IrValue *x)
{
    return adjoint_convert(builder, x, adjoint_type(builder->module, x->type));
}

IrValue *adjoint_cast(Sweep *sweep, IrValue *adjoint, const IrValue *value)
{
    return ir_cast(&sweep->builder, adjoint, adjoint_type(sweep->pass->module, value->type));
}

IrValue *adjoint_of(Sweep *sweep, const IrValue *value)
{
    return is_active(sweep, value) ? facts_of(sweep, value)->adjoint : NULL;
}

void adjoint_set(Sweep *sweep, const IrValue *value, IrValue *adjoint)
{
    facts_of(sweep, value)->adjoint = adjoint;
}

IrValue *adjoint_sum(IrBuilder *builder, IrValue *total, IrValue *addend)
{
    if (total->type->kind != IR_TYPE_LIST)
        return ir_add(builder, total, addend);
    IrValue *length = ir_list_length(builder, addend);
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(total));
    IrValue *index = body->parameters.items[0], *list = body->parameters.items[1];
    IrValue *item = ir_list_take(builder, &list, index);
    item = adjoint_sum(builder, item, ir_list_get(builder, addend, index));
    ir_region_end(builder, IR_VALUES(ir_bool(builder, true), ir_list_set(builder, list, index, item)));
    return ir_loop(builder, length, IR_VALUES(total), body).items[0];
}

void adjoint_add(Sweep *sweep, IrValue *value, IrValue *addend)
{
    if (!addend || !is_active(sweep, value))
        return;
    IrValue *total = adjoint_of(sweep, value);
    total = total ? adjoint_sum(&sweep->builder, total, addend) : addend;
    adjoint_set(sweep, value, adjoint_cast(sweep, total, value));
}

static bool has_fixed_shape(const IrType *type)
{
    return ir_type_is_numeric(type) && ir_type_count(type) != IR_DYNAMIC;
}

static IrValue *fixed_zeros(IrBuilder *builder, const IrType *type)
{
    IrShape shape = {.rank = type->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = ir_index(builder, type->dims[axis]);
    return ir_zeros(builder, type->element, shape);
}

IrValue *adjoint_zero_like(IrBuilder *builder, IrValue *value)
{
    const IrType *type = adjoint_type(builder->module, value->type);
    if (type->kind != IR_TYPE_LIST)
        return ir_zeros(builder, type->element, ir_shape(builder, value));
    if (has_fixed_shape(type->item)) {
        IrValue *length = ir_list_length(builder, value);
        return ir_list_fill(builder, length, fixed_zeros(builder, type->item));
    }
    ListMap map = list_map_begin(builder, value, type->item);
    return list_map_end(builder, map, adjoint_zero_like(builder, map.item));
}

IrValue *adjoint_zero(Sweep *sweep, IrValue *value)
{
    IrBuilder *builder = &sweep->builder;
    const IrType *type = adjoint_type(builder->module, value->type);
    if (type->kind != IR_TYPE_LIST)
        return ir_cast(builder, ir_zeros(builder, type->element, primal_shape(sweep, value)), type);
    if (!has_fixed_shape(type->item))
        return ir_cast(builder, adjoint_zero_like(builder, primal(sweep, value)), type);
    IrValue *length = primal_size(sweep, value, 0);
    return ir_list_fill(builder, length, fixed_zeros(builder, type->item));
}

IrValue *adjoint_or_zero(Sweep *sweep, IrValue *value)
{
    IrValue *adjoint = adjoint_of(sweep, value);
    return adjoint ? adjoint : adjoint_zero(sweep, value);
}

struct AdjointMove {
    const AdjointMove *earlier;
    const IrOp *view;
    IrShape shape; /* of what a reshape views */
};

/* The op that makes `value` a view, if an adjoint can move through it. None can through one in an outer
 * region: what it views is not threaded through this one. */
static const IrOp *view_of(Sweep *sweep, const IrValue *value)
{
    const IrOp *op = value->op;
    if (!op || (op->code != IR_RESHAPE && op->code != IR_LIST_GET) || is_cheap_to_copy(value->type))
        return NULL;
    bool can_move = value->region == sweep->frame->source && is_active(sweep, op->operands.items[0]) &&
                    op->operands.items[0]->type->kind != IR_TYPE_SCALAR;
    return can_move ? op : NULL;
}

static const IrValue *ultimate_owner(Sweep *sweep, const IrValue *value)
{
    while (view_of(sweep, value))
        value = value->op->operands.items[0];
    return value;
}

IrValues adjoints_within_reach(Sweep *sweep, IrValues values)
{
    IrValues adjoints = {0};
    for (size_t i = 0; i < values.count; i++)
        for (const IrValue *value = values.items[i]; value;
             value = view_of(sweep, value) ? value->op->operands.items[0] : NULL)
            if (adjoint_of(sweep, value))
                VECTOR_PUSH(sweep->arena, &adjoints, adjoint_of(sweep, value));
    return adjoints;
}

static AdjointMove *move_to_view(Sweep *sweep, IrValue *value, AdjointMove *moves)
{
    IrBuilder *builder = &sweep->builder;
    const IrOp *view = view_of(sweep, value);
    if (!view || adjoint_of(sweep, value))
        return moves;
    IrValue *owner = view->operands.items[0];
    moves = move_to_view(sweep, owner, moves);
    AdjointMove move = {.earlier = moves, .view = view};
    if (view->code == IR_LIST_GET) {
        IrValue *list = adjoint_or_zero(sweep, owner);
        adjoint_set(sweep, value, ir_list_take(builder, &list, primal(sweep, view->operands.items[1])));
        adjoint_set(sweep, owner, list);
    } else {
        IrValue *whole = adjoint_of(sweep, owner);
        if (!whole)
            return moves;
        move.shape = ir_shape(builder, whole);
        adjoint_add(sweep, value, ir_reshape(builder, whole, primal_shape(sweep, value)));
        adjoint_set(sweep, owner, NULL);
    }
    return arena_copy(sweep->arena, &move, sizeof move);
}

AdjointMove *adjoint_move_to_views(Sweep *sweep, IrValues values)
{
    /* Two views of one value may overlap, so neither may take its adjoint away. */
    Map seen = {0}, contested = {0};
    for (size_t i = 0; values.count > 1 && i < values.count; i++) {
        const IrValue *owner = ultimate_owner(sweep, values.items[i]);
        map_put_pointer(sweep->arena, map_get_pointer(&seen, owner) ? &contested : &seen, owner, owner);
    }
    AdjointMove *moves = NULL;
    for (size_t i = 0; i < values.count; i++)
        if (!map_get_pointer(&contested, ultimate_owner(sweep, values.items[i])))
            moves = move_to_view(sweep, values.items[i], moves);
    return moves;
}

void adjoint_move_back(Sweep *sweep, const AdjointMove *move)
{
    IrBuilder *builder = &sweep->builder;
    for (; move; move = move->earlier) {
        const IrOp *view = move->view;
        IrValue *value = view->results.items[0], *owner = view->operands.items[0];
        IrValue *adjoint = adjoint_of(sweep, value);
        adjoint_set(sweep, value, NULL);
        if (view->code == IR_LIST_GET) {
            IrValue *index = primal(sweep, view->operands.items[1]);
            adjoint_set(sweep, owner, ir_list_set(builder, adjoint_of(sweep, owner), index, adjoint));
        } else {
            adjoint_add(sweep, owner, ir_reshape(builder, adjoint, move->shape));
        }
    }
}
