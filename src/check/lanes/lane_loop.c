#include "check/lanes/lane_loop.h"

#include <string.h>

#include "check/lanes/accesses.h"
#include "check/lanes/apart.h"
#include "check/lanes/owners.h"
#include "check/lanes/to_map.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/names/report.h"
#include "check/names/scope.h"

void lane_loop_enter(Checker *checker, const TreeWalk *walk)
{
    LaneLoop *loop = ARENA_NEW(checker->arena, LaneLoop);
    const Frame *frame = checker->frame;
    *loop = (LaneLoop){.module = frame->module, .context = frame->context};
    for (size_t i = 0; i < walk->coordinates.count; i++) {
        const Name *name = walk->coordinates.items[i].name;
        loop->coordinates[i] = name ? &scope_find(checker, name)->slot->variable : NULL;
    }
    for (const Loop *outer = frame->loop->outer; outer; outer = outer->outer)
        loop->is_nested |=
            outer->counted && outer->counted->loop.walk && outer->counted->loop.walk->is_threaded;
    VECTOR_PUSH(checker->arena, &checker->lane_loops, loop);
}

void lane_loop_leave(LaneLoop *loop, Statement *statement, const Shape *domain)
{
    loop->statement = statement;
    loop->domain = *domain;
}

static bool refuse_jumps(Checker *checker, const Block *block, bool is_in_inner_loop)
{
    bool has_jump = false;
    for (size_t i = 0; i < block->count; i++) {
        const Statement *statement = block->items[i];
        if (statement->kind == STATEMENT_RETURN ||
            (statement->kind == STATEMENT_BREAK && !is_in_inner_loop)) {
            report_error(checker, statement->span,
                         MESSAGE(MESSAGE_LANE_LEAVES_LOOP, spell_keyword(checker, KEYWORD_CONTINUE)));
            has_jump = true;
        }
        has_jump |= refuse_jumps(checker, &statement->body,
                                 is_in_inner_loop || statement->kind == STATEMENT_WHILE ||
                                     statement->kind == STATEMENT_FOR);
        has_jump |= refuse_jumps(checker, &statement->otherwise, is_in_inner_loop);
    }
    return has_jump;
}

/* ---- Indices ---- */

/* The axis of a coordinate, or else the rank. */
static size_t axis_of(const LaneLoop *loop, const Expression *value)
{
    size_t axis = value->kind == EXPRESSION_VARIABLE ? 0 : loop->domain.rank;
    while (axis < loop->domain.rank && loop->coordinates[axis] != value->variable)
        axis++;
    return axis;
}

/* Looks through the lane's constants, and through conversions between integers. */
static const Expression *definition_of(const LaneLoop *loop, const Expression *value)
{
    while (axis_of(loop, value) == loop->domain.rank) {
        const Slot *slot = value->kind == EXPRESSION_VARIABLE ? slot_of(value->variable) : NULL;
        bool is_conversion = value->kind == EXPRESSION_INTRINSIC &&
                             value->intrinsic.id == INTRINSIC_CONVERT &&
                             value->operands.items[0]->type->kind == TYPE_INTEGER;
        if (slot && slot->initial && !slot->is_rewritten && !accesses_is_outer(loop, value->variable))
            value = slot->initial;
        else if (is_conversion || value->kind == EXPRESSION_SEQUENCE)
            value = value->operands.items[0];
        else
            break;
    }
    return value;
}

typedef struct Search {
    const Size *wanted; /* one symbol */
    SizeTable *sizes;
    bool is_found;
} Search;

static void match_symbol(void *context, const Symbol *symbol)
{
    Search *search = context;
    search->is_found |= size_of_symbol(search->sizes, symbol) == search->wanted;
}

/* The bounds of a slice are sizes, in which an `int` coordinate is a symbol. */
static bool size_mentions(Checker *checker, const Size *size, const Variable *coordinate)
{
    Search search = {coordinate ? slot_of(coordinate)->size : NULL, checker->sizes, false};
    size_visit_symbols(size, match_symbol, &search);
    return search.is_found;
}

/* The coordinates that `index` adds multiples of, a bit for each. `budget` bounds the search. */
static unsigned coordinates_in(Checker *checker, const LaneLoop *loop, const Expression *index,
                               size_t *budget)
{
    if (!index || !*budget)
        return 0;
    --*budget;
    index = definition_of(loop, index);
    size_t axis = axis_of(loop, index);
    if (axis < loop->domain.rank)
        return 1U << axis;
    unsigned found = 0;
    for (axis = 0; index->kind == EXPRESSION_SIZE && axis < loop->domain.rank; axis++)
        found |= (unsigned)size_mentions(checker, index->size, loop->coordinates[axis]) << axis;
    bool is_linear = index->kind == EXPRESSION_INTRINSIC &&
                     (index->intrinsic.id <= INTRINSIC_MULTIPLY || index->intrinsic.id == INTRINSIC_NEGATE);
    for (size_t i = 0; is_linear && i < index->operands.count; i++)
        found |= coordinates_in(checker, loop, index->operands.items[i], budget);
    return found;
}

/* Whether the indices vary with each coordinate, as they must for two lanes to differ in them. */
static bool uses_all_coordinates(Checker *checker, const LaneLoop *loop, const Access *access)
{
    size_t budget = 1000;
    unsigned found = 0;
    for (const Expression *part = *access->whole; part->kind != EXPRESSION_VARIABLE;
         part = part->operands.items[0]) {
        if (part->kind == EXPRESSION_ELEMENT)
            found |= coordinates_in(checker, loop, part->operands.items[1], &budget);
        for (size_t i = 0; part->kind == EXPRESSION_SLICE && i < part->operands.items[0]->type->rank; i++)
            found |= coordinates_in(checker, loop, part->subscripts[i].start, &budget);
    }
    for (size_t axis = 0; axis < loop->domain.rank; axis++) {
        int64_t size = 0;
        if (!(found >> axis & 1) && !(size_is_constant(loop->domain.sizes[axis], &size) && size <= 1))
            return false;
    }
    return true;
}

