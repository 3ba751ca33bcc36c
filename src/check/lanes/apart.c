/* On each axis, all that a lane uses lies in one window, which moves by a fixed step with each coordinate.
 * The coordinates can be read back from an index, like the digits of a number, if each step passes over all
 * that the window and the smaller steps reach. If every coordinate can be read from some axis, the lanes are
 * apart. */
#include "check/lanes/apart.h"

#include <string.h>

#include "check/model/build.h"
#include "check/model/size.h"

enum { MOST_VISITS = 1000 };

/* The sum of steps[k] times coordinate k, plus a number from `low` to `high`. With no `low`, it is unknown.
 */
typedef struct Window {
    const Size *steps[RANK_LIMIT];
    const Size *low, *high;
} Window;

typedef struct Study {
    Checker *checker;
    SizeTable *sizes;
    const LaneLoop *loop;
    const Survey *survey;
    Map symbols; /* an outer variable that has no size → one that stands for it here */
    int visits_left;
} Study;

static Window fixed(const Study *study, const Size *size)
{
    Window window = {.low = size, .high = size};
    for (size_t k = 0; k < study->loop->domain.rank; k++)
        window.steps[k] = size_constant(study->sizes, 0);
    return window;
}

static Window constant(const Study *study, int64_t value)
{
    return fixed(study, size_constant(study->sizes, value));
}

static bool is_known(const Study *study, const Window *window)
{
    for (size_t k = 0; k < study->loop->domain.rank; k++)
        if (!window->steps[k])
            return false;
    return window->low && window->high;
}

static bool have_same_steps(const Window *left, const Window *right)
{
    return !memcmp(left->steps, right->steps, sizeof left->steps);
}

static bool is_fixed(const Study *study, const Window *window)
{
    return window->low && window->low == window->high &&
           have_same_steps(window, (Window[]){constant(study, 0)});
}

static Window sum(const Study *study, Window left, Window right)
{
    for (size_t k = 0; k < study->loop->domain.rank; k++)
        left.steps[k] = size_add(study->sizes, left.steps[k], right.steps[k]);
    left.low = size_add(study->sizes, left.low, right.low);
    left.high = size_add(study->sizes, left.high, right.high);
    return left;
}

static Window product(const Study *study, Window left, Window right)
{
    if (!is_fixed(study, &right))
        return is_fixed(study, &left) ? product(study, right, left) : (Window){0};
    int64_t factor = 0;
    if (!size_is_constant(right.low, &factor) && left.low != left.high)
        return (Window){0};
    Window window = {.low = size_multiply(study->sizes, factor < 0 ? left.high : left.low, right.low),
                     .high = size_multiply(study->sizes, factor < 0 ? left.low : left.high, right.low)};
    for (size_t k = 0; k < study->loop->domain.rank; k++)
        window.steps[k] = size_multiply(study->sizes, left.steps[k], right.low);
    return window;
}

static Window of_expression(Study *study, const Expression *value);

static Window of_coordinate(const Study *study, size_t axis)
{
    Window window = constant(study, 0);
    window.steps[axis] = size_constant(study->sizes, 1);
    return window;
}

static Window of_counter(Study *study, const Statement *counted)
{
    Window first = of_expression(study, counted->value);
    Window last = sum(study, of_expression(study, counted->end), constant(study, -1));
    bool rises = !counted->step || (counted->step->kind == EXPRESSION_INTEGER && counted->step->integer > 0);
    first.high = last.high;
    return rises && have_same_steps(&first, &last) ? first : (Window){0};
}

static Window of_outer(Study *study, const Variable *variable)
{
    const Slot *slot = slot_of(variable);
    if (slot->size)
        return fixed(study, slot->size);
    if (slot->known)
        return of_expression(study, slot->known);
    if (!map_get_pointer(&study->symbols, variable))
        map_put_pointer(study->checker->arena, &study->symbols, variable,
                        size_of_symbol(study->sizes, size_new_symbol(study->sizes, SYMBOL_RUN_TIME,
                                                                     variable->name, variable->span)));
    return fixed(study, map_get_pointer(&study->symbols, variable));
}

static Window of_variable(Study *study, const Variable *variable)
{
    const LaneLoop *loop = study->loop;
    for (size_t axis = 0; axis < loop->domain.rank; axis++)
        if (variable == loop->coordinates[axis] ||
            (loop->domain.rank == 1 && variable == loop->statement->variable))
            return of_coordinate(study, axis);
    const Statement *counted = map_get_pointer(&study->survey->counted, variable);
    const Slot *slot = slot_of(variable);
    if (counted)
        return of_counter(study, counted);
    if (accesses_is_outer(loop, variable))
        return of_outer(study, variable);
    return slot->initial && !slot->is_rewritten ? of_expression(study, slot->initial) : (Window){0};
}

