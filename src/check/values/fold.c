/* Arithmetic on constants.
 *
 * An integer literal has not chosen its type yet, so it is computed both as an integer and as a float: `1 /
 * 2` is 0 where an integer is expected, and 0.5 where a float is. */
#include <math.h>

#include "check/model/build.h"
#include "check/model/size.h"
#include "check/names/scope.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"
#include "check/values/coerce.h"

static bool is_constant(const Expression *value)
{
    return value->kind == EXPRESSION_INTEGER || (value->kind == EXPRESSION_FLOAT && is_literal(value));
}

static bool compare(Intrinsic id, int order)
{
    switch (id) {
    case INTRINSIC_EQUAL: return order == 0;
    case INTRINSIC_NOT_EQUAL: return order != 0;
    case INTRINSIC_LESS: return order < 0;
    case INTRINSIC_LESS_EQUAL: return order <= 0;
    case INTRINSIC_GREATER: return order > 0;
    default: return order >= 0;
    }
}

static double fold_real(Intrinsic id, double left, double right, double otherwise)
{
    switch (id) {
    case INTRINSIC_ADD: return left + right;
    case INTRINSIC_SUBTRACT: return left - right;
    case INTRINSIC_MULTIPLY: return left * right;
    case INTRINSIC_DIVIDE: return left / right;
    case INTRINSIC_REMAINDER: return fmod(left, right);
    default: return otherwise;
    }
}

static bool fold_integer(Intrinsic id, Wide left, Wide right, bool rounds_down, Wide *result)
{
    switch (id) {
    case INTRINSIC_ADD: *result = left + right; return true;
    case INTRINSIC_SUBTRACT: *result = left - right; return true;
    case INTRINSIC_NEGATE: *result = -left; return true;
    case INTRINSIC_MAXIMUM: *result = left > right ? left : right; return true;
    case INTRINSIC_MINIMUM: *result = left < right ? left : right; return true;
    case INTRINSIC_AND: *result = left & right; return true;
    case INTRINSIC_OR: *result = left | right; return true;
    case INTRINSIC_XOR: *result = left ^ right; return true;
    case INTRINSIC_MULTIPLY:
        if (fabs((double)left * (double)right) > 0x1p65)
            return false;
        *result = left * right;
        return true;
    case INTRINSIC_DIVIDE:
    case INTRINSIC_REMAINDER:
        if (!right)
            return false;
        *result = id == INTRINSIC_REMAINDER ? left % right : left / right;
        *result -= id == INTRINSIC_DIVIDE && rounds_down && left % right && (left < 0) != (right < 0);
        return true;
    case INTRINSIC_SHIFT_LEFT:
    case INTRINSIC_SHIFT_RIGHT:
        if (left < 0 || right < 0 || right > 63)
            return false;
        *result = id == INTRINSIC_SHIFT_LEFT ? left << (int)right : left >> (int)right;
        return true;
    default: return false;
    }
}

static Expression *fold_floats(Checker *checker, Intrinsic id, Span span, const Expression *left,
                               const Expression *right)
{
    if (intrinsic_row(id)->rule == RULE_COMPARISON && !isunordered(left->real, right->real))
        return build_boolean(checker, compare(id, (left->real > right->real) - (left->real < right->real)),
                             span);
    if (id > INTRINSIC_DIVIDE && id != INTRINSIC_NEGATE)
        return NULL;
    Expression *result = build_copy(checker, left, span);
    result->real = fold_real(id, left->real, right->real, -left->real);
    return result;
}

/* Inside a `comptime` of `std/`, sizes are equal if they provably are. In a user's, a comparison that depends
 * on the values of the sizes is left until those are known. */
static Expression *compare_sizes(Checker *checker, Intrinsic id, Span span, Expression *const *operands)
{
    const Size *difference =
        size_subtract(checker->sizes, size_of(checker, operands[0]), size_of(checker, operands[1]));
    int64_t value = 1;
    bool is_equality = id == INTRINSIC_EQUAL || id == INTRINSIC_NOT_EQUAL;
    if (!size_is_constant(difference, &value) && !(difference && is_equality && in_library(checker))) {
        checker->frame->compares_open_sizes |= difference && !in_library(checker);
        return NULL;
    }
    return build_boolean(checker, compare(id, (value > 0) - (value < 0)), span);
}

Expression *fold_elementwise(Checker *checker, Intrinsic id, Span span, Expression *const *operands,
                             size_t count)
{
    const Expression *left = operands[0];
    const Expression *right = operands[count - 1];
    bool is_comparison = intrinsic_row(id)->rule == RULE_COMPARISON;
    if (count > 2)
        return NULL;
    if (!is_constant(left) || !is_constant(right))
        return is_comparison && checker->frame->is_comptime ? compare_sizes(checker, id, span, operands)
                                                            : NULL;
    if (left->kind == EXPRESSION_FLOAT)
        return fold_floats(checker, id, span, left, right);
    Wide a = wide_value(left);
    Wide b = wide_value(right);
    if (is_comparison)
        return build_boolean(checker, compare(id, (a > b) - (a < b)), span);
    bool stays_literal = is_literal(left) && is_literal(right);
    const Type *type = left->type;
    Wide value = 0;
    if (type->kind != TYPE_INTEGER || type->form == FORM_WRAPPING ||
        !fold_integer(id, a, b, checker->frame->is_size, &value))
        return NULL;
    if (stays_literal && (left->real > 0x1p62 || right->real > 0x1p62 || value > INT64_MAX))
        type = value > INT64_MAX ? checker->common.widths[TREE_U64] : checker->common.integer;
    if (!wide_fits(value, type) || (intrinsic_row(id)->rule == RULE_SHIFT && b >= type->bits))
        return NULL;
    Expression *result = build_integer(checker, (int64_t)value, span);
    result->type = type;
    result->real = (double)value;
    if (stays_literal) {
        result->traits = TRAIT_LITERAL;
        result->real =
            fold_real(id, left->real, right->real, id == INTRINSIC_NEGATE ? 0 - left->real : (double)value);
    }
    return result;
}
