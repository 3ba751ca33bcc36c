#include "check/values/comptime.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"

static bool has_run_time_size(const Expression *known)
{
    bool found = known->kind == EXPRESSION_SIZE && known->size->is_run_time;
    for (size_t i = 0; i < known->operands.count; i++)
        found |= has_run_time_size(known->operands.items[i]);
    return found;
}

/* In `std/`, any size counts as known. */
static bool needs_computing(Checker *checker, Expression *value)
{
    if (is_error(value) || expression_core(value)->traits & TRAIT_EMBEDDED)
        return false;
    const Expression *known = known_value(checker, value);
    return !known || (!in_library(checker) && has_run_time_size(known));
}

/* A list literal and a number literal can take the expected type only before they become a call. */
static Expression *settle(Checker *checker, Expression *value, const Type *hint)
{
    const Expression *core = expression_core(value);
    hint = hint && !hint->is_pending ? type_present(hint) : NULL;
    bool adapts = hint && (core->kind == EXPRESSION_LIST ? hint->element != NULL
                                                         : is_literal(core) && literal_suits(core, hint));
    return adapts ? coerce(checker, value, hint) : coerce_settled(checker, value);
}

static Expression *call_of_new_function(Checker *checker, Expression *value, Span span)
{
    Function *function = &build_function(checker, "comptime", span)->function;
    function->is_comptime = true;
    function->result = value->type;
    function->user_call = checker->frame->context ? checker->frame->context->function.user_call : (Span){0};
    emit_statement(checker, &function->body, STATEMENT_RETURN, span, value);
    Expression *call = build_node(checker, EXPRESSION_CALL, value->type, span, NULL, 0);
    call->call.function = function;
    return call;
}

static Expression *check(Checker *checker, const TreeExpression *tree, const Type *hint, bool is_condition)
{
    Frame *frame = checker->frame;
    const bool was_comptime = frame->is_comptime;
    Handler *const handler = frame->handler;
    const uint32_t first_symbol = checker->sizes->symbol_count;
    frame->is_comptime = true;
    frame->compares_open_sizes &= was_comptime;
    frame->handler = NULL; /* no `catch` is there yet while compiling */
    Expression *value = check_expression(checker, tree->operand, hint);
    if (needs_computing(checker, value) && !(is_condition && frame->compares_open_sizes)) {
        value = settle(checker, value, hint);
        value = coerce(checker, value, type_forget(checker, value->type, first_symbol));
        if (!is_error(value))
            value = call_of_new_function(checker, value, tree->span);
    }
    frame->is_comptime = was_comptime;
    frame->handler = handler;
    return value;
}

Expression *comptime_check(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    return check(checker, tree, hint, false);
}

Expression *comptime_condition(Checker *checker, const TreeExpression *tree)
{
    const Type *boolean = checker->common.boolean;
    Expression *condition = coerce(checker, check(checker, tree, boolean, true), boolean);
    condition = prefix_split(checker, checker->frame->block, condition);
    if (condition->kind == EXPRESSION_INTEGER || is_error(condition) || checker->frame->compares_open_sizes)
        return condition;
    return report_error(checker, tree->span, MESSAGE(MESSAGE_NEEDS_CONSTANT));
}
