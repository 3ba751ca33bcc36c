/* Building the ops that combine many elements into each result, with each one's shape rule. */
#include <assert.h>
#include <math.h>

#include "ir/builder_private.h"

/* What `x` is a broadcast of, if that repeats results of the reduction and none of its terms; or NULL. */
static IrValue *before_repeating_results(const IrValue *x, unsigned axis_mask)
{
    IrValue *source = ir_defined_by(x, IR_BROADCAST) ? x->op->operands.items[0] : NULL;
    if (!source || source->type->rank != x->type->rank)
        return NULL;
    for (int axis = 0; axis < x->type->rank; axis++)
        if (axis_mask >> axis & 1 && source->type->dims[axis] != x->type->dims[axis])
            return NULL;
    return source;
}

IrValue *ir_reduce(IrBuilder *builder, IrOpcode code, IrValue *x, unsigned axis_mask)
{
    IrShape source = ir_shape(builder, x);
    IrShape shape = {0};
    bool combines = false;
    axis_mask &= (1U << source.rank) - 1;
    for (int axis = 0; axis < source.rank; axis++) {
        if (axis_mask >> axis & 1)
            combines |= !ir_is_number(source.sizes[axis], 1);
        else
            shape.sizes[shape.rank++] = source.sizes[axis];
    }
    if (!combines)
        return ir_reshape(builder, x, shape);
    IrValue *once = before_repeating_results(x, axis_mask);
    if (once)
        return ir_broadcast(builder, ir_reduce(builder, code, once, axis_mask), shape);
    if (code == IR_MIN && x->type->element == IR_BOOL && ir_is_number(x, 1))
        return ir_broadcast(builder, ir_bool(builder, true), shape);
    IrValue *wide = ir_widen_half(builder, x);
    IrValue *reduced = ir_append_shaped(builder, code, IR_VALUES(wide), wide->type->element, shape,
                                        &(IrAttributes){.integer = axis_mask});
    return ir_convert(builder, reduced, x->type->element);
}

IrValue *ir_fold(IrBuilder *builder, IrValue *windows, int axis, IrValue *length, IrValue *step)
{
    IrShape shape = ir_shape(builder, windows);
    shape.rank--;
    shape.sizes[axis] = length;
    IrValue *wide = ir_widen_half(builder, windows);
    IrValue *folded = ir_append_shaped(builder, IR_FOLD, IR_VALUES(wide, length, step), wide->type->element,
                                       shape, &(IrAttributes){.integer = axis});
    return ir_convert(builder, folded, windows->type->element);
}

IrValue *ir_scan(IrBuilder *builder, IrValue *x, int axis)
{
    if (!x->type->rank)
        return x;
    IrValue *wide = ir_widen_half(builder, x);
    IrValue *sums = ir_append_shaped(builder, IR_SCAN, IR_VALUES(wide), wide->type->element,
                                     ir_shape(builder, x), &(IrAttributes){.integer = axis});
    return ir_convert(builder, sums, x->type->element);
}

IrValue *ir_argsort(IrBuilder *builder, IrValue *x, int axis)
{
    int last = x->type->rank - 1;
    if (last < 0)
        return ir_index(builder, 0);
    int exchange[IR_MAX_RANK] = {0};
    for (int i = 0; i <= last; i++)
        exchange[i] = i == axis ? last : i == last ? axis : i;
    x = ir_permute(builder, ir_widen_half(builder, x), exchange);
    IrValue *order = ir_append_shaped(builder, IR_ARGSORT, IR_VALUES(x), IR_I64, ir_shape(builder, x), NULL);
    return ir_permute(builder, order, exchange);
}

static IrShape matrix_shape(IrShape batch, IrValue *rows, IrValue *columns)
{
    return ir_shape_with(ir_shape_with(batch, batch.rank, rows), batch.rank + 1, columns);
}

static IrValue *multiply_matrices(IrBuilder *builder, IrValue *left, IrValue *right)
{
    IrShape left_batch = ir_shape(builder, left);
    IrShape right_batch = ir_shape(builder, right);
    IrValue *k = left_batch.sizes[--left_batch.rank];
    IrValue *m = left_batch.sizes[--left_batch.rank];
    IrValue *n = right_batch.sizes[--right_batch.rank];
    IrValue *right_k = right_batch.sizes[--right_batch.rank];
    k = ir_is_constant(right_k) ? right_k : k;
    IrShape batch = ir_shape_broadcast(left_batch, right_batch);

    /* With one right operand for the whole batch, the rows of all the left ones make a single
     * product, and so does the right operand's gradient. */
    if (batch.rank && !right_batch.rank) {
        IrShape stacked = {2, {ir_multiply(builder, ir_shape_count(builder, batch), m), k}};
        IrValue *product = multiply_matrices(builder, ir_reshape(builder, left, stacked), right);
        return ir_reshape(builder, product, matrix_shape(batch, m, n));
    }
    IrElement element = left->type->element;
    left = ir_widen_half(builder, ir_broadcast(builder, left, matrix_shape(batch, m, k)));
    right = ir_widen_half(builder, ir_broadcast(builder, right, matrix_shape(batch, k, n)));
    IrValue *product = ir_append_shaped(builder, IR_MATMUL, IR_VALUES(left, right), left->type->element,
                                        matrix_shape(batch, m, n), NULL);
    return ir_convert(builder, product, element);
}

IrValue *ir_matmul(IrBuilder *builder, IrValue *left, IrValue *right)
{
    assert(left->type->rank && right->type->rank && left->type->element == right->type->element);
    bool left_is_vector = left->type->rank == 1;
    bool right_is_vector = right->type->rank == 1;
    left = left_is_vector ? ir_unsqueeze(builder, left, 0) : left;
    right = right_is_vector ? ir_unsqueeze(builder, right, 1) : right;
    IrValue *product = multiply_matrices(builder, left, right);
    IrShape shape = ir_shape(builder, product);
    if (left_is_vector)
        shape = ir_shape_without(shape, shape.rank - 2);
    if (right_is_vector)
        shape.rank--;
    return ir_reshape(builder, product, shape);
}

static IrOpcode combining_op(IrOpcode reduction)
{
    switch (reduction) {
    case IR_SUM: return IR_ADD;
    case IR_PRODUCT: return IR_MULTIPLY;
    case IR_MAX: return IR_MAXIMUM;
    case IR_MIN: return IR_MINIMUM;
    default: return reduction;
    }
}

IrValue *ir_identity(IrBuilder *builder, IrOpcode reduction, IrElement element)
{
    IrOpcode code = combining_op(reduction);
    if (code == IR_ADD || code == IR_MULTIPLY)
        return ir_constant_integer(builder->module, element, code == IR_MULTIPLY);
    if (ir_element_is_float(element))
        return ir_constant_real(builder->module, element, code == IR_MINIMUM ? INFINITY : -INFINITY);
    uint64_t least = ir_element_is_signed(element) ? UINT64_MAX << (8 * ir_element_size(element) - 1) : 0;
    return ir_constant_integer(builder->module, element, (int64_t)(code == IR_MINIMUM ? ~least : least));
}

IrValue *ir_combine(IrBuilder *builder, IrOpcode reduction, IrValue *total, IrValue *term)
{
    return ir_binary(builder, combining_op(reduction), total, term);
}