static Window of_size(Study *study, const Size *size);

static Window of_symbol(Study *study, const Symbol *symbol)
{
    if (symbol->kind != SYMBOL_QUOTIENT && symbol->variable &&
        !accesses_is_outer(study->loop, symbol->variable))
        return of_variable(study, symbol->variable);
    if (symbol->kind != SYMBOL_QUOTIENT)
        return fixed(study, size_of_symbol(study->sizes, symbol));
    Window dividend = of_size(study, symbol->dividend);
    Window divisor = of_size(study, symbol->divisor);
    return is_fixed(study, &dividend) && is_fixed(study, &divisor)
               ? fixed(study, size_of_symbol(study->sizes, symbol))
               : (Window){0};
}

static Window of_size(Study *study, const Size *size)
{
    Window total = size ? constant(study, 0) : (Window){0};
    for (size_t i = 0; size && i < size->term_count; i++) {
        Window term = constant(study, size->terms[i].coefficient);
        for (size_t j = 0; j < size->terms[i].degree; j++)
            term = product(study, term, of_symbol(study, size->terms[i].factors[j]));
        total = sum(study, total, term);
    }
    return total;
}

static Window of_intrinsic(Study *study, const Expression *value)
{
    Intrinsic id = value->intrinsic.id;
    if (id != INTRINSIC_CONVERT && id != INTRINSIC_NEGATE && id > INTRINSIC_MULTIPLY)
        return (Window){0};
    Window left = of_expression(study, value->operands.items[0]);
    if (id == INTRINSIC_CONVERT || id == INTRINSIC_NEGATE)
        return id == INTRINSIC_CONVERT ? left : product(study, left, constant(study, -1));
    Window right = of_expression(study, value->operands.items[1]);
    if (id == INTRINSIC_MULTIPLY)
        return product(study, left, right);
    return sum(study, left, id == INTRINSIC_ADD ? right : product(study, right, constant(study, -1)));
}

/* Arithmetic on plain integers traps unless it is exact. */
static Window of_expression(Study *study, const Expression *value)
{
    if (value->type->kind != TYPE_INTEGER || value->type->form != FORM_PLAIN || study->visits_left-- <= 0)
        return (Window){0};
    switch (value->kind) {
    case EXPRESSION_INTEGER:
        return value->type->is_signed || value->integer >= 0 ? constant(study, value->integer) : (Window){0};
    case EXPRESSION_SIZE: return of_size(study, value->size);
    case EXPRESSION_VARIABLE: return of_variable(study, value->variable);
    case EXPRESSION_SEQUENCE: return of_expression(study, value->operands.items[0]);
    case EXPRESSION_INTRINSIC: return of_intrinsic(study, value);
    default: return (Window){0};
    }
}

static Window of_subscript(Study *study, const Subscript *subscript)
{
    study->visits_left = MOST_VISITS;
    Window window = subscript->step ? (Window){0} : of_expression(study, subscript->start);
    if (!subscript->count)
        return window;
    Window rest = sum(study, of_size(study, subscript->count), constant(study, -1));
    if (!is_fixed(study, &rest))
        return (Window){0};
    window.high = size_add(study->sizes, window.high, rest.high);
    return window;
}

/* The axes of the base that a part of it still has. */
typedef struct Axes {
    size_t count;
    size_t of_base[RANK_LIMIT];
    bool is_cut[RANK_LIMIT]; /* by the base's axis: its window is set, and later indices stay within that */
} Axes;

/* Sets the window of each axis of the base that `place` indexes. */
static Axes find_windows(Study *study, const Access *access, const Expression *place, Window *windows)
{
    if (place == *access->first && place->kind == EXPRESSION_ELEMENT) {
        windows[0] = of_subscript(study, &(Subscript){.start = place->operands.items[1]});
        return (Axes){0};
    }
    Axes before = place == *access->first
                      ? (Axes){place->operands.items[0]->type->rank, {0, 1, 2, 3, 4, 5, 6, 7}, {0}}
                      : find_windows(study, access, place->operands.items[0], windows);
    if (place->kind != EXPRESSION_SLICE)
        return place->type->rank == before.count ? before : (Axes){0};
    Axes after = before;
    after.count = 0;
    for (size_t i = 0; i < before.count; i++) {
        const Subscript *subscript = &place->subscripts[i];
        size_t axis = before.of_base[i];
        if (subscript->start && !before.is_cut[axis])
            windows[axis] = of_subscript(study, subscript);
        after.is_cut[axis] |= subscript->start != NULL;
        if (!subscript->start || subscript->count)
            after.of_base[after.count++] = axis;
    }
    return after;
}

