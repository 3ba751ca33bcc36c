#include "check/statements/statement.h"

#include "check/calls/call.h"
#include "check/calls/function.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/module.h"
#include "check/names/noting.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/assign.h"
#include "check/statements/binding.h"
#include "check/statements/branch.h"
#include "check/statements/dropped.h"
#include "check/statements/failure.h"
#include "check/statements/loop.h"
#include "check/statements/match.h"
#include "check/values/expression.h"
#include "check/values/show.h"

static bool has_declarations(const TreeStatements *statements)
{
    for (size_t i = 0; i < statements->count; i++)
        if (module_is_declaration(statements->items[i]))
            return true;
    return false;
}

void check_statements(Checker *checker, const TreeStatements *statements)
{
    Frame *frame = checker->frame;
    if (has_declarations(statements)) {
        Namespace *space = ARENA_NEW(checker->arena, Namespace);
        space->outer = frame->space;
        frame->space = space;
        module_declare(checker, space, statements);
        module_prepare_types(checker, space);
    }
    Block *block = frame->block;
    Block unreached = {0};
    for (size_t i = 0; i < statements->count && !frame->is_cut_short; i++) {
        /* After its one error, a function of the library has nothing more to say. */
        if (in_library(checker) && frame->context && frame->context->first_error)
            break;
        frame->block = frame->is_reachable ? block : &unreached;
        annotations_check(checker, statements->items[i]);
        check_statement(checker, statements->items[i]);
    }
    frame->block = block;
}

void check_block(Checker *checker, const TreeBlock *tree, Block *block)
{
    Frame *frame = checker->frame;
    if (!recursion_enter(checker, tree->span))
        return;
    const Namespace *space = frame->space;
    Block *outer = frame->block;
    size_t scope = scope_open(checker);
    frame->block = block;
    check_statements(checker, &tree->statements);
    frame->block = outer;
    frame->space = space;
    frame->is_cut_short = false;
    scope_close(checker, scope);
    recursion_leave(checker);
}

void statement_refuse_in_kernel(Checker *checker, Keyword keyword, Span span)
{
    const Function *function = checker->frame->root->function;
    if (function->is_kernel)
        report_error(checker, span,
                     MESSAGE(MESSAGE_EFFECT_IN_KERNEL, spell_keyword(checker, keyword), function->name));
}

static void evaluate(Checker *checker, Expression *value)
{
    Frame *frame = checker->frame;
    value = prefix_split(checker, frame->block, value);
    if (value->kind != EXPRESSION_ZERO)
        emit_statement(checker, frame->block, STATEMENT_EVALUATE, value->span, value);
    if (value->type->form == FORM_NEVER)
        frame->is_reachable = false;
}

static void check_evaluation(Checker *checker, const TreeExpression *tree)
{
    Expression *value = tree->kind == TREE_ASSIGN ? assign_check(checker, tree, false)
                                                  : check_expression(checker, tree, NULL);
    dropped_check(checker, tree, value);
    evaluate(checker, value);
}

static void check_print(Checker *checker, const TreeStatement *tree)
{
    statement_refuse_in_kernel(checker, KEYWORD_PRINT, tree->span);
    Expressions pieces = {0};
    for (size_t i = 0; i < tree->print.values.count; i++) {
        if (i)
            VECTOR_PUSH(checker->arena, &pieces, build_text(checker, " ", tree->span));
        Expression *value = check_expression(checker, tree->print.values.items[i], NULL);
        Expression *text = show_printed(checker, value, tree->print.is_warning, i == 0);
        VECTOR_PUSH(checker->arena, &pieces, prefix_hold(checker, checker->frame->block, text));
    }
    Expression *line = pieces.count ? join_text(checker, pieces.items, pieces.count, tree->span)
                                    : build_text(checker, "", tree->span);
    evaluate(checker, call_prelude(checker, tree->print.is_warning ? "warn_line" : "print_line", NULL,
                                   tree->span, &line, 1));
}

static void emit_failure(Checker *checker, const TreeStatement *tree)
{
    Frame *frame = checker->frame;
    const TreeExpression *written = tree->failure.value;
    bool throws = tree->kind == TREE_THROW || tree->kind == TREE_REQUIRE;
    Expression *value =
        written ? check_expression(checker, written, throws ? frame->function->failure : NULL)
                : build_text(checker, message_text(checker->arena, MESSAGE(MESSAGE_ASSERTION_FAILED)),
                             tree->span);
    if (throws)
        failure_throw(checker, value, tree->span);
    else
        emit_statement(checker, frame->block, STATEMENT_TRAP, tree->span, show_value(checker, value));
    frame->is_reachable = false;
}

/* `assert`, `require`, `throw` and `panic`. */
static void check_failure(Checker *checker, const TreeStatement *tree)
{
    if (!tree->failure.condition) {
        emit_failure(checker, tree);
        return;
    }
    Branches branches = branches_start(checker, 1);
    Expression *condition =
        prefix_split(checker, checker->frame->block, check_condition(checker, tree->failure.condition));
    bool fails_if_false = tree->kind == TREE_ASSERT || tree->kind == TREE_REQUIRE;
    branches_enter(checker, &branches, fails_if_false ? build_not(checker, condition) : condition,
                   tree->span);
    emit_failure(checker, tree);
    branches_leave(checker, &branches);
    branches_end(checker, &branches);
}

static void check_with_handler(Checker *checker, const TreeStatement *tree, const TreeCatch *handler,
                               void (*check)(Checker *checker, const TreeStatement *tree))
{
    Attempt attempt = attempt_start(checker, handler);
    check(checker, tree);
    attempt_end(checker, &attempt, handler);
}

void check_statement(Checker *checker, const TreeStatement *tree)
{
    note_scope(checker, tree->span);
    switch (tree->kind) {
    case TREE_STATEMENT_ERROR:
        for (size_t i = 0; i < tree->lost.count; i++)
            scope_bind(checker, tree->lost.items[i], ENTITY_ERROR);
        break;
    case TREE_BINDING: check_binding(checker, tree->binding); break;
    case TREE_EVALUATE: check_evaluation(checker, tree->value); break;
    case TREE_INCREMENT:
        evaluate(checker, assign_increment(checker, tree->value, TREE_ADD, tree->span));
        break;
    case TREE_DECREMENT:
        evaluate(checker, assign_increment(checker, tree->value, TREE_SUBTRACT, tree->span));
        break;
    case TREE_IF: check_if(checker, tree); break;
    case TREE_BLOCK:
    case TREE_WHILE:
    case TREE_DO_WHILE:
    case TREE_FOR: check_with_handler(checker, tree, tree->loop.handler, check_loop); break;
    case TREE_SWITCH:
    case TREE_MATCH: check_with_handler(checker, tree, tree->match.handler, check_match); break;
    case TREE_RETURN: function_return(checker, tree->value, tree->span); break;
    case TREE_BREAK: check_jump(checker, STATEMENT_BREAK, tree->span); break;
    case TREE_CONTINUE: check_jump(checker, STATEMENT_CONTINUE, tree->span); break;
    case TREE_PRINT: check_print(checker, tree); break;
    case TREE_ASSERT:
    case TREE_REQUIRE:
    case TREE_THROW:
    case TREE_PANIC: check_failure(checker, tree); break;
    case TREE_ENTRY:
    case TREE_TEST:
    case TREE_TEST_GROUP:
    case TREE_SETUP:
    case TREE_TEARDOWN: report_error(checker, tree->span, MESSAGE(MESSAGE_ONLY_AT_TOP_LEVEL)); break;
    default: break; /* `pass`, and declarations, which their block has entered */
    }
}
