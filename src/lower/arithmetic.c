#include "lower/arithmetic.h"

#include "lower/checks.h"
#include "lower/ranges.h"

static IrValue *integer_like(Body *body, const IrValue *like, Wide number)
{
    return ir_constant_integer(body->builder->module, like->type->element, (int64_t)number);
}

static IrValue *differs(Body *body, IrValue *x, Wide number)
{
    if (!range_holds(range_of(body, x), number))
        return ir_bool(body->builder, true);
    return ir_binary(body->builder, IR_NOT_EQUAL, x, integer_like(body, x, number));
}

static const char *element_name(const IrValue *x)
{
    return ir_element_name(x->type->element);
}

static bool require_no_overflow(Body *body, IrOpcode code, IrOpcode test, const char *sign, IrValue *left,
                                IrValue *right)
{
    if (range_fits(range_combine(code, range_of(body, left), range_of(body, right)), left->type->element))
        return true;
    IrValue *fits = ir_not(body->builder, ir_binary(body->builder, test, left, right));
    return require_detailed(body, fits, MESSAGE_TRAP_OVERFLOW, IR_VALUES(left, right), sign,
                            element_name(left));
}

static bool require_negatable(Body *body, IrOpcode code, IrValue *x)
{
    IrElement element = x->type->element;
    if (!ir_element_is_signed(element) && code == IR_ABS)
        return true;
    IrValue *fits = ir_element_is_signed(element)
                        ? differs(body, x, range_of_element(element).least)
                        : ir_binary(body->builder, IR_EQUAL, x, integer_like(body, x, 0));
    return require_detailed(body, fits, MESSAGE_TRAP_NEGATION_OVERFLOW, IR_VALUES(x), element_name(x), NULL);
}

/* A check's arguments broadcast to its condition, so the condition has the shape of both operands. */
static IrValue *shaped_like(Body *body, IrValue *condition, IrValue *operand)
{
    if (condition->type->rank || !operand->type->rank || ir_is_number(condition, 1))
        return condition;
    return ir_broadcast(body->builder, condition, ir_shape(body->builder, operand));
}

static IrValue *divide(Body *body, IrOpcode code, IrValue *left, IrValue *right)
{
    IrBuilder *builder = body->builder;
    if (!require(body, shaped_like(body, differs(body, right, 0), left), MESSAGE_TRAP_DIVISION_BY_ZERO,
                 IR_VALUES(left)))
        return NULL;
    if (ir_is_number(right, 0)) /* the check lets only a tensor with no elements get here */
        return left->type->rank ? left : ir_broadcast(builder, left, ir_shape(builder, right));
    Wide least = range_of_element(left->type->element).least;
    if (least == 0 || !range_holds(range_of(body, left), least) || !range_holds(range_of(body, right), -1))
        return ir_binary(builder, code, left, right);

    /* The least number over -1 is the one quotient that does not fit; its remainder is that by 1. */
    IrValue *is_safe = differs(body, right, -1);
    if (code == IR_REMAINDER)
        return ir_binary(builder, code, left,
                         ir_select(builder, is_safe, right, integer_like(body, right, 1)));
    IrValue *fits = ir_binary(builder, IR_OR, is_safe, differs(body, left, least));
    if (!require_detailed(body, fits, MESSAGE_TRAP_OVERFLOW, IR_VALUES(left, right), "/", element_name(left)))
        return NULL;
    return ir_binary(builder, code, left, right);
}

static IrValue *shift(Body *body, IrOpcode code, IrValue *x, IrValue *count, bool wraps)
{
    IrBuilder *builder = body->builder;
    int greatest = 8 * ir_element_size(x->type->element) - 1;
    if (wraps)
        count = ir_binary(builder, IR_AND, count, integer_like(body, count, greatest));
    IrValue *is_within = test_both(body, test_at_most(body, integer_like(body, count, 0), count),
                                   test_at_most(body, count, integer_like(body, count, greatest)));
    if (!require_detailed(body, is_within, MESSAGE_TRAP_SHIFT, IR_VALUES(count), element_name(x), NULL))
        return NULL;
    Range exact = range_combine(IR_SHIFT_LEFT, range_of(body, x), range_of(body, count));
    count = ir_convert(builder, count, x->type->element);
    IrValue *shifted = ir_binary(builder, code, x, count);
    if (code == IR_SHIFT_RIGHT || wraps || range_fits(exact, x->type->element))
        return shifted;
    /* If no bit was lost and the sign has not changed, shifting back restores the number. */
    IrValue *fits = ir_binary(builder, IR_EQUAL, ir_binary(builder, IR_SHIFT_RIGHT, shifted, count), x);
    if (!require_detailed(body, fits, MESSAGE_TRAP_OVERFLOW, IR_VALUES(x, count), "⇐", element_name(x)))
        return NULL;
    return shifted;
}