/* Is `high - low` a constant? Then `gap` is set to it. */
static bool has_gap(const Study *study, const Size *low, const Size *high, int64_t *gap)
{
    return size_is_constant(size_subtract(study->sizes, high, low), gap);
}

static Window hull(const Study *study, Window left, Window right)
{
    int64_t below = 0;
    int64_t above = 0;
    if (!have_same_steps(&left, &right) || !has_gap(study, right.low, left.low, &below) ||
        !has_gap(study, left.high, right.high, &above))
        return (Window){0};
    left.low = below > 0 ? right.low : left.low;
    left.high = above > 0 ? right.high : left.high;
    return left;
}

/* The magnitude of `step`, if it is known to be over `reach`; or else NULL. */
static const Size *passing(const Study *study, const Size *step, const Size *reach)
{
    const Size *opposite = size_subtract(study->sizes, size_constant(study->sizes, 0), step);
    int64_t gap = 0;
    if (has_gap(study, reach, step, &gap) && gap > 0)
        return step;
    return has_gap(study, reach, opposite, &gap) && gap > 0 ? opposite : NULL;
}

/* The coordinates that an index within the window tells, a bit for each. */
static unsigned told_coordinates(const Study *study, const Window *window, unsigned trivial)
{
    const Shape *domain = &study->loop->domain;
    unsigned left = 0;
    for (size_t k = 0; k < domain->rank; k++)
        left |= (unsigned)(window->steps[k] != size_constant(study->sizes, 0)) << k;
    unsigned told = left &= ~trivial;
    const Size *reach = size_subtract(study->sizes, window->high, window->low);
    while (left) {
        /* The least step that will do goes next. */
        size_t next = domain->rank;
        const Size *least = NULL;
        for (size_t k = 0; k < domain->rank; k++) {
            const Size *step = left >> k & 1 ? passing(study, window->steps[k], reach) : NULL;
            if (step && (!least || passing(study, least, step))) {
                least = step;
                next = k;
            }
        }
        if (!least)
            return 0;
        const Size *moves = size_subtract(study->sizes, domain->sizes[next], size_constant(study->sizes, 1));
        reach = size_add(study->sizes, reach, size_multiply(study->sizes, least, moves));
        left &= ~(1U << next);
    }
    return told;
}

/* Does a window of a few elements move by one with a coordinate that has at least as many values? */
static bool covers_neighbour(const Study *study, const Window *window)
{
    int64_t reach = 0;
    int64_t size = 0;
    for (size_t k = 0; k < study->loop->domain.rank; k++)
        if (have_same_steps(window, (Window[]){of_coordinate(study, k)}))
            return has_gap(study, window->low, window->high, &reach) && reach > 0 &&
                   !(size_is_constant(study->loop->domain.sizes[k], &size) && size <= reach);
    return false;
}

Overlap apart_study(Checker *checker, const LaneLoop *loop, const Survey *survey, const Target *target)
{
    Study study = {checker, checker->sizes, loop, survey, {0}, 0};
    Window all[RANK_LIMIT] = {0};
    for (size_t i = 0; i < target->accesses.count; i++) {
        Window own[RANK_LIMIT] = {0};
        find_windows(&study, &target->accesses.items[i], *target->accesses.items[i].whole, own);
        for (size_t axis = 0; axis < RANK_LIMIT; axis++)
            all[axis] = i ? hull(&study, all[axis], own[axis]) : own[axis];
    }
    unsigned trivial = 0;
    for (size_t k = 0; k < loop->domain.rank; k++) {
        int64_t size = 0;
        trivial |= (unsigned)(size_is_constant(loop->domain.sizes[k], &size) && size <= 1) << k;
    }
    unsigned told = trivial;
    bool has_neighbours = false;
    for (size_t axis = 0; axis < RANK_LIMIT; axis++) {
        if (!is_known(&study, &all[axis]))
            continue;
        told |= told_coordinates(&study, &all[axis], trivial);
        has_neighbours |= covers_neighbour(&study, &all[axis]);
    }
    if (told + 1 == 1U << loop->domain.rank)
        return OVERLAP_NONE;
    return has_neighbours ? OVERLAP_NEIGHBOURS : OVERLAP_UNKNOWN;
}
