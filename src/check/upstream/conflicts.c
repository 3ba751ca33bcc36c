#include "check/upstream/conflicts.h"

#include <math.h>

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/tensors/shape.h"
#include "check/values/coerce.h"
#include "check/values/operator.h"
#include "check/values/range.h"

static Expression *refuse(Checker *checker, Span span, Message error, Message help)
{
    Expression *result = report_error(checker, span, error);
    report_help(checker, help);
    return result;
}

static bool is_constant(const Expression *value)
{
    return type_is_number(value->type) &&
           (value->kind == EXPRESSION_INTEGER || value->kind == EXPRESSION_FLOAT);
}

static double real_value(const Expression *constant)
{
    return constant->kind == EXPRESSION_FLOAT ? constant->real : (double)wide_value(constant);
}

static void emit_check(Checker *checker, Block *block, const char *name, Span span,
                       Expression *const *operands, size_t count)
{
    emit_statement(checker, block, STATEMENT_EVALUATE, span,
                   call_prelude(checker, name, NULL, span, operands, count));
}

/* An operand that can be evaluated again, and that is a size if it was one. */
static Expression *repeatable(Checker *checker, Block *prefix, Expression *value)
{
    return size_of(checker, value) ? value : prefix_hold(checker, prefix, value);
}

/* Ends the program with an error and its help. The checks of numbers are written here and not in the prelude,
 * so that no call stands in the way of vectors. */
static void trap_if(Checker *checker, Block *block, Expression *condition, Span span, Message error,
                    Message help)
{
    const char *text = arena_format(checker->arena, "%s: %s", message_text(checker->arena, error),
                                    message_text(checker->arena, help));
    emit_trap_if(checker, block, condition, span, MESSAGE(MESSAGE_CHECKING_LIBRARY, text));
}

static Expression *both(Checker *checker, Expression *left, Expression *right)
{
    return build_arithmetic(checker, INTRINSIC_AND, left, right);
}

static Expression *sign_is(Checker *checker, Expression *value, Intrinsic comparison)
{
    return build_comparison(checker, comparison, value, build_zero(checker, value->type, value->span));
}

static void check_remainder(Checker *checker, Block *prefix, Expression *const *operands, Span span)
{
    if (operands[0]->type->kind == TYPE_TENSOR || operands[1]->type->kind == TYPE_TENSOR) {
        emit_check(checker, prefix, "need_same_quotient", span, operands, 2);
        return;
    }
    Expression *left = prefix_hold(
        checker, prefix, build_intrinsic(checker, INTRINSIC_REMAINDER, operands[0]->type, span, operands, 2));
    for (int is_negative = 0; is_negative < 2; is_negative++)
        trap_if(checker, prefix,
                both(checker, sign_is(checker, left, is_negative ? INTRINSIC_LESS : INTRINSIC_GREATER),
                     sign_is(checker, operands[1], is_negative ? INTRINSIC_GREATER : INTRINSIC_LESS)),
                span, MESSAGE(MESSAGE_QUOTIENT_DIFFERS), MESSAGE(MESSAGE_WRITE_EITHER_QUOTIENT));
}

static bool remainder_differs(const Expression *left, const Expression *right)
{
    double divisor = real_value(right);
    if (divisor == 0)
        return false;
    bool are_integers = left->kind == EXPRESSION_INTEGER && right->kind == EXPRESSION_INTEGER;
    double remainder =
        are_integers ? (double)(wide_value(left) % wide_value(right)) : fmod(real_value(left), divisor);
    return (remainder < 0 && divisor > 0) || (remainder > 0 && divisor < 0);
}

static Expression *check_division(Checker *checker, TreeOperator operation, Span span, Expression *left,
                                  Expression *right)
{
    Block prefix = {0};
    Expression *result =
        prefix_split(checker, &prefix, operator_apply(checker, operation, span, left, right));
    const Type *element = type_element(result->type);
    bool may_differ = element->kind == TYPE_INTEGER
                          ? element->is_signed
                          : element->kind == TYPE_FLOAT && operation == TREE_REMAINDER;
    Expression *division = result->kind == EXPRESSION_RETYPE ? result->operands.items[0] : result;
    if (may_differ && is_constant(expression_core(left)) && is_constant(expression_core(right))) {
        if (remainder_differs(expression_core(left), expression_core(right)))
            return refuse(checker, span, MESSAGE(MESSAGE_QUOTIENT_DIFFERS),
                          MESSAGE(MESSAGE_WRITE_EITHER_QUOTIENT));
    } else if (may_differ && division->kind == EXPRESSION_INTRINSIC) {
        Expression **operands = division->operands.items;
        for (size_t i = 0; i < 2; i++)
            operands[i] = repeatable(checker, &prefix, operands[i]);
        check_remainder(checker, &prefix, operands, span);
    }
    return build_sequence(checker, &prefix, result);
}