static bool require_fits(Body *body, IrOpcode code, IrValue *left, IrValue *right)
{
    switch (code) {
    case IR_ADD: return require_no_overflow(body, code, IR_ADD_OVERFLOWS, "+", left, right);
    case IR_SUBTRACT: return require_no_overflow(body, code, IR_SUBTRACT_OVERFLOWS, "-", left, right);
    case IR_MULTIPLY: return require_no_overflow(body, code, IR_MULTIPLY_OVERFLOWS, "*", left, right);
    case IR_NEGATE:
    case IR_ABS: return require_negatable(body, code, left);
    default: return true;
    }
}

IrValue *arithmetic_apply(Body *body, IrOpcode code, IrValue *left, IrValue *right, bool wraps)
{
    if (ir_element_is_integer(left->type->element)) {
        if (code == IR_DIVIDE || code == IR_REMAINDER)
            return divide(body, code, left, right);
        if (code == IR_SHIFT_LEFT || code == IR_SHIFT_RIGHT)
            return shift(body, code, left, right, wraps);
        if (!wraps && !require_fits(body, code, left, right))
            return NULL;
    }
    return right ? ir_binary(body->builder, code, left, right) : ir_unary(body->builder, code, left);
}

static IrValue *test_float_fits(Body *body, IrValue *x, Range target)
{
    IrBuilder *builder = body->builder;
    if (ir_element_is_half(x->type->element))
        x = ir_convert(builder, x, IR_F32);
    /* These are zero or powers of two, and so exact. Where the integer below is not, no float lies between
     * the two. */
    IrValue *least = ir_number_like(builder, x, (double)target.least);
    IrValue *beyond = ir_number_like(builder, x, (double)(target.greatest + 1));
    IrValue *below = ir_number_like(builder, x, (double)(target.least - 1));
    return test_both(body, ir_binary(builder, below == least ? IR_LESS_EQUAL : IR_LESS, below, x),
                     ir_binary(builder, IR_LESS, x, beyond));
}

static IrValue *test_integer_fits(Body *body, IrValue *x, Range target)
{
    Range range = range_of(body, x);
    IrValue *fits = ir_bool(body->builder, true);
    if (range.least < target.least)
        fits = test_at_most(body, integer_like(body, x, target.least), x);
    if (range.greatest > target.greatest)
        fits = test_both(body, fits, test_at_most(body, x, integer_like(body, x, target.greatest)));
    return fits;
}

IrValue *arithmetic_convert(Body *body, IrValue *x, IrElement element)
{
    if (ir_element_is_integer(element)) {
        Range target = range_of_element(element);
        IrValue *fits = ir_element_is_float(x->type->element) ? test_float_fits(body, x, target)
                                                              : test_integer_fits(body, x, target);
        if (!require_detailed(body, fits, MESSAGE_TRAP_CONVERSION, IR_VALUES(x), ir_element_name(element),
                              NULL))
            return NULL;
    }
    return ir_convert(body->builder, x, element);
}

IrValue *arithmetic_check_total(Body *body, IrValue *wrapped, IrValue *approximate)
{
    /* A total that wrapped is off by a whole turn of its type, which dwarfs any rounding. A product with a
     * zero among huge factors is NaN in floats, and passes. */
    IrBuilder *builder = body->builder;
    Range all = range_of_element(wrapped->type->element);
    IrValue *half_turn = ir_number_like(builder, approximate, (double)(all.greatest - all.least) / 2);
    IrValue *error =
        ir_subtract(builder, approximate, ir_convert(builder, wrapped, approximate->type->element));
    IrValue *fits = ir_not(builder, ir_binary(builder, IR_LESS, half_turn, ir_unary(builder, IR_ABS, error)));
    if (!require_detailed(body, fits, MESSAGE_TRAP_TOTAL_OVERFLOW, IR_VALUES(approximate),
                          element_name(wrapped), NULL))
        return NULL;
    return wrapped;
}

/* The largest magnitude along one of the last two axes, or 0. A vector has only the axis that is summed. */
static IrValue *largest_magnitude(IrBuilder *builder, IrValue *x, int axis_from_end)
{
    unsigned axis = x->type->rank > 1 ? 1U << (x->type->rank - axis_from_end) : 0;
    IrValue *largest = ir_reduce(builder, IR_MAX, ir_unary(builder, IR_ABS, x), axis);
    return ir_binary(builder, IR_MAXIMUM, largest, ir_number_like(builder, largest, 0));
}

bool arithmetic_check_terms(Body *body, IrElement element, IrValue *left, IrValue *right)
{
    /* Unsigned terms cannot cancel, and the floats round those of narrower integers by far less than their
     * range. */
    if (!ir_element_is_signed(element) || ir_element_size(element) < ir_element_size(left->type->element))
        return true;
    IrBuilder *builder = body->builder;
    IrValue *of_columns = largest_magnitude(builder, left, 2);
    IrValue *terms = ir_multiply(builder, of_columns, largest_magnitude(builder, right, 1));
    Range all = range_of_element(element);
    IrValue *fits = ir_binary(builder, IR_LESS_EQUAL, terms,
                              ir_number_like(builder, terms, (double)(all.greatest - all.least)));
    return require_detailed(body, fits, MESSAGE_TRAP_TERM_OVERFLOW, IR_VALUES(terms),
                            ir_element_name(element), NULL);
}
