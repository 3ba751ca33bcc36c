#include "check/statements/loop.h"

#include "check/calls/call.h"
#include "check/calls/method.h"
#include "check/lanes/elements.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/binding.h"
#include "check/statements/flow.h"
#include "check/statements/statement.h"
#include "check/tensors/index.h"
#include "check/upstream/conflicts.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"
#include "check/values/expression.h"
#include "check/values/operator.h"
#include "check/values/range.h"

static void enter_loop(Checker *checker, Loop *loop, const TreeBlock *body, bool runs_once)
{
    Frame *frame = checker->frame;
    if (!runs_once)
        flow_enter_loop(checker, body);
    size_t mark = flow_mark(checker);
    *loop = (Loop){.outer = frame->loop, .exits.mark = mark, .continues.mark = mark, .runs_once = runs_once};
    frame->loop = loop;
    frame->loop_depth += !runs_once;
}

static void leave_loop(Checker *checker, Loop *loop)
{
    checker->frame->loop = loop->outer;
    checker->frame->loop_depth -= !loop->runs_once;
    flow_merge(checker, &loop->exits);
}

void check_jump(Checker *checker, StatementKind kind, Span span)
{
    Frame *frame = checker->frame;
    Loop *loop = frame->loop;
    if (!loop) {
        report_error(
            checker, span,
            MESSAGE(MESSAGE_JUMP_OUTSIDE_LOOP,
                    spell_keyword(checker, kind == STATEMENT_BREAK ? KEYWORD_BREAK : KEYWORD_CONTINUE)));
        return;
    }
    Loop *repeating = loop;
    while (repeating && repeating->runs_once)
        repeating = repeating->outer;
    bool continues = kind == STATEMENT_CONTINUE && repeating;
    flow_arrive(checker, continues ? &repeating->continues : &loop->exits);
    if (continues && loop->runs_once) {
        if (!loop->passes_on)
            loop->passes_on = build_slot(checker, SLOT_VAR, "continues", checker->common.boolean, span);
        emit_assign(checker, frame->block, build_variable(checker, loop->passes_on, span),
                    build_boolean(checker, true, span));
    }
    loop->is_left = true;
    emit_statement(checker, frame->block, loop->runs_once ? STATEMENT_BREAK : kind, span, NULL);
    frame->is_reachable = false;
}

/* `do { }` is a loop only if something leaves it. */
static void check_once(Checker *checker, const TreeStatement *tree)
{
    Frame *frame = checker->frame;
    Span span = tree->span;
    Loop loop;
    Block body = {0};
    enter_loop(checker, &loop, tree->loop.body, true);
    check_block(checker, tree->loop.body, &body);
    flow_arrive(checker, &loop.exits);
    leave_loop(checker, &loop);
    if (!loop.is_left) {
        emit_block(checker, frame->block, &body);
        return;
    }
    if (loop.passes_on)
        emit_declare(checker, frame->block, &loop.passes_on->variable, build_boolean(checker, false, span));
    emit_statement(checker, &body, STATEMENT_BREAK, span, NULL);
    emit_statement(checker, frame->block, STATEMENT_WHILE, span, build_boolean(checker, true, span))->body =
        body;
    if (!loop.passes_on)
        return;
    Block *outer = frame->block;
    bool was_reachable = frame->is_reachable;
    frame->block =
        &emit_statement(checker, outer, STATEMENT_IF, span, build_variable(checker, loop.passes_on, span))
             ->body;
    check_jump(checker, STATEMENT_CONTINUE, span);
    frame->block = outer;
    frame->is_reachable = was_reachable;
}

static bool is_always_true(const Expression *condition)
{
    return condition->kind == EXPRESSION_INTEGER && condition->integer;
}

static void leave_if_false(Checker *checker, Loop *loop, const Expression *condition)
{
    size_t mark = flow_mark(checker);
    flow_assume(checker, condition, false);
    if (!is_always_true(condition))
        flow_arrive(checker, &loop->exits);
    flow_undo(checker, mark);
}

