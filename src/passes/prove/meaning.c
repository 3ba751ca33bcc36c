/* Arithmetic wraps, so a sum is at first only congruent to its linear form. The two are equal once the form
 * is shown to be in the range of the type, which an overflow check that has passed does. Until then the value
 * stands for itself in all facts, and nothing false is learnt of it. */
#include "passes/prove/meaning.h"

#include "passes/prove/elements.h"

enum { DEEPEST_CONDITION = 6, LONGEST_REVIEW = 12 };

static Range range_source(void *facts, const IrValue *operand)
{
    return facts_range(facts, operand);
}

static bool is_integer(const IrValue *value)
{
    return value->type->kind == IR_TYPE_SCALAR && ir_element_is_integer(value->type->element);
}

static bool is_ordered(Facts *facts, const IrValue *low, Wide gap, const IrValue *high)
{
    return facts_range(facts, low).greatest + gap <= facts_range(facts, high).least ||
           facts_prove(facts, facts_form(facts, low), gap, facts_form(facts, high));
}

static bool is_at_least(Facts *facts, const IrValue *value, Wide least)
{
    return facts_range(facts, value).least >= least ||
           facts_prove(facts, linear_constant(least), 0, facts_form(facts, value));
}

static void learn_order(Facts *facts, const IrValue *low, Wide gap, const IrValue *high)
{
    facts_learn(facts, facts_form(facts, low), gap, facts_form(facts, high));
}

static bool fits(Facts *facts, Linear form, IrElement element)
{
    Range all = range_of_element(element);
    return facts_prove(facts, form, 0, linear_constant(all.greatest)) &&
           facts_prove(facts, linear_constant(all.least), 0, form);
}

static void set_form(Facts *facts, const IrValue *value, Linear form, bool is_exact)
{
    if (form.is_lost)
        return;
    Knowledge *known = facts_revise(facts, value);
    known->form = arena_copy(facts->arena, &form, sizeof form);
    known->is_exact = is_exact;
}

void meaning_equate(Facts *facts, const IrValue *value, const IrValue *other)
{
    if (!value->type->rank)
        set_form(facts, value, facts_form(facts, other), true);
    facts_narrow(facts, value, facts_range(facts, other));
}

/* Sums. */

/* A constant is taken as near 0 as it can be, since subtracting 1 is adding the greatest unsigned number. */
static Linear congruent_form(Facts *facts, const IrValue *value)
{
    if (!ir_is_constant(value))
        return facts_about(facts, value)->form ? *facts_about(facts, value)->form : linear_value(value);
    Wide modulus = (Wide)1 << (8 * ir_element_size(value->type->element));
    Wide number = range_of_constant(value).least;
    return linear_constant(number >= modulus / 2 ? number - modulus : number);
}

static Linear apply(IrOpcode code, Linear left, Linear right)
{
    if (code == IR_ADD || code == IR_SUBTRACT)
        return linear_combine(1, &left, code == IR_ADD ? 1 : -1, &right);
    if (code == IR_NEGATE || code == IR_CONVERT)
        return linear_affine(code == IR_NEGATE ? -1 : 1, &left, 0);
    if (code == IR_SHIFT_LEFT && !right.count && right.constant >= 0 && right.constant < 64)
        return linear_affine((Wide)1 << (int)right.constant, &left, 0);
    if (code == IR_MULTIPLY && (!left.count || !right.count))
        return left.count ? linear_affine(right.constant, &left, 0) : linear_affine(left.constant, &right, 0);
    return (Linear){.is_lost = true};
}

static Linear exact_result(Facts *facts, IrOpcode code, const IrOp *op)
{
    return apply(code, facts_form(facts, op->operands.items[0]),
                 facts_form(facts, VECTOR_LAST(&op->operands)));
}

static bool has_wrapped_form(Facts *facts, const IrValue *value)
{
    if (ir_is_constant(value))
        return congruent_form(facts, value).constant != range_of_constant(value).least;
    return facts_about(facts, value)->form && !facts_about(facts, value)->is_exact;
}

