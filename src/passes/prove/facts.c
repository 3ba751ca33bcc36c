/* A goal is a form to be shown at least 0. Its newest value is eliminated, as in Fourier-Motzkin elimination,
 * by one inequality after another until ranges alone show the rest: from i < n, the goal n - i - 1 becomes 0.
 * The search runs only on demand and for a fixed number of steps, so its cost is in proportion to the checks.
 */
#include "passes/prove/facts.h"

#include <stdlib.h>

enum {
    MOST_STEPS = 160,
    DEEPEST_PROOF = 10,
    MOST_TRIED = 8, /* of one list of inequalities */
    MOST_USES = 2,  /* of one inequality: (low + high) / 2 < n needs high ≤ n for each term */
};

/* Its form is at least 0. */
struct Inequality {
    const Linear *form;
    const Inequality *earlier;
};

/* The inequalities and the cases that a proof has used on its way to the present goal. */
typedef struct Path {
    const void *used;
    const struct Path *before;
    int depth;
} Path;

Facts facts_create(Arena *arena, const IrFunction *function)
{
    return (Facts){.arena = arena, .values = ARENA_ARRAY(arena, Knowledge, function->value_count)};
}

bool facts_cover(const IrValue *value)
{
    const IrType *type = value->type;
    return type->kind == IR_TYPE_LIST || (ir_type_is_numeric(type) && !ir_element_is_float(type->element));
}

void facts_define(Facts *facts, const IrValue *value)
{
    Range any = value->type->kind == IR_TYPE_LIST ? (Range){.greatest = LARGEST_SIZE}
                                                  : range_of_element(value->type->element);
    facts->values[value->id] = (Knowledge){.range = any, .is_set = true};
}

const Knowledge *facts_about(Facts *facts, const IrValue *value)
{
    if (!facts->values[value->id].is_set)
        facts_define(facts, value);
    return &facts->values[value->id];
}

Knowledge *facts_revise(Facts *facts, const IrValue *value)
{
    VECTOR_PUSH(facts->arena, &facts->trail, ((Revision){value, *facts_about(facts, value)}));
    return &facts->values[value->id];
}

void facts_forget(Facts *facts, size_t mark, const IrRegion *ended)
{
    while (facts->trail.count > mark) {
        const Revision *revision = &facts->trail.items[--facts->trail.count];
        if (revision->value->region != ended)
            facts->values[revision->value->id] = revision->before;
    }
}

Linear facts_form(Facts *facts, const IrValue *value)
{
    if (ir_is_constant(value))
        return linear_constant(range_of_constant(value).least);
    const Knowledge *known = facts_about(facts, value);
    return known->is_exact ? *known->form : linear_value(value);
}

static Range range_of_form(Facts *facts, const Linear *form)
{
    Range sum = {.least = form->constant, .greatest = form->constant};
    for (int i = 0; i < form->count; i++) {
        const Range *range = &facts_about(facts, form->terms[i].value)->range;
        int64_t coefficient = form->terms[i].coefficient;
        sum.least += coefficient * (coefficient > 0 ? range->least : range->greatest);
        sum.greatest += coefficient * (coefficient > 0 ? range->greatest : range->least);
    }
    return sum;
}

Range facts_range(Facts *facts, const IrValue *value)
{
    if (ir_is_constant(value))
        return range_of_constant(value);
    const Knowledge *known = facts_about(facts, value);
    return known->is_exact ? range_intersect(known->range, range_of_form(facts, known->form)) : known->range;
}

void facts_narrow(Facts *facts, const IrValue *value, Range range)
{
    if (ir_is_constant(value))
        return;
    Range known = facts_about(facts, value)->range;
    range = range_intersect(known, range);
    if (range.least != known.least || range.greatest != known.greatest)
        facts_revise(facts, value)->range = range;
}

/* Each term must make up for the most that the others can fall short by. */
static void narrow_terms(Facts *facts, const Linear *form)
{
    Wide spare = range_of_form(facts, form).greatest;
    for (int i = 0; spare >= 0 && i < form->count; i++) {
        LinearTerm term = form->terms[i];
        Range range = facts_about(facts, term.value)->range;
        if (term.coefficient > 0)
            range.least = range.greatest - spare / term.coefficient;
        else
            range.greatest = range.least + spare / -term.coefficient;
        facts_narrow(facts, term.value, range);
    }
}

