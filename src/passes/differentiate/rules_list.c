/* rules_list.c: the derivatives of list ops. The adjoint of a list is a list of the same length, and
 * each rule changes one item of it in place. */
#include "passes/differentiate/sweep.h"

static void reverse_fill(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *item = op->operands.items[1];
    IrValue *start = adjoint_or_zero(sweep, item), *length = ir_list_length(builder, upstream);
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(start));
    IrValue *addend = ir_list_get(builder, upstream, body->parameters.items[0]);
    IrValue *total = adjoint_sum(builder, body->parameters.items[1], addend);
    ir_region_end(builder, IR_VALUES(ir_bool(builder, true), total));
    adjoint_set(sweep, item, ir_loop(builder, length, IR_VALUES(start), body).items[0]);
}

static void add_to_item(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *list = op->operands.items[0], *index = primal(sweep, op->operands.items[1]);
    const AdjointMove *move = adjoint_move_to_views(sweep, IR_VALUES(list));
    IrValue *total = adjoint_or_zero(sweep, list);
    IrValue *item = adjoint_sum(builder, ir_list_take(builder, &total, index), upstream);
    adjoint_set(sweep, list, ir_list_set(builder, total, index, item));
    adjoint_move_back(sweep, move);
}

static void reverse_take(Sweep *sweep, const IrOp *op)
{
    IrValue *rest = adjoint_of(sweep, op->results.items[0]), *item = op->results.items[1];
    if (!rest) {
        add_to_item(sweep, op, adjoint_of(sweep, item));
        return;
    }
    IrValue *index = primal(sweep, op->operands.items[1]);
    adjoint_add(sweep, op->operands.items[0],
                ir_list_set(&sweep->builder, rest, index, adjoint_or_zero(sweep, item)));
}

/* Does `set` fill a place that a `list_take` emptied? Then its adjoint leaves the place empty in turn. */
static bool refills(const IrOp *set)
{
    for (const IrOp *op = set->operands.items[0]->op; op; op = op->operands.items[0]->op) {
        bool is_take = op->code == IR_LIST_TAKE;
        if (!is_take && op->code != IR_LIST_SET)
            break;
        if (op->results.items[0]->type != set->results.items[0]->type)
            break; /* the list is itself an item that was taken */
        if (op->operands.items[1] == set->operands.items[1])
            return is_take;
    }
    return false;
}

static void reverse_set(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *list = op->operands.items[0], *index = primal(sweep, op->operands.items[1]);
    if (!is_active(sweep, list)) {
        adjoint_add(sweep, op->operands.items[2], ir_list_get(builder, upstream, index));
        return;
    }
    adjoint_add(sweep, op->operands.items[2], ir_list_take(builder, &upstream, index));
    if (!refills(op) || adjoint_of(sweep, list))
        upstream = ir_list_set(builder, upstream, index, adjoint_zero(sweep, overwritten_by(sweep, op)));
    adjoint_add(sweep, list, upstream);
}

static void reverse_append(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *list = op->operands.items[0], *item = op->operands.items[1];
    IrListEnd end = (IrListEnd)op->attributes.integer;
    if (is_active(sweep, item))
        adjoint_add(sweep, item, ir_list_peek(builder, upstream, end));
    if (is_active(sweep, list))
        adjoint_add(sweep, list, ir_list_pop(builder, upstream, end));
}

void reverse_list_op(Sweep *sweep, const IrOp *op)
{
    IrValue *upstream = adjoint_of(sweep, op->results.items[0]);
    if (op->code == IR_LIST_FILL) {
        reverse_fill(sweep, op, upstream);
    } else if (op->code == IR_LIST_GET) {
        add_to_item(sweep, op, upstream);
    } else if (op->code == IR_LIST_TAKE) {
        reverse_take(sweep, op);
    } else if (op->code == IR_LIST_SET) {
        reverse_set(sweep, op, upstream);
    } else if (op->code == IR_LIST_APPEND) {
        reverse_append(sweep, op, upstream);
    } else {
        IrValue *dropped = adjoint_zero(sweep, overwritten_by(sweep, op));
        adjoint_add(sweep, op->operands.items[0],
                    ir_list_push(&sweep->builder, upstream, dropped, (IrListEnd)op->attributes.integer));
    }
}
