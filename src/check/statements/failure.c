#include "check/statements/failure.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/flow.h"
#include "check/statements/statement.h"
#include "check/values/coerce.h"
#include "check/values/common_type.h"
#include "check/values/expression.h"
#include "check/values/show.h"

/* A call or a `throw` under a `catch`. */
typedef struct FailureSite {
    const Type *type;
    Expression *call;
    Statement *statement;
} FailureSite;

bool failure_is_taken(Checker *checker, const Type *failure)
{
    const Frame *frame = checker->frame;
    const Type *own =
        frame->traps_failures || frame->global || frame->is_comptime ? NULL : frame->function->failure;
    return frame->handler || (own && type_accepts(checker, own, failure));
}

static Statement *emit_try(Checker *checker, Block *block, const Type *failure, Span span)
{
    Statement *attempt = emit_statement(checker, block, STATEMENT_TRY, span, NULL);
    attempt->variable = &build_slot(checker, SLOT_TEMPORARY, "failure", failure, span)->variable;
    return attempt;
}

/* Makes `call`, in place, fail with `target` instead, or raise its text if that is NULL. */
static void redirect(Checker *checker, Expression *call, const Type *failure, const Type *target)
{
    Block prefix = {0};
    Span span = call->span;
    bool has_value = call->type->kind != TYPE_VOID;
    Expression *result = has_value ? emit_temporary(checker, &prefix, call->type, NULL, span)
                                   : build_zero(checker, call->type, span);
    Statement *attempt = emit_try(checker, &prefix, failure, span);
    if (has_value)
        emit_assign(checker, &attempt->body, result, build_copy(checker, call, span));
    else
        emit_statement(checker, &attempt->body, STATEMENT_EVALUATE, span, build_copy(checker, call, span));
    Expression *thrown = build_variable(checker, slot_of(attempt->variable), span);
    StatementKind undeclared = checker->frame->traps_failures ? STATEMENT_TRAP : STATEMENT_RAISE;
    emit_statement(checker, &attempt->otherwise, target ? STATEMENT_THROW : undeclared, span,
                   target ? coerce(checker, thrown, target) : show_value(checker, thrown));
    *call = *build_sequence(checker, &prefix, result);
}

/* A generic function of the library, or a closure in one, fails as the function that it was given does. So
 * does a user's closure that infers its `⇥`, unless the failure is text, which reaches a `catch` as it is. */
static void pass_through(Checker *checker, const Type *failure)
{
    const Frame *frame = checker->frame;
    Instance *own = instance_of(frame->function);
    bool passes = in_library(checker) ? frame->context == own || own->infers_failure
                                      : own->infers_failure && failure->kind != TYPE_TEXT;
    if (passes && !frame->handler && !own->function.failure) {
        own->function.failure = failure;
        own->passes_failure = true;
    }
}

/* A user's closure that took its `⇥` from one call raises the failures of other types as text. */
static bool has_chosen_failure(const Checker *checker)
{
    const Function *function = checker->frame->function;
    return function->failure && (in_library(checker) || !instance_of(function)->passes_failure);
}

Expression *failure_route(Checker *checker, Expression *value, const Type *failure)
{
    const Frame *frame = checker->frame;
    if (!failure || failure->has_error || is_error(value))
        return value;
    if (frame->is_comptime && !frame->handler) {
        redirect(checker, value, failure, NULL);
        return value;
    }
    bool is_users = value->kind == EXPRESSION_CALL_VALUE ||
                    (value->kind == EXPRESSION_CALL && span_is_user(value->call.function->span));
    if (is_users || value->kind != EXPRESSION_CALL || instance_of(value->call.function)->passes_failure)
        pass_through(checker, failure);
    if (frame->handler)
        VECTOR_PUSH(checker->arena, &frame->handler->sites, (FailureSite){.type = failure, .call = value});
    else if (is_users && has_chosen_failure(checker) && !frame->global && !failure_is_taken(checker, failure))
        return report_error(checker, value->span,
                            MESSAGE(MESSAGE_FAILURES_DIFFER, spell_type(checker, failure),
                                    spell_type(checker, frame->function->failure)));
    else if (!failure_is_taken(checker, failure))
        redirect(checker, value, failure, NULL);
    else if (failure != frame->function->failure)
        redirect(checker, value, failure, frame->function->failure);
    return value;
}

void failure_throw(Checker *checker, Expression *value, Span span)
{
    Frame *frame = checker->frame;
    Statement *statement = emit_statement(checker, frame->block, STATEMENT_THROW, span, value);
    const Instance *own = instance_of(frame->function);
    if (!frame->handler && !frame->function->failure && own->infers_failure && !is_error(value))
        frame->function->failure =
            type_forget(checker, coerce_settled(checker, value)->type, own->first_symbol);
    if (frame->handler) {
        VECTOR_PUSH(checker->arena, &frame->handler->sites,
                    (FailureSite){.type = value->type, .statement = statement});
    } else if (frame->function->failure) {
        statement->value = coerce(checker, value, frame->function->failure);
    } else if (in_library(checker)) {
        statement->kind = STATEMENT_RAISE;
        statement->value = show_value(checker, value);
    } else if (!is_error(value)) {
        report_error(checker, span, MESSAGE(MESSAGE_NOTHING_CATCHES));
        report_help(checker, MESSAGE(MESSAGE_DECLARE_THE_FAILURE, spell_type(checker, value->type),
                                     spell_keyword(checker, KEYWORD_CATCH)));
    }
    frame->is_reachable = false;
}

