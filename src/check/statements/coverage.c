#include "check/statements/coverage.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"

/* The question is NP-hard with many subjects, so the search ends after this many tests. */
enum { TEST_LIMIT = 50000000 };

typedef struct Search {
    const Coverage *coverage;
    size_t **rows;  /* for each subject: the cases that pass in the states of the subjects before it */
    size_t *states; /* of each subject */
    size_t test_count;
} Search;

static size_t state_count(Checker *checker, const Type *type)
{
    if (type->form == FORM_NULLABLE)
        return 1 + state_count(checker, type_present(type));
    if (type->kind == TYPE_UNION && named_resolve_members(checker, type)->member_count)
        return type->member_count;
    return type->kind == TYPE_BOOL ? 2 : 1;
}

/* The value of a tested expression in a state, or -1 if that does not decide it. */
static int64_t value_in_state(const Expression *value, const Expression *subject, size_t state)
{
    Expression *const *operands = value->operands.items;
    bool is_nullable = subject->type->form == FORM_NULLABLE;
    if (value->kind == EXPRESSION_INTEGER)
        return value->integer;
    if (value == subject)
        return subject->type->kind == TYPE_BOOL ? (int64_t)state : -1;
    if (value->kind == EXPRESSION_TAG && operands[0] == subject)
        return is_nullable ? state > 0 : (int64_t)state;
    if (value->kind == EXPRESSION_TAG)
        return is_nullable && operands[0]->kind == EXPRESSION_PAYLOAD &&
                       operands[0]->operands.items[0] == subject
                   ? (int64_t)state - 1
                   : -1;
    if (value->kind == EXPRESSION_CONDITIONAL) {
        int64_t condition = value_in_state(operands[0], subject, state);
        return condition < 0 ? -1 : value_in_state(operands[condition ? 1 : 2], subject, state);
    }
    if (value->kind != EXPRESSION_INTRINSIC || value->intrinsic.id != INTRINSIC_EQUAL)
        return -1;
    int64_t left = value_in_state(operands[0], subject, state);
    int64_t right = value_in_state(operands[1], subject, state);
    return left < 0 || right < 0 ? -1 : left == right;
}

static const char *spell_state(Checker *checker, const Type *type, size_t state)
{
    if (type->form == FORM_NULLABLE)
        return state ? spell_state(checker, type_present(type), state - 1)
                     : spell_keyword(checker, KEYWORD_NULL);
    if (type->kind == TYPE_BOOL)
        return spell_keyword(checker, state ? KEYWORD_TRUE : KEYWORD_FALSE);
    if (type->kind != TYPE_UNION || !type->member_count)
        return "_";
    return type->members[state].name ? type->members[state].name
                                     : spell_type(checker, type->members[state].type);
}

static bool passes(Search *search, size_t row, size_t subject)
{
    const Expression *test = search->coverage->cases.items[row][subject];
    search->test_count++;
    return is_error(test) ||
           value_in_state(test, search->coverage->subjects[subject], search->states[subject]) > 0;
}

/* Cases are mostly written in the order of the variants, so each is looked for after the last. */
static bool covers_last(Search *search, size_t subject, size_t row_count, size_t count)
{
    size_t at = 0;
    for (search->states[subject] = 0; search->states[subject] < count; search->states[subject]++) {
        size_t tried = 0;
        for (; tried < row_count && !passes(search, search->rows[subject][at], subject); tried++)
            at = (at + 1) % row_count;
        if (tried == row_count || search->test_count > TEST_LIMIT)
            return false;
    }
    return true;
}

/* If not, `states` is left at a combination that no case takes. */
static bool covers(Checker *checker, Search *search, size_t subject, size_t row_count)
{
    const Expression *value = search->coverage->subjects[subject];
    size_t count = state_count(checker, value->type);
    if (subject + 1 == search->coverage->subject_count)
        return covers_last(search, subject, row_count, count);
    if (!recursion_enter(checker, value->span))
        return true;
    bool is_covered = true;
    size_t *kept = search->rows[subject + 1];
    size_t earlier_count = 0;
    for (size_t state = 0; is_covered && state < count; state++) {
        search->states[subject] = state;
        size_t kept_count = 0;
        bool is_repeat = state > 0; /* of the same cases as in the state before */
        for (size_t i = 0; i < row_count; i++) {
            size_t row = search->rows[subject][i];
            if (passes(search, row, subject)) {
                is_repeat &= kept[kept_count] == row;
                kept[kept_count++] = row;
            }
        }
        is_covered =
            (is_repeat && kept_count == earlier_count) || covers(checker, search, subject + 1, kept_count);
        is_covered &= search->test_count <= TEST_LIMIT;
        earlier_count = kept_count;
    }
    recursion_leave(checker);
    return is_covered;
}

bool coverage_is_whole(Checker *checker, const Coverage *coverage, bool must_be)
{
    Arena *arena = checker->arena;
    size_t count = coverage->subject_count;
    Search search = {coverage, ARENA_ARRAY(arena, size_t *, count), ARENA_ARRAY(arena, size_t, count), 0};
    for (size_t i = 0; i < count; i++)
        search.rows[i] = ARENA_ARRAY(arena, size_t, coverage->cases.count);
    for (size_t i = 0; i < coverage->cases.count; i++)
        search.rows[0][i] = i;
    bool is_whole = covers(checker, &search, 0, coverage->cases.count);
    if (is_whole || !must_be)
        return is_whole;
    Buffer missing = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        buffer_format(&missing, "%s%s", i ? ", " : "",
                      spell_state(checker, coverage->subjects[i]->type, search.states[i]));
    report_error(checker, coverage->span,
                 search.test_count > TEST_LIMIT
                     ? MESSAGE(MESSAGE_TOO_MANY_COMBINATIONS, spell_keyword(checker, KEYWORD_DEFAULT))
                     : MESSAGE(MESSAGE_CASE_IS_MISSING, buffer_text(&missing)));
    return false;
}
