#include "check/statements/branch.h"

#include "check/model/build.h"
#include "check/names/report.h"
#include "check/statements/failure.h"
#include "check/statements/flow.h"
#include "check/statements/statement.h"
#include "check/values/comptime.h"
#include "check/values/expression.h"

Branches branches_start(Checker *checker, size_t arm_count)
{
    Frame *frame = checker->frame;
    Branches branches = {
        .outer = frame->block, .join.mark = flow_mark(checker), .was_reachable = frame->is_reachable};
    if (arm_count > CHAIN_LENGTH)
        branches.is_taken = emit_temporary(checker, frame->block, checker->common.boolean,
                                           build_boolean(checker, false, (Span){0}), (Span){0});
    return branches;
}

void branches_enter(Checker *checker, Branches *branches, Expression *condition, Span span)
{
    Frame *frame = checker->frame;
    branches->mark = flow_mark(checker);
    branches->test = condition ? emit_statement(checker, frame->block, STATEMENT_IF, span, condition) : NULL;
    if (!condition)
        return;
    flow_assume(checker, condition, true);
    frame->block = &branches->test->body;
    if (branches->is_taken)
        emit_assign(checker, frame->block, branches->is_taken, build_boolean(checker, true, span));
}

void branches_leave(Checker *checker, Branches *branches)
{
    Frame *frame = checker->frame;
    Statement *test = branches->test;
    flow_arrive(checker, &branches->join);
    flow_undo(checker, branches->mark);
    branches->has_last_resort |= !test;
    frame->is_reachable = branches->was_reachable && !branches->has_last_resort;
    if (!test)
        return;
    flow_assume(checker, test->value, false);
    frame->block = &test->otherwise;
    if (branches->is_taken && ++branches->count % CHAIN_LENGTH == 0)
        frame->block = &emit_statement(checker, branches->outer, STATEMENT_IF, test->span,
                                       build_not(checker, branches->is_taken))
                            ->body;
}

void branches_end(Checker *checker, Branches *branches)
{
    flow_arrive(checker, &branches->join);
    flow_merge(checker, &branches->join);
    checker->frame->block = branches->outer;
    if (branches->is_taken && !checker->frame->is_reachable)
        emit_trap(checker, branches->outer, (Span){0}, MESSAGE(MESSAGE_NO_CASE_FITS));
}

/* Gives NULL for a `comptime` condition that is true, and sets `is_skipped` for one that is false. */
static Expression *check_arm_condition(Checker *checker, const TreeExpression *tree, bool *is_skipped)
{
    if (tree->kind != TREE_COMPTIME)
        return check_condition(checker, tree);
    Expression *condition = comptime_condition(checker, tree);
    if (condition->kind != EXPRESSION_INTEGER && !is_error(condition))
        return condition;
    *is_skipped = is_error(condition) || !condition->integer;
    return NULL;
}

void check_if(Checker *checker, const TreeStatement *tree)
{
    Frame *frame = checker->frame;
    Branches branches = branches_start(checker, tree->arms.count);
    bool is_decided = true; /* every condition so far was `comptime` */
    for (size_t i = 0; i < tree->arms.count && !branches.has_last_resort; i++) {
        const TreeArm *arm = &tree->arms.items[i];
        bool is_skipped = false;
        Expression *condition =
            arm->condition ? check_arm_condition(checker, arm->condition, &is_skipped) : NULL;
        if (is_skipped)
            continue;
        is_decided &= !condition;
        branches_enter(checker, &branches, condition, arm->condition ? arm->condition->span : tree->span);
        Attempt attempt = attempt_start(checker, arm->handler);
        check_block(checker, arm->body, frame->block);
        attempt_end(checker, &attempt, arm->handler);
        branches_leave(checker, &branches);
    }
    branches_end(checker, &branches);
    frame->is_cut_short = is_decided && branches.was_reachable && !frame->is_reachable;
}