static void derive_sum(Facts *facts, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    const IrValue *left = op->operands.items[0];
    const IrValue *right = VECTOR_LAST(&op->operands);
    IrElement element = result->type->element;
    if (facts_about(facts, result)->is_exact)
        return;
    /* A congruence of narrower numbers says nothing of a wider one. */
    bool widens = ir_element_size(element) > ir_element_size(left->type->element);
    if (!widens && (has_wrapped_form(facts, left) || has_wrapped_form(facts, right))) {
        Linear form = apply(op->code, congruent_form(facts, left), congruent_form(facts, right));
        set_form(facts, result, form, fits(facts, form, element));
    }
    if (facts_about(facts, result)->is_exact)
        return;
    Linear form = exact_result(facts, op->code, op);
    Range range = facts_range(facts, left);
    if (op->code != IR_CONVERT && op->code != IR_NEGATE)
        range = range_combine(op->code, range, facts_range(facts, right));
    bool is_exact = (op->code != IR_NEGATE && range_fits(range, element)) || fits(facts, form, element);
    if (is_exact || !facts_about(facts, result)->form)
        set_form(facts, result, form, is_exact);
}

/* Quotients and remainders. */

static void learn_floor_quotient(Facts *facts, const IrValue *quotient, const IrValue *dividend, Wide divisor)
{
    Linear own = facts_form(facts, quotient);
    Linear multiple = linear_affine(divisor, &own, 0);
    facts_learn(facts, multiple, 0, facts_form(facts, dividend));
    facts_learn(facts, facts_form(facts, dividend), 1 - divisor, multiple);
}

/* An index that wraps around is seldom past the end by more than once. */
static void derive_wrapped(Facts *facts, const IrValue *remainder, const IrValue *dividend,
                           const IrValue *divisor)
{
    Linear whole = facts_form(facts, dividend);
    Linear period = facts_form(facts, divisor);
    Linear excess = linear_combine(1, &whole, -1, &period);
    if (facts_prove(facts, whole, 1, period))
        set_form(facts, remainder, whole, true);
    else if (facts_prove(facts, period, 0, whole) && facts_prove(facts, excess, 1, period))
        set_form(facts, remainder, excess, true);
}

static void derive_division(Facts *facts, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    const IrValue *dividend = op->operands.items[0];
    const IrValue *divisor = op->operands.items[1];
    Range divisors = facts_range(facts, divisor);
    bool is_fixed = divisors.least == divisors.greatest;
    if (op->code == IR_SHIFT_RIGHT) {
        if (is_fixed && divisors.least >= 0 && divisors.least < 64)
            learn_floor_quotient(facts, result, dividend, (Wide)1 << (int)divisors.least);
        return;
    }
    if (!is_at_least(facts, divisor, 1))
        return;
    if (op->code == IR_REMAINDER) {
        Linear own = facts_form(facts, result);
        learn_order(facts, result, 1, divisor);
        facts_learn(facts, linear_affine(-1, &own, 0), 1, facts_form(facts, divisor));
    }
    if (!is_at_least(facts, dividend, 0))
        return;
    facts_learn(facts, linear_constant(0), 0, facts_form(facts, result));
    if (op->code == IR_DIVIDE && is_fixed && divisors.least > 0)
        learn_floor_quotient(facts, result, dividend, divisors.least);
    else
        learn_order(facts, result, 0, dividend);
    if (op->code == IR_REMAINDER)
        derive_wrapped(facts, result, dividend, divisor);
}

/* Choices. */

