#include "check/statements/match.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/binding.h"
#include "check/statements/branch.h"
#include "check/statements/coverage.h"
#include "check/statements/statement.h"
#include "check/values/coerce.h"
#include "check/values/equality.h"
#include "check/values/expression.h"
#include "check/values/operator.h"
#include "check/values/union.h"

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
static Expression *check_patterns(Checker *checker, Coverage *coverage, const TreeCase *tree,
                                  Expression **payloads)
{
    size_t count = tree->patterns.count;
    bool takes_any = coverage->subject_count == 1;
    if (!takes_any && count != coverage->subject_count) {
        report_error(checker, tree->span,
                     MESSAGE(MESSAGE_PATTERN_COUNT, spell_number(checker, (int64_t)coverage->subject_count),
                             spell_number(checker, (int64_t)count)));
        for (size_t i = 0; i < count; i++)
            payloads[i] = build_error(checker, tree->span);
        return payloads[0];
    }
    Expression **tests = ARENA_ARRAY(checker->arena, Expression *, count);
    Expression *condition = NULL;
    for (size_t i = 0; i < count; i++) {
        const TreePattern *pattern = &tree->patterns.items[i];
        tests[i] = check_pattern(checker, pattern, coverage->subjects[takes_any ? 0 : i], &payloads[i]);
        if (takes_any && count > 1 && (pattern->whole.name || pattern->binders.count))
            payloads[i] = report_error(checker, pattern->span, MESSAGE(MESSAGE_ALTERNATIVE_BINDS));
        if (takes_any)
            VECTOR_PUSH(checker->arena, &coverage->cases, &tests[i]);
        if (i && i % CHAIN_LENGTH == 0)
            condition = prefix_hold(checker, checker->frame->block, condition);
        condition = condition ? (takes_any ? build_or : build_and)(checker, condition, tests[i]) : tests[i];
    }
    if (!takes_any)
        VECTOR_PUSH(checker->arena, &coverage->cases, tests);
    return condition;
}

static void check_case(Checker *checker, Coverage *coverage, Branches *branches, const TreeCase *tree)
{
    Expression **payloads = ARENA_ARRAY(checker->arena, Expression *, tree->patterns.count);
    Expression *condition = tree->patterns.count ? check_patterns(checker, coverage, tree, payloads) : NULL;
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
    Coverage coverage = {.span = tree->match.subjects.items[0]->span,
                         .subjects = ARENA_ARRAY(checker->arena, Expression *, count),
                         .subject_count = count};
    for (size_t i = 0; i < count; i++) {
        Expression *subject = check_expression(checker, tree->match.subjects.items[i], NULL);
        if (expression_core(subject)->traits & TRAIT_NARROWED)
            subject = nullable_restore(checker, subject);
        subject = prefix_split(checker, frame->block, subject);
        coverage.subjects[i] = coerce_settled(checker, subject->kind == EXPRESSION_VARIABLE
                                                           ? subject
                                                           : prefix_hold(checker, frame->block, subject));
    }

    Branches branches = branches_start(checker, tree->match.cases.count);
    for (size_t i = 0; i < tree->match.cases.count; i++)
        check_case(checker, &coverage, &branches, &tree->match.cases.items[i]);
    bool must_be_whole = tree->match.is_exhaustive;
    if (!branches.has_last_resort &&
        (coverage_is_whole(checker, &coverage, must_be_whole) || must_be_whole)) {
        emit_trap(checker, frame->block, tree->span, MESSAGE(MESSAGE_NO_CASE_FITS));
        frame->is_reachable = false;
    }
    branches_end(checker, &branches);
}