static void learn(Facts *facts, const Linear *form)
{
    if (form->is_lost || range_of_form(facts, form).least >= 0)
        return;
    if (facts->recording && facts->recording->guard_count < CASE_MOST_GUARDS)
        facts->recording->guards[facts->recording->guard_count++] = *form;
    narrow_terms(facts, form);
    for (int i = 0; form->count > 1 && i < form->count; i++) {
        if (!i)
            form = arena_copy(facts->arena, form, sizeof *form);
        const Inequality **list =
            &facts_revise(facts, form->terms[i].value)->inequalities[form->terms[i].coefficient < 0][i > 0];
        *list = arena_copy(facts->arena, &(Inequality){form, *list}, sizeof(Inequality));
    }
}

void facts_learn(Facts *facts, Linear low, Wide gap, Linear high)
{
    Linear slack = linear_slack(&low, gap, &high);
    slack = linear_reduced(&slack);
    learn(facts, &slack);
}

static bool prove(Facts *facts, const Linear *unreduced, const Path *path);

static int count_uses(const Path *path, const void *step)
{
    int count = 0;
    for (; path; path = path->before)
        count += path->used == step;
    return count;
}

/* A multiple of the goal less one of `fact`, without their first value. A multiple k of an integer is at
 * least 0 as soon as it is above -k. */
static Linear eliminate(const Linear *goal, const Linear *fact)
{
    int64_t scale = llabs(linear_coefficient(fact, goal->terms[0].value));
    Linear rest = linear_combine(scale, goal, -llabs(goal->terms[0].coefficient), fact);
    rest.constant += scale - 1;
    return rest;
}

static bool prove_by_inequalities(Facts *facts, const Linear *goal, const Inequality *list, const Path *path)
{
    for (int tried = 0; list && tried < MOST_TRIED && facts->steps_left > 0; list = list->earlier, tried++) {
        if (count_uses(path, list->form) == MOST_USES)
            continue;
        Linear rest = eliminate(goal, list->form);
        if (prove(facts, &rest, &(Path){list->form, path, path->depth + 1}))
            return true;
    }
    return false;
}

static bool prove_with(Facts *facts, const Linear *goal, const Linear *first_value, const Path *path)
{
    Linear value = linear_value(goal->terms[0].value);
    Linear change = linear_slack(&value, 0, first_value);
    Linear rest = linear_combine(1, goal, goal->terms[0].coefficient, &change);
    return prove(facts, &rest, path);
}

static bool prove_by_cases(Facts *facts, const Linear *goal, const Case *cases, const Path *path)
{
    bool holds = cases && !count_uses(path, cases);
    Case *recording = facts->recording;
    facts->recording = NULL;
    for (int i = 0; holds && i < 2; i++) {
        size_t mark = facts->trail.count;
        for (int j = 0; j < cases[i].guard_count; j++)
            learn(facts, &cases[i].guards[j]);
        holds = prove_with(facts, goal, &cases[i].value, &(Path){cases, path, path->depth + 1});
        facts_forget(facts, mark, NULL);
    }
    facts->recording = recording;
    return holds;
}

static bool prove(Facts *facts, const Linear *unreduced, const Path *path)
{
    if (unreduced->is_lost || facts->steps_left-- <= 0)
        return false;
    Linear goal = linear_reduced(unreduced);
    Range range = range_of_form(facts, &goal);
    if (range.least >= 0 || range.greatest < 0 || path->depth == DEEPEST_PROOF)
        return range.least >= 0;
    const Knowledge *known = facts_about(facts, goal.terms[0].value);
    bool needs_upper = goal.terms[0].coefficient < 0;
    Linear extreme = linear_constant(needs_upper ? known->range.greatest : known->range.least);
    return prove_by_inequalities(facts, &goal, known->inequalities[needs_upper][0], path) ||
           prove_by_cases(facts, &goal, known->cases, path) || prove_with(facts, &goal, &extreme, path) ||
           prove_by_inequalities(facts, &goal, known->inequalities[needs_upper][1], path);
}

bool facts_prove(Facts *facts, Linear low, Wide gap, Linear high)
{
    Linear goal = linear_slack(&low, gap, &high);
    facts->steps_left = MOST_STEPS;
    return prove(facts, &goal, &(Path){0});
}