static IrValue *derive_extreme(Facts *facts, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    IrValue *const *operands = op->operands.items;
    bool is_least = op->code == IR_MINIMUM;
    for (int i = 0; i < 2; i++)
        if (is_ordered(facts, operands[i], 0, operands[!i]))
            return operands[is_least ? i : !i];
    Case *cases = ARENA_ARRAY(facts->arena, Case, 2);
    for (int i = 0; i < 2; i++) {
        learn_order(facts, is_least ? result : operands[i], 0, is_least ? operands[i] : result);
        Linear other = facts_form(facts, operands[!i]);
        cases[i].value = facts_form(facts, operands[i]);
        cases[i].guards[cases[i].guard_count++] =
            is_least ? linear_slack(&cases[i].value, 0, &other) : linear_slack(&other, 0, &cases[i].value);
    }
    facts_revise(facts, result)->cases = cases;
    return NULL;
}

static IrValue *derive_selection(Facts *facts, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    IrValue *const *operands = op->operands.items;
    Range mask = facts_range(facts, operands[0]);
    if (mask.least == mask.greatest)
        return operands[mask.least ? 1 : 2];
    if (!is_integer(result))
        return NULL;
    Case *cases = ARENA_ARRAY(facts->arena, Case, 2);
    Range ranges[2];
    for (int i = 0; i < 2; i++) {
        size_t mark = facts->trail.count;
        meaning_suppose(facts, operands[0], i == 0, &cases[i]);
        meaning_review(facts, operands[i + 1]);
        cases[i].value = facts_form(facts, operands[i + 1]);
        ranges[i] = facts_range(facts, operands[i + 1]);
        facts_forget(facts, mark, NULL);
    }
    facts_narrow(facts, result, range_hull(ranges[0], ranges[1]));
    facts_revise(facts, result)->cases = cases;
    return NULL;
}

/* Conditions. */

static bool is_test_of_integers(const IrOp *op)
{
    return op && ir_op_has(op, IR_TRAIT_TESTS) && is_integer(op->operands.items[0]) &&
           is_integer(op->operands.items[1]);
}

static bool test_is(Facts *facts, const IrOp *op, bool truth)
{
    const IrValue *left = op->operands.items[0];
    const IrValue *right = op->operands.items[1];
    if (op->code == IR_LESS || op->code == IR_LESS_EQUAL)
        return is_ordered(facts, truth ? left : right, (op->code == IR_LESS) == truth, truth ? right : left);
    if (op->code == (truth ? IR_EQUAL : IR_NOT_EQUAL))
        return is_ordered(facts, left, 0, right) && is_ordered(facts, right, 0, left);
    if (op->code == IR_EQUAL || op->code == IR_NOT_EQUAL)
        return is_ordered(facts, left, 1, right) || is_ordered(facts, right, 1, left);
    return !truth && fits(facts, exact_result(facts, range_tested_op(op->code), op), left->type->element);
}

static bool has_truth(Facts *facts, const IrValue *condition, bool truth)
{
    return !range_holds(facts_range(facts, condition), !truth);
}

static bool is_logic(const IrOp *op)
{
    return op && (op->code == IR_AND || op->code == IR_OR);
}

/* The x of `not x`, or NULL. */
static const IrValue *negated(const IrOp *op)
{
    return op && op->code == IR_XOR && ir_is_number(op->operands.items[1], 1) ? op->operands.items[0] : NULL;
}

static bool condition_is(Facts *facts, const IrValue *condition, bool truth, int depth)
{
    const IrOp *op = condition->op;
    if (has_truth(facts, condition, truth) || has_truth(facts, condition, !truth) ||
        depth > DEEPEST_CONDITION)
        return has_truth(facts, condition, truth);
    if (negated(op))
        return condition_is(facts, negated(op), !truth, depth + 1);
    if (is_logic(op)) {
        bool needs_both = (op->code == IR_AND) == truth;
        bool first = condition_is(facts, op->operands.items[0], truth, depth + 1);
        return first == needs_both ? condition_is(facts, op->operands.items[1], truth, depth + 1) : first;
    }
    if (!is_test_of_integers(op))
        return false;
    meaning_review(facts, op->operands.items[0]);
    meaning_review(facts, op->operands.items[1]);
    return test_is(facts, op, truth);
}

