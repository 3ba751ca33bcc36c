#include "lower/hosted.h"

#include "lower/flow.h"
#include "lower/functions.h"
#include "lower/instances.h"
#include "lower/layout.h"

IrTypes hosted_leaves(Arena *arena, const Type *type)
{
    return layout_erased(&(Lowering){.arena = arena, .module = ir_module_create(arena)}, type);
}

/* The program's entry, with `return (state…)` in place of its main block. */
static const Function *start_function(Lowering *lowering, Variables state)
{
    Arena *arena = lowering->arena;
    Function *start = arena_copy(arena, lowering->program->entry, sizeof *start);
    Member *members = ARENA_ARRAY(arena, Member, state.count);
    Type *tuple = ARENA_NEW(arena, Type);
    *tuple = (Type){.kind = TYPE_RECORD,
                    .form = FORM_TUPLE,
                    .member_count = state.count,
                    .members = members,
                    .has_symbols = true};
    Expression *value = ARENA_NEW(arena, Expression);
    *value = (Expression){.kind = EXPRESSION_RECORD, .type = tuple, .span = start->span};
    for (size_t i = 0; i < state.count; i++) {
        Variable *variable = state.items[i];
        Expression read = {.kind = EXPRESSION_VARIABLE,
                           .type = variable->type,
                           .span = variable->span,
                           .variable = variable};
        members[i].type = variable->type;
        VECTOR_PUSH(arena, &value->operands, arena_copy(arena, &read, sizeof read));
    }
    Statement last = {.kind = STATEMENT_RETURN, .span = start->span, .value = value};
    Block whole = start->body;
    start->result = tuple;
    start->body = (Block){0};
    for (size_t i = 0; i < whole.count - lowering->program->main_statement_count; i++)
        VECTOR_PUSH(arena, &start->body, whole.items[i]);
    VECTOR_PUSH(arena, &start->body, arena_copy(arena, &last, sizeof last));
    return start;
}

/* A large tensor keeps its constant axes, since it is counted with them too. */
static void add_boundary(Lowering *lowering, const Scope *sizes, const Type *type, IrTypes *out)
{
    IrTypes exact = layout_of(lowering, sizes, type);
    IrTypes erased = layout_erased(lowering, type);
    for (size_t i = 0; i < exact.count; i++) {
        bool is_large = exact.items[i]->kind == IR_TYPE_TENSOR && !ir_type_is_small(exact.items[i]);
        VECTOR_PUSH(lowering->arena, out, is_large ? exact.items[i] : erased.items[i]);
    }
}

static IrTypes boundary_results(Lowering *lowering, const Scope *sizes, const Function *function)
{
    IrTypes results = {0};
    add_boundary(lowering, sizes, function->result, &results);
    for (size_t i = 0; i < function->parameters.count; i++)
        if (function->parameters.items[i].is_written)
            add_boundary(lowering, sizes, function->parameters.items[i].variable->type, &results);
    if (function->failure) {
        VECTOR_PUSH(lowering->arena, &results, ir_type_scalar(lowering->module, IR_BOOL));
        add_boundary(lowering, sizes, function->failure, &results);
    }
    return results;
}

/* The host was told which top-level variables to pass by the general function, so `sized` has to take those.
 */
static bool takes_the_same(const Function *general, const Function *sized)
{
    bool is_same = sized && sized->captures.count == general->captures.count &&
                   sized->parameters.count == general->parameters.count;
    for (size_t i = 0; is_same && i < general->captures.count; i++)
        is_same = sized->captures.items[i] == general->captures.items[i];
    return is_same;
}

IrFunction *hosted_entry_lower(Lowering *lowering, const HostedEntry *hosted)
{
    Arena *arena = lowering->arena;
    const Function *function = hosted->function ? hosted->function : start_function(lowering, hosted->state);
    Scope sizes = {0};
    for (size_t i = 0; hosted->sizes && i < function->size_parameters.count; i++)
        scope_fix(arena, &sizes, function->size_parameters.items[i],
                  ir_constant_integer(lowering->module, IR_I64, hosted->sizes[i]));
    Variables formals = function_formals(arena, function);
    IrTypes parameters = {0};
    for (size_t i = 0; i < formals.count; i++)
        add_boundary(lowering, &sizes, formals.items[i]->type, &parameters);
    IrFunction *entry = ir_function_create(lowering->module, "hosted", function->span, parameters,
                                           boundary_results(lowering, &sizes, function));

    Body *body = body_begin(lowering, entry, NULL);
    IrValues actuals = leaves_copy(body, entry->body->parameters);
    for (size_t i = 0; hosted->sizes && i < function->size_parameters.count; i++)
        actuals.items[i] = ir_index(body->builder, hosted->sizes[i]);
    if (takes_the_same(function, lowering->program->hosted_sized)) {
        actuals = ir_values_from(actuals, function->size_parameters.count);
        function = lowering->program->hosted_sized;
    }
    Invocation invocation = instance_invoke(body, function, actuals);
    ir_function_end(body->builder, ir_call(body->builder, invocation.instance->code, invocation.arguments));
    lowering->module->target.is_hosted = true;
    return entry;
}