static void check_while(Checker *checker, const TreeStatement *tree)
{
    Loop loop;
    enter_loop(checker, &loop, tree->loop.body, false);
    Expression *condition = check_condition(checker, tree->loop.subject);
    leave_if_false(checker, &loop, condition);
    flow_assume(checker, condition, true);
    check_block(
        checker, tree->loop.body,
        &emit_statement(checker, checker->frame->block, STATEMENT_WHILE, tree->span, condition)->body);
    leave_loop(checker, &loop);
}

static void check_do_while(Checker *checker, const TreeStatement *tree)
{
    Frame *frame = checker->frame;
    Span span = tree->span;
    Expression *is_first = emit_temporary(checker, frame->block, checker->common.boolean,
                                          build_boolean(checker, true, span), span);
    Statement *statement = emit_statement(checker, frame->block, STATEMENT_WHILE, span, NULL);
    emit_assign(checker, &statement->body, is_first, build_boolean(checker, false, span));
    Loop loop;
    enter_loop(checker, &loop, tree->loop.body, false);
    check_block(checker, tree->loop.body, &statement->body);
    flow_arrive(checker, &loop.continues);
    flow_merge(checker, &loop.continues);
    Expression *condition = check_condition(checker, tree->loop.subject);
    leave_if_false(checker, &loop, condition);
    statement->value = is_always_true(condition) ? condition : build_or(checker, is_first, condition);
    leave_loop(checker, &loop);
}

Statement *check_counted(Checker *checker, const TreeStatement *tree, Bounds bounds, ItemAt *item_at,
                         Expression *subject)
{
    Frame *frame = checker->frame;
    Block *outer = frame->block;
    const TreeBinding *variable = tree->loop.variable;
    Statement *statement = emit_statement(checker, outer, STATEMENT_FOR, tree->span, bounds.start);
    statement->end = bounds.end;
    statement->step = bounds.step;
    Loop loop;
    enter_loop(checker, &loop, tree->loop.body, false);
    loop.counted = tree;
    flow_arrive(checker, &loop.exits);
    size_t scope = scope_open(checker);
    Slot *counter = build_slot(checker, SLOT_TEMPORARY, variable->name.name ? variable->name.name->text : "_",
                               checker->common.integer, variable->name.span);
    binding_name_size(checker, counter);
    statement->variable = &counter->variable;
    frame->block = &statement->body;
    binding_declare(checker, variable,
                    item_at(checker, subject, build_variable(checker, counter, tree->loop.subject->span)));
    check_block(checker, tree->loop.body, frame->block);
    frame->block = outer;
    scope_close(checker, scope);
    leave_loop(checker, &loop);
    return statement;
}

/* The position itself, in the type of `subject`. */
static Expression *number_at(Checker *checker, Expression *subject, Expression *position)
{
    return is_error(subject) ? subject : convert_elements(checker, position, subject->type, position->span);
}

static Expression *item_at(Checker *checker, Expression *subject, Expression *position)
{
    if (subject->type->kind == TYPE_LIST)
        return build_element(checker, subject, position, position->span);
    if (subject->type->kind == TYPE_TENSOR)
        return index_row(checker, subject, position);
    return is_error(subject)
               ? subject
               : call_prelude(checker, "text_at", NULL, position->span, OPERANDS(subject, position));
}

/* The body is checked for each member, and the copies follow each other. If one has a `break` or a
 * `continue`, they are the cases of a counted loop instead. */