Handler *failure_intercept(Checker *checker)
{
    Handler *handler = ARENA_NEW(checker->arena, Handler);
    handler->outer = checker->frame->handler;
    handler->first_symbol = checker->sizes->symbol_count;
    checker->frame->handler = handler;
    return handler;
}

/* Gives the type of all that the handler may receive, and converts each failure to it. */
static const Type *close_handler(Checker *checker, const Handler *handler)
{
    checker->frame->handler = handler->outer;
    size_t count = handler->sites.count;
    Expression **values = ARENA_ARRAY(checker->arena, Expression *, count);
    for (size_t i = 0; i < count; i++)
        values[i] = build_zero(checker, handler->sites.items[i].type, (Span){0});
    const Type *type =
        count ? type_forget(checker, type_common(checker, values, count, true), handler->first_symbol)
              : checker->common.text;
    for (size_t i = 0; i < count; i++) {
        const FailureSite *site = &handler->sites.items[i];
        if (site->statement)
            site->statement->value = coerce(checker, site->statement->value, type);
        else if (site->type != type)
            redirect(checker, site->call, site->type, type);
    }
    return type;
}

Expression *failure_recover(Checker *checker, Handler *handler, Expression *value,
                            const TreeExpression *fallback)
{
    const Type *failure = close_handler(checker, handler);
    Expression *otherwise = check_as(checker, fallback, value->type);
    if (is_error(otherwise) || !handler->sites.count)
        return is_error(otherwise) ? otherwise : value;
    Block prefix = {0};
    Expression *result = emit_temporary(checker, &prefix, value->type, NULL, value->span);
    Statement *attempt = emit_try(checker, &prefix, failure, value->span);
    emit_assign(checker, &attempt->body, result, value);
    emit_assign(checker, &attempt->otherwise, result, otherwise);
    return build_sequence(checker, &prefix, result);
}

Expression *failure_default(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    Span span = tree->span;
    Handler *handler = failure_intercept(checker);
    Expression *value = check_expression(checker, tree->recovery.attempt, hint);
    const Type *type = type_forget(checker, value->type, handler->first_symbol);
    const Type *failure = close_handler(checker, handler);
    Expression *otherwise = check_expression(checker, tree->recovery.fallback, type);
    if (otherwise->type->form == FORM_NULL && type->kind != TYPE_VOID)
        type = type_nullable(checker, type);
    value = coerce(checker, value, type);
    otherwise = coerce(checker, otherwise, type);
    if (is_error(value) || is_error(otherwise))
        return build_error(checker, span);

    Block prefix = {0};
    Expression *result = emit_temporary(checker, &prefix, type, NULL, span);
    Expression *has_failed =
        emit_temporary(checker, &prefix, checker->common.boolean, build_boolean(checker, true, span), span);
    Statement *rescue = emit_try(checker, &prefix, checker->common.text, span);
    rescue->kind = STATEMENT_RESCUE;
    Block *attempt = &emit_try(checker, &rescue->body, failure, span)->body;
    emit_assign(checker, attempt, result, value);
    emit_assign(checker, attempt, has_failed, build_boolean(checker, false, span));
    emit_assign(checker, &emit_statement(checker, &prefix, STATEMENT_IF, span, has_failed)->body, result,
                otherwise);
    return build_sequence(checker, &prefix, result);
}

Attempt attempt_start(Checker *checker, const TreeCatch *tree)
{
    Frame *frame = checker->frame;
    if (!tree)
        return (Attempt){0};
    Attempt attempt = {.handler = failure_intercept(checker),
                       .statement =
                           emit_statement(checker, frame->block, STATEMENT_TRY, tree->name.span, NULL),
                       .outer = frame->block,
                       .join.mark = flow_mark(checker),
                       .assignment_count = checker->assignments.count,
                       .was_reachable = frame->is_reachable};
    frame->block = &attempt.statement->body;
    return attempt;
}

/* Makes what is raised in `block` a throw of the type `failure`. */
static void throw_what_is_raised(Checker *checker, Block *block, const Type *failure, Span span)
{
    Block body = *block;
    *block = (Block){0};
    Statement *rescue = emit_try(checker, block, checker->common.text, span);
    rescue->kind = STATEMENT_RESCUE;
    rescue->body = body;
    emit_statement(checker, &rescue->otherwise, STATEMENT_THROW, span,
                   coerce(checker, build_variable(checker, slot_of(rescue->variable), span), failure));
}

void attempt_end(Checker *checker, Attempt *attempt, const TreeCatch *tree)
{
    Frame *frame = checker->frame;
    if (!tree)
        return;
    const Type *failure = close_handler(checker, attempt->handler);
    if (!failure->has_error && type_accepts(checker, failure, checker->common.text))
        throw_what_is_raised(checker, &attempt->statement->body, failure, tree->name.span);
    flow_arrive(checker, &attempt->join);
    flow_undo(checker, attempt->join.mark);
    flow_forget_since(checker, attempt->assignment_count);
    frame->is_reachable = attempt->was_reachable;
    size_t scope = scope_open(checker);
    attempt->statement->variable = &scope_declare(checker, tree->name, SLOT_CONST, failure)->variable;
    check_block(checker, tree->body, &attempt->statement->otherwise);
    scope_close(checker, scope);
    flow_arrive(checker, &attempt->join);
    flow_merge(checker, &attempt->join);
    frame->block = attempt->outer;
}