bool meaning_is(Facts *facts, const IrValue *condition, bool truth)
{
    return condition_is(facts, condition, truth, 0);
}

/* An index is checked as a `u64`. If that is no greater than some `i64`, then the index was not negative. */
static void assume_order(Facts *facts, const IrValue *low, Wide gap, const IrValue *high)
{
    const IrOp *conversion = ir_defined_by(low, IR_CONVERT);
    if (conversion && low->type->element == IR_U64 && is_integer(conversion->operands.items[0]) &&
        fits(facts, facts_form(facts, high), IR_I64)) {
        facts_learn(facts, linear_constant(0), 0, facts_form(facts, conversion->operands.items[0]));
        meaning_equate(facts, low, conversion->operands.items[0]);
    }
    learn_order(facts, low, gap, high);
}

static void assume_test(Facts *facts, const IrOp *op, bool truth)
{
    const IrValue *left = op->operands.items[0];
    const IrValue *right = op->operands.items[1];
    meaning_review(facts, left);
    meaning_review(facts, right);
    if (op->code == IR_LESS || op->code == IR_LESS_EQUAL) {
        assume_order(facts, truth ? left : right, (op->code == IR_LESS) == truth, truth ? right : left);
    } else if (op->code == (truth ? IR_EQUAL : IR_NOT_EQUAL)) {
        learn_order(facts, left, 0, right);
        learn_order(facts, right, 0, left);
    } else if (op->code == IR_EQUAL || op->code == IR_NOT_EQUAL) {
        if (is_ordered(facts, left, 0, right))
            learn_order(facts, left, 1, right);
        else if (is_ordered(facts, right, 0, left))
            learn_order(facts, right, 1, left);
    } else if (!truth) {
        Linear exact = exact_result(facts, range_tested_op(op->code), op);
        Range all = range_of_element(left->type->element);
        facts_learn(facts, linear_constant(all.least), 0, exact);
        facts_learn(facts, exact, 0, linear_constant(all.greatest));
    }
}

static void assume(Facts *facts, const IrValue *condition, bool truth, int depth);

/* `a and b` is also written as a choice by `a` between `b` and false. */
static void assume_choice(Facts *facts, const IrValue *choice, bool truth, int depth)
{
    const IrOp *op = choice->op;
    const IrValue *arms[2];
    for (int i = 0; i < 2; i++)
        arms[i] = op->code == IR_IF ? op->regions[i]->yields.items[choice->index] : op->operands.items[i + 1];
    for (int i = 0; i < 2; i++) {
        if (ir_is_number(arms[!i], !truth) && !has_truth(facts, op->operands.items[0], i != 0)) {
            assume(facts, op->operands.items[0], i == 0, depth + 1);
            assume(facts, arms[i], truth, depth + 1);
        }
    }
}

static void assume(Facts *facts, const IrValue *condition, bool truth, int depth)
{
    const IrOp *op = condition->op;
    facts_narrow(facts, condition, (Range){.least = truth, .greatest = truth});
    if (!op || depth > DEEPEST_CONDITION)
        return;
    if (negated(op)) {
        assume(facts, negated(op), !truth, depth + 1);
    } else if (is_logic(op)) {
        bool needs_both = (op->code == IR_AND) == truth;
        for (int i = 0; i < 2; i++)
            if (needs_both || has_truth(facts, op->operands.items[!i], !truth))
                assume(facts, op->operands.items[i], truth, depth + 1);
    } else if (op->code == IR_IF || op->code == IR_SELECT) {
        assume_choice(facts, condition, truth, depth);
    } else if (is_test_of_integers(op)) {
        assume_test(facts, op, truth);
    }
}

void meaning_assume(Facts *facts, const IrValue *condition, bool truth)
{
    assume(facts, condition, truth, 0);
}

void meaning_suppose(Facts *facts, const IrValue *condition, bool truth, Case *taken)
{
    facts->recording = taken;
    assume(facts, condition, truth, 0);
    facts->recording = NULL;
}

/* Ops. */