static void check_members(Checker *checker, const TreeStatement *tree, Expression *tuple)
{
    enum { MOST_COPIES = 10000 };
    Frame *frame = checker->frame;
    Block *outer = frame->block;
    Span span = tuple->span;
    size_t count = tuple->type->member_count;
    const Loop *around = frame->loop;
    while (around && !around->copies)
        around = around->outer;
    size_t copies = count * (around ? around->copies : 1);
    if (copies > MOST_COPIES) {
        report_error(checker, span, MESSAGE(MESSAGE_TOO_MANY_COPIES));
        return;
    }
    Loop loop;
    enter_loop(checker, &loop, tree->loop.body, false);
    loop.copies = copies;
    flow_arrive(checker, &loop.exits);
    bool is_reachable = frame->is_reachable;
    Block *bodies = ARENA_ARRAY(checker->arena, Block, count);
    size_t errors = checker->error_count;
    for (size_t i = 0; i < count && errors == checker->error_count; i++) {
        size_t scope = scope_open(checker);
        frame->block = &bodies[i];
        frame->is_reachable = is_reachable;
        binding_declare(checker, tree->loop.variable, build_member(checker, tuple, i, span));
        check_block(checker, tree->loop.body, frame->block);
        flow_arrive(checker, &loop.exits);
        flow_undo(checker, loop.exits.mark);
        scope_close(checker, scope);
    }
    frame->block = outer;
    leave_loop(checker, &loop);
    if (!loop.is_left) {
        for (size_t i = 0; i < count; i++)
            emit_block(checker, outer, &bodies[i]);
        return;
    }
    Statement *counted =
        emit_statement(checker, outer, STATEMENT_FOR, tree->span, build_integer(checker, 0, span));
    counted->end = build_integer(checker, (int64_t)count, span);
    Slot *counter = build_slot(checker, SLOT_TEMPORARY, "member", checker->common.integer, span);
    counted->variable = &counter->variable;
    for (size_t i = 0; i < count; i++) {
        Expression *is_current =
            build_comparison(checker, INTRINSIC_EQUAL, build_variable(checker, counter, span),
                             build_integer(checker, (int64_t)i, span));
        emit_statement(checker, &counted->body, STATEMENT_IF, span, is_current)->body = bodies[i];
    }
}

static void check_items(Checker *checker, const TreeStatement *tree, Expression *subject)
{
    Span span = subject->span;
    Collection collection = type_collection(subject->type);
    bool takes_keys = tree->loop.iteration == TREE_OVER_KEYS;
    if (collection == COLLECTION_RANGE)
        subject = call_prelude(checker, "range_items", NULL, span, &subject, 1);
    else if (collection)
        subject = call_prelude(
            checker, takes_keys || collection == COLLECTION_SET ? "keys_in_order" : "values_in_order", NULL,
            span, &subject, 1);
    subject = prefix_hold(checker, checker->frame->block, subject);
    const Type *type = subject->type;
    if (type->form == FORM_TUPLE && !takes_keys) {
        check_members(checker, tree, subject);
        return;
    }
    Bounds bounds = {.start = build_integer(checker, 0, span), .end = subject};
    if (type->kind == TYPE_LIST)
        bounds.end = build_length(checker, subject);
    else if (type->kind == TYPE_TENSOR && type->rank)
        bounds.end = build_size(checker, type->sizes[0], span);
    else if (type->kind == TYPE_TEXT)
        bounds.end = method_call_named(checker, "length", span, &subject, 1);
    else if (!is_error(subject))
        subject = report_error(checker, span, MESSAGE(MESSAGE_CANNOT_LOOP_OVER, spell_type(checker, type)));
    bool gives_positions = takes_keys && !collection && !is_error(subject);
    check_counted(checker, tree, bounds, gives_positions ? number_at : item_at,
                  gives_positions ? bounds.start : subject);
}

/* `is_inclusive` is a `bool`. */
static void check_integers(Checker *checker, const TreeStatement *tree, Bounds given,
                           Expression *is_inclusive)
{
    Block *block = checker->frame->block;
    const Type *integer = checker->common.integer;
    Span span = tree->loop.subject->span;
    Bounds bounds = {.start =
                         prefix_hold(checker, block, convert_elements(checker, given.start, integer, span)),
                     .end = prefix_hold(checker, block, convert_elements(checker, given.end, integer, span))};
    Expression *direction = build_integer(checker, 1, span);
    if (given.step)
        bounds.step = prefix_hold(checker, block, convert_elements(checker, given.step, integer, span));
    if (bounds.step && bounds.step->kind == EXPRESSION_INTEGER) {
        if (!bounds.step->integer)
            report_error(checker, given.step->span, MESSAGE(MESSAGE_STEP_IS_ZERO));
        direction = build_integer(checker, bounds.step->integer < 0 ? -1 : 1, span);
    } else if (bounds.step) {
        emit_trap_if(checker, block,
                     build_comparison(checker, INTRINSIC_EQUAL, bounds.step, build_integer(checker, 0, span)),
                     span, MESSAGE(MESSAGE_STEP_IS_ZERO));
        direction = build_intrinsic(checker, INTRINSIC_SIGN, integer, span, &bounds.step, 1);
    }
    Expression *past = operator_apply(checker, TREE_ADD, span, bounds.end, direction);
    if (is_inclusive->kind != EXPRESSION_INTEGER)
        bounds.end = build_conditional(checker, is_inclusive, past, bounds.end);
    else if (is_inclusive->integer)
        bounds.end = past;
    check_counted(checker, tree, bounds, number_at, given.start);
}

