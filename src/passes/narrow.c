#include "passes/narrow.h"

#include "ir/ranges.h"
#include "ir/rewrite.h"

enum {
    MOST_READS = 64, /* of each element. With more, a copy in `f32` costs under a quarter of the product. */
    SEARCH_DEPTH = 8,
};

bool narrow_is_widening(const IrOp *op)
{
    if (op->code != IR_CONVERT || !op->results.items[0]->type->rank)
        return false;
    IrElement from = op->operands.items[0]->type->element, to = op->results.items[0]->type->element;
    if (to == IR_I32)
        return from == IR_I8 || from == IR_U8 || from == IR_I16;
    return to == IR_F32 && from != IR_BOOL && ir_element_size(from) <= 2;
}

static bool is_view(const IrValue *x)
{
    return x->op && ir_op_has(x->op, IR_TRAIT_LAYOUT) && x->op->operands.items[0]->type->rank;
}

/* The narrow tensor that `x` shows, or NULL. */
static const IrValue *widened_source(const IrValue *x)
{
    while (is_view(x))
        x = x->op->operands.items[0];
    return x->op && narrow_is_widening(x->op) ? x->op->operands.items[0] : NULL;
}

static bool is_widened(const IrValue *x)
{
    return widened_source(x) != NULL;
}

static Range search_range(void *depth, const IrValue *x)
{
    if (ir_is_constant(x))
        return range_of_constant(x);
    int next = *(int *)depth + !is_view(x);
    if (!x->op || next > SEARCH_DEPTH)
        return range_of_element(x->type->element);
    return range_of_op(x->op, x->type->element, search_range, &next);
}

/* Sums wrap, so a term may be taken as it was before a conversion to 32 bits, even to unsigned ones. */
static Range range_of_terms(const IrValue *x)
{
    while (is_view(x))
        x = x->op->operands.items[0];
    if (ir_defined_by(x, IR_CONVERT) && ir_element_is_integer(x->op->operands.items[0]->type->element))
        x = x->op->operands.items[0];
    return search_range(&(int){0}, x);
}

bool narrow_has_integer_tiles(const IrTarget *target, IrElement sums, const IrValue *left,
                              const IrValue *right)
{
    return !target->is_device && (sums == IR_I32 || sums == IR_U32) &&
           range_fits(range_of_terms(left), IR_I16) && range_fits(range_of_terms(right), IR_I16);
}

bool narrow_is_read_as_stored(const IrTarget *target, const IrValue *left, const IrValue *right,
                              size_t operand)
{
    if (target->is_device) {
        const IrValue *source = widened_source(operand ? right : left);
        return source && ir_element_is_half(source->type->element);
    }
    if (!ir_element_is_float(left->type->element) || (!target->has_runtime && !target->vector_bytes))
        return true;
    int rank = left->type->rank;
    int64_t m = left->type->dims[rank - 2], n = right->type->dims[rank - 1];
    bool suits_left = is_widened(left) && n <= MOST_READS;
    bool suits_right = is_widened(right) && (m <= MOST_READS || !target->has_runtime);
    /* A tile has vectors of only one operand, and that should be the larger. */
    if (suits_left && suits_right)
        return operand == (n == IR_DYNAMIC || (m != IR_DYNAMIC && m <= n));
    return operand ? suits_right : suits_left;
}

/* The same elements, in the narrow type. */
static IrValue *narrowed(IrBuilder *builder, IrValue *x)
{
    if (is_view(x)) {
        IrValues operands = {0};
        ir_values_extend(builder->arena, &operands, x->op->operands);
        operands.items[0] = narrowed(builder, operands.items[0]);
        if (x->op->code == IR_RESHAPE && x->op->attributes.integer)
            return ir_cast(builder, operands.items[0],
                           ir_type_tensor(builder->module, operands.items[0]->type->element, x->type->rank,
                                          x->type->dims));
        return ir_rebuild(builder, x->op, operands).items[0];
    }
    IrValue *source = ir_defined_by(x, IR_CONVERT) ? x->op->operands.items[0] : x;
    IrElement element = source->type->element;
    if (ir_element_is_float(x->type->element) || element == IR_I8 || element == IR_U8 || element == IR_I16)
        return source;
    return ir_convert(builder, x, range_fits(range_of_terms(x), IR_I8) ? IR_I8 : IR_I16);
}

IrValue *narrow_product(IrBuilder *builder, IrValue *left, IrValue *right)
{
    IrValue *operands[] = {left, right};
    for (size_t i = 0; i < 2; i++) {
        IrElement element = ir_element_is_float(left->type->element) ? left->type->element : IR_I32;
        if ((element == IR_I32 || is_widened(operands[i])) &&
            narrow_is_read_as_stored(&builder->module->target, left, right, i))
            operands[i] = ir_convert(builder, narrowed(builder, operands[i]), element);
    }
    return ir_convert(builder, ir_matmul(builder, operands[0], operands[1]), left->type->element);
}