/* Whether each coordinate is by itself one of the first index's, and if so which. */
static bool find_axes(const LaneLoop *loop, const Access *access, size_t *axes)
{
    const Expression *first = *access->first;
    size_t rank = first->kind == EXPRESSION_ELEMENT ? 1 : first->operands.items[0]->type->rank;
    unsigned found = 0;
    for (size_t i = rank; i-- > 0;) {
        const Expression *index = first->kind == EXPRESSION_ELEMENT ? first->operands.items[1]
                                  : first->subscripts[i].count      ? NULL
                                                                    : first->subscripts[i].start;
        size_t axis = index ? axis_of(loop, definition_of(loop, index)) : loop->domain.rank;
        if (axis < loop->domain.rank) {
            axes[axis] = i;
            found |= 1U << axis;
        }
    }
    return found + 1 == 1U << loop->domain.rank;
}

/* ---- Targets ---- */

static bool refuse(Checker *checker, const Access *access, MessageId id)
{
    report_error(checker, (*access->whole)->span, MESSAGE(id, place_root(access->base)->variable.name));
    const Locale *locale = report_locale(checker);
    report_help(checker, access->is_write
                             ? MESSAGE(MESSAGE_INDEX_BY_COORDINATES, locale_spell_term(locale, TERM_REDUCE),
                                       locale_spell_term(locale, TERM_VIA))
                             : MESSAGE(MESSAGE_READ_ANOTHER_TENSOR));
    return false;
}

static bool has_blanks(const Expression *base)
{
    return place_root(base)->variable.type->has_blanks || base->type->has_blanks;
}

/* Gathers the uses of what `write` writes. False after an error. */
static bool study_target(Checker *checker, const LaneLoop *loop, const Survey *survey, const Access *write,
                         Target *target)
{
    if (!write->first)
        return refuse(checker, write, MESSAGE_LANES_SHARE_VARIABLE);
    *target = (Target){.base = write->base};
    const Accesses *all = &survey->accesses;
    bool writes_directly = target->is_direct = find_axes(loop, write, target->axes);
    const Access *stray = NULL; /* the first that is not direct */
    MessageId stray_error = MESSAGE_LANES_MAY_COLLIDE;
    for (const Access *access = all->items; access < all->items + all->count; access++) {
        if (!accesses_is_within(access->base, write->base) && !accesses_is_within(write->base, access->base))
            continue;
        MessageId error = !access->is_write ? MESSAGE_LANE_READS_OTHERS
                          : access->first   ? MESSAGE_LANES_MAY_COLLIDE
                                            : MESSAGE_LANES_SHARE_VARIABLE;
        size_t axes[RANK_LIMIT] = {0};
        if (!access->first || !uses_all_coordinates(checker, loop, access))
            return refuse(checker, access, error);
        bool is_direct = find_axes(loop, access, axes) && !memcmp(axes, target->axes, sizeof axes);
        if (!is_direct && !stray) {
            stray = access;
            stray_error = error;
        }
        target->is_direct &= is_direct;
        VECTOR_PUSH(checker->arena, &target->accesses, *access);
    }
    Overlap overlap = target->is_direct ? OVERLAP_NONE : apart_study(checker, loop, survey, target);
    target->is_apart = overlap == OVERLAP_NONE;
    bool has_owners = write->base->type->kind == TYPE_TENSOR && !has_blanks(write->base);
    if (stray && !target->is_apart && (!has_owners || (writes_directly && overlap == OVERLAP_NEIGHBOURS)))
        return refuse(checker, stray, stray_error);
    return true;
}

static void finish_loop(Checker *checker, const LaneLoop *loop)
{
    bool is_valid = !refuse_jumps(checker, &loop->statement->body, false);
    Survey survey = accesses_survey(checker, loop);
    Targets targets = {0};
    bool are_apart = !survey.may_fail;
    bool can_map = !loop->is_nested && loop->domain.rank;
    for (size_t i = 0; is_valid && i < survey.accesses.count; i++) {
        const Access *access = &survey.accesses.items[i];
        bool is_new = access->is_write;
        for (size_t j = 0; is_new && j < targets.count; j++)
            is_new = !accesses_is_within(access->base, targets.items[j].base);
        Target target = {0};
        if (!is_new || !(is_valid = study_target(checker, loop, &survey, access, &target)))
            continue;
        are_apart &= target.is_apart;
        can_map &= !has_blanks(target.base) && lane_loop_can_map(loop, &target);
        VECTOR_PUSH(checker->arena, &targets, target);
    }
    if (!is_valid)
        return;
    if (!are_apart)
        lane_loop_check_owners(checker, loop, &targets);
    else if (can_map && targets.count)
        lane_loop_to_map(checker, loop, &targets);
    else
        loop->statement->has_lanes = true;
}

/* Inner loops go first, while what they write is still the program's own variables. */
void lane_loops_finish(Checker *checker)
{
    for (size_t i = checker->lane_loops.count; i--;) {
        const LaneLoop *loop = checker->lane_loops.items[i];
        Frame frame;
        frame_enter(checker, &frame, loop->module, &loop->module->space);
        frame.context = loop->context;
        finish_loop(checker, loop);
        frame_leave(checker);
    }
}