/* A loop over a `comptime` list or up to a `comptime` bound is unrolled, so that its variable is a constant.
 */
static bool check_unrolled(Checker *checker, const TreeStatement *tree, Expression *list)
{
    Frame *frame = checker->frame;
    list = known_value(checker, list);
    if (!list || list->kind != EXPRESSION_LIST)
        return false;
    Loop *loop = frame->loop;
    frame->loop = NULL;
    for (size_t i = 0; i < list->operands.count && frame->is_reachable; i++) {
        size_t scope = scope_open(checker);
        scope_bind(checker, tree->loop.variable->name, ENTITY_KNOWN)->known =
            coerce_settled(checker, list->operands.items[i]);
        check_block(checker, tree->loop.body, frame->block);
        scope_close(checker, scope);
    }
    frame->loop = loop;
    frame->is_cut_short = !frame->is_reachable;
    return true;
}

static Expression *list_of_bounds(Checker *checker, const TreeExpression *range, Bounds bounds)
{
    if (bounds.start->kind != EXPRESSION_INTEGER || bounds.end->kind != EXPRESSION_INTEGER || bounds.step)
        return bounds.end;
    Expression *list = build_shape(checker, &(Shape){0}, range->span);
    for (int64_t i = bounds.start->integer; i < bounds.end->integer + range->range.is_inclusive; i++)
        VECTOR_PUSH(checker->arena, &list->operands, build_integer(checker, i, range->span));
    return list;
}

static void check_for_range(Checker *checker, const TreeStatement *tree)
{
    const TreeExpression *range = tree->loop.subject;
    Bounds bounds;
    if (!literal_bounds(checker, range, NULL, true, &bounds) ||
        !conflict_range(checker, &bounds, range->span))
        check_items(checker, tree, build_error(checker, range->span));
    else if (bounds.start->type->kind == TYPE_FLOAT)
        check_items(checker, tree, literal_range(checker, bounds, range->range.is_inclusive, range->span));
    else if (!in_library(checker) || range->range.end->kind != TREE_COMPTIME ||
             !check_unrolled(checker, tree, list_of_bounds(checker, range, bounds)))
        check_integers(checker, tree, bounds, build_boolean(checker, range->range.is_inclusive, range->span));
}

static void check_for(Checker *checker, const TreeStatement *tree)
{
    const TreeExpression *written = tree->loop.subject;
    if (written->kind == TREE_RANGE) {
        check_for_range(checker, tree);
        return;
    }
    Block *block = checker->frame->block;
    Expression *subject =
        prefix_split(checker, block, operator_operand(checker, check_expression(checker, written, NULL)));
    if (in_library(checker) && written->kind == TREE_COMPTIME && check_unrolled(checker, tree, subject))
        return;
    const Type *type = named_resolve_members(checker, subject->type);
    if (type_collection(type) != COLLECTION_RANGE || type->arguments[0].type->kind != TYPE_INTEGER) {
        check_items(checker, tree, subject);
        return;
    }
    subject = prefix_hold(checker, block, subject);
    Bounds bounds = {build_member(checker, subject, 0, written->span),
                     build_member(checker, subject, 1, written->span),
                     build_member(checker, subject, 2, written->span)};
    conflict_range(checker, &bounds, written->span);
    check_integers(checker, tree, bounds, build_member(checker, subject, 3, written->span));
}

void check_loop(Checker *checker, const TreeStatement *tree)
{
    if (tree->kind == TREE_WHILE)
        check_while(checker, tree);
    else if (tree->kind == TREE_DO_WHILE)
        check_do_while(checker, tree);
    else if (tree->kind == TREE_FOR && tree->loop.walk)
        elements_check_loop(checker, tree);
    else if (tree->kind == TREE_FOR)
        check_for(checker, tree);
    else if (tree->loop.is_do && !(tree->loop.handler && checker->frame->loop))
        check_once(checker, tree);
    else
        check_block(checker, tree->loop.body, checker->frame->block);
}
