/* rules_parts.c: the derivatives of reading and writing a part of a tensor.
 *
 * A read adds to that part of the adjoint, in place. A write hands the adjoint on with that part
 * cleared. Neither looks at the tensor itself, and each costs only as much as the part. */
#include "passes/differentiate/sweep.h"

/* What a part of `whole` gains. For one element the gain is a scalar, and only the starts matter. */
typedef struct Part {
    IrValue *whole;
    IrSlice slice;
    IrValue *gain;
} Part;

static void move_axis(IrSlice *to, int to_axis, const IrSlice *from, int from_axis)
{
    to->starts[to_axis] = from->starts[from_axis];
    to->steps[to_axis] = from->steps[from_axis];
    to->sizes[to_axis] = from->sizes[from_axis];
}

static IrSlice first_element(IrBuilder *builder)
{
    IrSlice slice;
    for (int axis = 0; axis < IR_MAX_RANK; axis++) {
        slice.starts[axis] = ir_index(builder, 0);
        slice.steps[axis] = slice.sizes[axis] = ir_index(builder, 1);
    }
    return slice;
}

static void look_through_permute(IrBuilder *builder, Part *part, const IrOp *permute)
{
    IrSlice inner = part->slice;
    int inverse[IR_MAX_RANK];
    for (int axis = 0; axis < part->whole->type->rank; axis++) {
        move_axis(&part->slice, permute->attributes.axes[axis], &inner, axis);
        inverse[permute->attributes.axes[axis]] = axis;
    }
    if (part->gain->type->rank)
        part->gain = ir_permute(builder, part->gain, inverse);
}

static void look_through_slice(Sweep *sweep, Part *part, const IrOp *slice)
{
    IrBuilder *builder = &sweep->builder;
    IrSlice outer = primal_slice(sweep, slice);
    for (int axis = 0; axis < part->whole->type->rank; axis++) {
        IrValue *offset = ir_multiply(builder, part->slice.starts[axis], outer.steps[axis]);
        part->slice.starts[axis] = ir_add(builder, outer.starts[axis], offset);
        part->slice.steps[axis] = ir_multiply(builder, part->slice.steps[axis], outer.steps[axis]);
    }
}

/* Succeeds if the reshape only drops axes of size 1, as taking a row does. */
static bool look_through_reshape(Sweep *sweep, Part *part, const IrOp *reshape)
{
    const IrType *from = reshape->operands.items[0]->type, *to = part->whole->type;
    IrSlice slice = first_element(&sweep->builder);
    int next = 0, dynamic = 0;
    for (int axis = 0; axis < from->rank; axis++) {
        if (next < to->rank && to->dims[next] == from->dims[axis])
            move_axis(&slice, axis, &part->slice, next++);
        else if (from->dims[axis] != 1)
            return false;
        dynamic += from->dims[axis] == IR_DYNAMIC;
    }
    /* Two dynamic axes may have exchanged their sizes. */
    if (next < to->rank || dynamic > 1)
        return false;
    part->slice = slice;
    if (part->gain->type->rank) {
        IrShape shape = {.rank = from->rank};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.sizes[axis] = slice.sizes[axis];
        part->gain = ir_reshape(&sweep->builder, part->gain, shape);
    }
    return true;
}

/* Restates a part of a view as a part of what it views, so that the view needs no adjoint of its own. */
static bool look_through_view(Sweep *sweep, Part *part)
{
    const IrOp *view = part->whole->op;
    if (!view || part->whole->region != sweep->frame->source || adjoint_of(sweep, part->whole))
        return false;
    if (view->code == IR_PERMUTE)
        look_through_permute(&sweep->builder, part, view);
    else if (view->code == IR_SLICE)
        look_through_slice(sweep, part, view);
    else if (view->code != IR_RESHAPE || !look_through_reshape(sweep, part, view))
        return false;
    part->whole = view->operands.items[0];
    return true;
}

IrValue *add_to_part(IrBuilder *builder, IrValue *total, IrValue *gain, IrSlice *slice, bool is_zero)
{
    if (gain->type->rank)
        return ir_update(builder, is_zero ? IR_UPDATE : IR_UPDATE_ADD, total, gain, slice);
    IrValues indices = {slice->starts, (size_t)total->type->rank, 0};
    IrValue *element = is_zero ? gain : ir_add(builder, ir_extract(builder, total, indices), gain);
    return ir_insert(builder, total, element, indices);
}

/* A slice that keeps every element only reverses axes, and so is its own inverse. */
static bool keeps_every_element(const IrOp *slice)
{
    const IrType *type = slice->results.items[0]->type;
    return type == slice->operands.items[0]->type && ir_type_count(type) != IR_DYNAMIC;
}

void reverse_read(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    if (facts_of(sweep, op->results.items[0])->is_summed_apart)
        return;
    Part part = {op->operands.items[0],
                 op->code == IR_SLICE ? primal_slice(sweep, op) : first_element(builder), upstream};
    if (op->code == IR_SLICE && keeps_every_element(op)) {
        adjoint_add(sweep, part.whole, ir_slice(builder, upstream, &part.slice));
        return;
    }
    for (size_t i = 1; op->code == IR_EXTRACT && i < op->operands.count; i++)
        part.slice.starts[i - 1] = primal(sweep, op->operands.items[i]);
    while (op->code != IR_GATHER && look_through_view(sweep, &part))
        continue;

    const AdjointMove *move = adjoint_move_to_views(sweep, IR_VALUES(part.whole));
    bool is_zero = !adjoint_of(sweep, part.whole);
    IrValue *total = adjoint_or_zero(sweep, part.whole);
    if (op->code == IR_GATHER)
        total = ir_scatter_add(builder, total, primal(sweep, op->operands.items[1]), upstream);
    else
        total = add_to_part(builder, total, part.gain, &part.slice, is_zero);
    adjoint_set(sweep, part.whole, adjoint_cast(sweep, total, part.whole));
    adjoint_move_back(sweep, move);
}

static void reverse_insert(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *x = op->operands.items[0], *element = op->operands.items[1];
    IrValues indices = primals(sweep, ir_values_from(op->operands, 2));
    if (is_active(sweep, element))
        adjoint_add(sweep, element, ir_extract(builder, upstream, indices));
    if (is_active(sweep, x))
        adjoint_add(sweep, x, ir_insert(builder, upstream, ir_number_like(builder, upstream, 0), indices));
}

static void reverse_update(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *x = op->operands.items[0], *part = op->operands.items[1];
    if (is_active(sweep, part)) {
        IrSlice slice = primal_slice(sweep, op);
        adjoint_add(sweep, part, ir_slice(builder, upstream, &slice));
    }
    if (is_active(sweep, x) && op->code == IR_UPDATE) {
        IrSlice slice = primal_slice(sweep, op);
        upstream = ir_update(builder, IR_UPDATE, upstream, ir_number_like(builder, upstream, 0), &slice);
    }
    adjoint_add(sweep, x, upstream);
}

static void reverse_scatter_add(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrValue *rows = op->operands.items[2];
    if (is_active(sweep, rows))
        adjoint_add(sweep, rows, ir_gather(&sweep->builder, upstream, primal(sweep, op->operands.items[1])));
    adjoint_add(sweep, op->operands.items[0], upstream);
}

void reverse_write(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    if (op->code == IR_INSERT)
        reverse_insert(sweep, op, upstream);
    else if (op->code == IR_SCATTER_ADD)
        reverse_scatter_add(sweep, op, upstream);
    else
        reverse_update(sweep, op, upstream);
}