static Expression *check_nearness(Checker *checker, TreeOperator operation, Span span, Expression *left,
                                  Expression *right)
{
    Block prefix = {0};
    left = prefix_hold(checker, &prefix, operator_operand(checker, left));
    right = prefix_hold(checker, &prefix, operator_operand(checker, right));
    Expression *result = operator_apply(checker, operation, span, left, right);
    if (is_constant(left) && is_constant(right)) {
        double gap = fabs(real_value(left) - real_value(right));
        if (gap > 0 && isfinite(gap) && gap <= 1e-9 * fmax(fabs(real_value(left)), fabs(real_value(right))))
            return refuse(checker, span, MESSAGE(MESSAGE_NEARNESS_DIFFERS),
                          MESSAGE(MESSAGE_WRITE_EITHER_NEARNESS));
    } else if (!is_error(result) && type_is_number(type_element(left->type)) &&
               type_is_number(type_element(right->type))) {
        emit_check(checker, &prefix, "need_same_nearness", span, OPERANDS(left, right));
    }
    return build_sequence(checker, &prefix, result);
}

Expression *conflict_operator(Checker *checker, TreeOperator operation, Span span, Expression *left,
                              Expression *right)
{
    /* In a type, `/` rounds down already. */
    bool is_watched = in_current_file(checker) && !checker->frame->is_size;
    if (is_watched && (operation == TREE_DIVIDE || operation == TREE_REMAINDER))
        return check_division(checker, operation, span, left, right);
    if (is_watched && (operation == TREE_NUMERIC_EQUAL || operation == TREE_NUMERIC_NOT_EQUAL))
        return check_nearness(checker, operation, span, left, right);
    return operator_apply(checker, operation, span, left, right);
}

bool conflict_range(Checker *checker, Bounds *bounds, Span span)
{
    bool has_known_step = !bounds->step || is_constant(bounds->step);
    if (!in_current_file(checker) || (bounds->step && has_known_step && real_value(bounds->step) < 0))
        return true;
    if (has_known_step && is_constant(bounds->start) && is_constant(bounds->end)) {
        bool differs = real_value(bounds->start) > real_value(bounds->end);
        if (differs)
            refuse(checker, span, MESSAGE(MESSAGE_DIRECTION_DIFFERS),
                   MESSAGE(MESSAGE_WRITE_EITHER_DIRECTION, spell_keyword(checker, KEYWORD_STEP)));
        return !differs;
    }
    Block *block = checker->frame->block;
    bounds->start = prefix_hold(checker, block, bounds->start);
    bounds->end = prefix_hold(checker, block, bounds->end);
    if (bounds->step)
        bounds->step = prefix_hold(checker, block, bounds->step);
    Expression *differs = build_comparison(checker, INTRINSIC_GREATER, bounds->start, bounds->end);
    if (bounds->step)
        differs = both(checker, differs, sign_is(checker, bounds->step, INTRINSIC_GREATER));
    trap_if(checker, block, differs, span, MESSAGE(MESSAGE_DIRECTION_DIFFERS),
            MESSAGE(MESSAGE_WRITE_EITHER_DIRECTION, spell_keyword(checker, KEYWORD_STEP)));
    return true;
}

Expression *conflict_method(Checker *checker, TreeName name, const Name *english, const Call *call)
{
    Expression *receiver = call->values.items[0];
    if (!in_current_file(checker) || call_argument_count(call) != 1)
        return NULL;
    if (name_is(english, "length") && receiver->type->kind == TYPE_TENSOR)
        return refuse(checker, name.span, MESSAGE(MESSAGE_LENGTH_DIFFERS, name.name->text),
                      MESSAGE(MESSAGE_WRITE_EITHER_LENGTH));
    if (!name_is(english, "round") || type_element(receiver->type)->kind != TYPE_FLOAT)
        return NULL;
    if (!is_constant(receiver))
        return call_prelude(checker, "agreed_round", NULL, call->span, &receiver, 1);
    if (round(receiver->real) == nearbyint(receiver->real) || isnan(receiver->real))
        return NULL;
    return refuse(checker, name.span, MESSAGE(MESSAGE_ROUNDING_DIFFERS),
                  MESSAGE(MESSAGE_WRITE_EITHER_ROUNDING));
}
