#include "check/match.h"

#include "check/binding.h"
#include "check/branch.h"
#include "check/build.h"
#include "check/coerce.h"
#include "check/equality.h"
#include "check/expression.h"
#include "check/named.h"
#include "check/operator.h"
#include "check/report.h"
#include "check/scope.h"
#include "check/statement.h"
#include "check/type_table.h"

enum { COMBINATION_LIMIT = 4096 };

/* Each subject has a few *states*: its variants, its members, or `true` and `false`. The last state of a
 * subject that has too many values to list stands for all of them. */
typedef struct Matching {
    Expression **subjects;
    size_t subject_count, combination_count;
    bool *is_covered; /* for each combination of states; NULL if there are too many */
} Matching;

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

/* Marks the combinations in which each subject's test is certain to pass. */
static void cover(Checker *checker, Matching *matching, Expression *const *tests)
{
    for (size_t combination = 0; matching->is_covered && combination < matching->combination_count;
         combination++) {
        bool passes = true;
        for (size_t i = 0, rest = combination; passes && i < matching->subject_count; i++) {
            size_t count = state_count(checker, matching->subjects[i]->type);
            passes = is_error(tests[i]) || value_in_state(tests[i], matching->subjects[i], rest % count) > 0;
            rest /= count;
        }
        matching->is_covered[combination] |= passes;
    }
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

/* The first combination that no case takes, or NULL. */
static const char *find_uncovered(Checker *checker, const Matching *matching)
{
    size_t combination = 0;
    while (matching->is_covered && combination < matching->combination_count &&
           matching->is_covered[combination])
        combination++;
    if (!matching->is_covered || combination == matching->combination_count)
        return matching->is_covered ? NULL : "_";
    Buffer out = {.arena = checker->arena};
    for (size_t i = 0; i < matching->subject_count; i++) {
        const Type *type = matching->subjects[i]->type;
        buffer_format(&out, "%s%s", i ? ", " : "",
                      spell_state(checker, type, combination % state_count(checker, type)));
        combination /= state_count(checker, type);
    }
    return buffer_text(&out);
}

static Expression *check_pattern(Checker *checker, const TreePattern *pattern, Expression *subject,
                                 Expression **payload)
{
    *payload = subject;
    if (pattern->kind == TREE_PATTERN_ANY)
        return build_boolean(checker, true, pattern->span);
    if (pattern->kind == TREE_PATTERN_VARIANT)
        return equality_holds(checker, subject, pattern->type, payload);
    return operator_apply(checker, TREE_EQUAL, pattern->span, subject,
                          check_expression(checker, pattern->value, subject->type));
}

static void bind_pattern(Checker *checker, const TreePattern *pattern, Expression *payload)
{
    const Type *type = named_resolve_members(checker, payload->type);
    if (pattern->whole.name)
        binding_declare_name(checker, pattern->whole, pattern->is_variable, payload);
    for (size_t i = 0; i < pattern->binders.count; i++) {
        const TreeBinder *binder = &pattern->binders.items[i];
        Span span = binder->name.span;
        size_t count = type->kind == TYPE_RECORD ? type->member_count : type->form != FORM_ENUM;
        Expression *part = payload;
        if (i >= count && !is_error(payload))
            part = report_error(checker, span,
                                MESSAGE(MESSAGE_PATTERN_TOO_LONG, spell_type(checker, type),
                                        spell_number(checker, (int64_t)count)));
        else if (type->kind == TYPE_RECORD)
            part = build_member(checker, payload, i, span);
        binding_declare_name(checker, binder->name, pattern->is_variable, part);
    }
}

/* With one subject, a case takes any of its patterns; with several, it needs one pattern for each. */
static Expression *check_patterns(Checker *checker, Matching *matching, const TreeCase *tree,
                                  Expression **payloads)
{
    size_t count = tree->patterns.count;
    bool takes_any = matching->subject_count == 1;
    if (!takes_any && count != matching->subject_count) {
        report_error(checker, tree->span,
                     MESSAGE(MESSAGE_PATTERN_COUNT, spell_number(checker, (int64_t)matching->subject_count),
                             spell_number(checker, (int64_t)count)));
        for (size_t i = 0; i < count; i++)
            payloads[i] = build_error(checker, tree->span);
        return payloads[0];
    }
    Expression **tests = ARENA_ARRAY(checker->arena, Expression *, count);
    Expression *condition = NULL;
    for (size_t i = 0; i < count; i++) {
        const TreePattern *pattern = &tree->patterns.items[i];
        tests[i] = check_pattern(checker, pattern, matching->subjects[takes_any ? 0 : i], &payloads[i]);
        if (takes_any && count > 1 && (pattern->whole.name || pattern->binders.count))
            payloads[i] = report_error(checker, pattern->span, MESSAGE(MESSAGE_ALTERNATIVE_BINDS));
        if (takes_any)
            cover(checker, matching, &tests[i]);
        if (i && i % CHAIN_LENGTH == 0)
            condition = prefix_hold(checker, checker->frame->block, condition);
        condition = condition ? (takes_any ? build_or : build_and)(checker, condition, tests[i]) : tests[i];
    }
    if (!takes_any)
        cover(checker, matching, tests);
    return condition;
}

static void check_case(Checker *checker, Matching *matching, Branches *branches, const TreeCase *tree)
{
    Expression **payloads = ARENA_ARRAY(checker->arena, Expression *, tree->patterns.count);
    Expression *condition = tree->patterns.count ? check_patterns(checker, matching, tree, payloads) : NULL;
    if (condition && condition->kind == EXPRESSION_INTEGER && condition->integer)
        condition = NULL;
    Block unreached = {0};
    Block *block = checker->frame->block;
    if (branches->has_last_resort)
        checker->frame->block = &unreached;
    branches_enter(checker, branches, condition, tree->span);
    size_t scope = scope_open(checker);
    for (size_t i = 0; i < tree->patterns.count; i++)
        bind_pattern(checker, &tree->patterns.items[i], payloads[i]);
    check_block(checker, tree->body, checker->frame->block);
    scope_close(checker, scope);
    branches_leave(checker, branches);
    if (branches->has_last_resort)
        checker->frame->block = block;
}

void check_match(Checker *checker, const TreeStatement *tree)
{
    Frame *frame = checker->frame;
    size_t count = tree->match.subjects.count;
    Matching matching = {ARENA_ARRAY(checker->arena, Expression *, count), count, 1, NULL};
    for (size_t i = 0; i < count; i++) {
        Expression *subject = check_expression(checker, tree->match.subjects.items[i], NULL);
        if (expression_core(subject)->traits & TRAIT_NARROWED)
            subject = nullable_restore(checker, subject);
        subject = prefix_split(checker, frame->block, subject);
        matching.subjects[i] = coerce_settled(checker, subject->kind == EXPRESSION_VARIABLE
                                                           ? subject
                                                           : prefix_hold(checker, frame->block, subject));
        if (matching.combination_count <= COMBINATION_LIMIT)
            matching.combination_count *= state_count(checker, subject->type);
    }
    if (matching.combination_count <= COMBINATION_LIMIT)
        matching.is_covered = ARENA_ARRAY(checker->arena, bool, matching.combination_count);

    Branches branches = branches_start(checker, tree->match.cases.count);
    for (size_t i = 0; i < tree->match.cases.count; i++)
        check_case(checker, &matching, &branches, &tree->match.cases.items[i]);
    const char *uncovered = branches.has_last_resort ? NULL : find_uncovered(checker, &matching);
    if (uncovered && tree->match.is_exhaustive)
        report_error(checker, tree->match.subjects.items[0]->span,
                     MESSAGE(MESSAGE_CASE_IS_MISSING, uncovered));
    if (!branches.has_last_resort && (!uncovered || tree->match.is_exhaustive)) {
        emit_trap(checker, frame->block, tree->span, MESSAGE(MESSAGE_NO_CASE_FITS));
        frame->is_reachable = false;
    }
    branches_end(checker, &branches);
}