static IrValue *derive_integer(Facts *facts, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    switch (op->code) {
    case IR_NEGATE:
    case IR_ADD:
    case IR_SUBTRACT:
    case IR_MULTIPLY:
    case IR_SHIFT_LEFT:
    case IR_CONVERT: derive_sum(facts, op); break;
    case IR_DIVIDE:
    case IR_REMAINDER:
    case IR_SHIFT_RIGHT: derive_division(facts, op); break;
    case IR_MINIMUM:
    case IR_MAXIMUM: return derive_extreme(facts, op);
    case IR_ABS: return is_at_least(facts, operands[0], 0) ? operands[0] : NULL;
    case IR_AND:
        for (int i = 0; i < 2; i++)
            if (is_at_least(facts, operands[i], 0)) {
                facts_learn(facts, linear_constant(0), 0, facts_form(facts, op->results.items[0]));
                learn_order(facts, op->results.items[0], 0, operands[i]);
            }
        break;
    default: break;
    }
    return NULL;
}

static void derive_list(Facts *facts, const IrOp *op)
{
    const IrValue *list = op->results.items[0];
    if (op->code == IR_LIST_NEW) {
        set_form(facts, list, linear_constant(0), true);
    } else if (op->code == IR_LIST_FILL || op->code == IR_LIST_SET || op->code == IR_LIST_TAKE) {
        meaning_equate(facts, list, op->operands.items[0]);
    } else if (op->code == IR_LIST_APPEND || op->code == IR_LIST_POP) {
        Linear before = facts_form(facts, op->operands.items[0]);
        set_form(facts, list, linear_affine(1, &before, op->code == IR_LIST_APPEND ? 1 : -1), true);
    }
}

static IrValue *derive_scalar(Facts *facts, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    if (op->code == IR_SELECT)
        return derive_selection(facts, op);
    if (is_integer(result) && is_integer(op->operands.items[0]))
        return derive_integer(facts, op);
    for (int truth = 0; truth < 2 && is_test_of_integers(op); truth++)
        if (meaning_is(facts, result, truth))
            facts_narrow(facts, result, (Range){.least = truth, .greatest = truth});
    return NULL;
}

IrValue *meaning_derive(Facts *facts, const IrOp *op)
{
    const IrValue *result = op->results.count ? op->results.items[0] : NULL;
    if (!result || !facts_cover(result))
        return NULL;
    if (result->type->kind == IR_TYPE_LIST) {
        derive_list(facts, op);
        return NULL;
    }
    facts_narrow(facts, result, range_of_op(op, result->type->element, range_source, facts));
    if (result->type->rank)
        facts_narrow(facts, result, elements_range(facts, op));
    if (op->code == IR_LIST_LENGTH)
        meaning_equate(facts, result, op->operands.items[0]);
    if (result->type->rank || !ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return NULL;
    IrValue *chosen = derive_scalar(facts, op);
    if (chosen)
        meaning_equate(facts, result, chosen);
    return chosen;
}

/* Follows only a chain of ops with one variable each, so that the cost is bounded. True if a value that may
 * have wrapped is now known not to. */
static bool review(Facts *facts, const IrValue *value, int length)
{
    const IrOp *op = value->op;
    if (!op || !ir_op_has(op, IR_TRAIT_ELEMENTWISE) || op->code == IR_SELECT || !is_integer(value) ||
        !is_integer(op->operands.items[0]))
        return false;
    bool is_chain = op->operands.count == 1 || ir_is_constant(op->operands.items[1]);
    bool has_news = is_chain && length < LONGEST_REVIEW && review(facts, op->operands.items[0], length + 1);
    if (!has_news && !has_wrapped_form(facts, value))
        return false;
    if (facts_about(facts, value)->form)
        facts_revise(facts, value)->is_exact = false;
    meaning_derive(facts, op);
    return has_news || facts_about(facts, value)->is_exact;
}

void meaning_review(Facts *facts, const IrValue *value)
{
    review(facts, value, 0);
}
