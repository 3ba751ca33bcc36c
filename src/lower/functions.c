#include "lower/functions.h"

#include "lower/calls.h"
#include "lower/flow.h"
#include "lower/foreign.h"
#include "lower/instances.h"
#include "lower/layout.h"
#include "lower/rules.h"
#include "lower/statements.h"

Body *body_begin(Lowering *lowering, IrFunction *function, const Instance *instance)
{
    Body *body = ARENA_NEW(lowering->arena, Body);
    body->lowering = lowering;
    body->arena = lowering->arena;
    body->instance = instance;
    body->builder = ARENA_NEW(lowering->arena, IrBuilder);
    *body->builder = ir_function_begin(lowering->module, function);
    body->builder->span = function->span;
    body->returned = body->kept = body->failure = body->escaped =
        (Slot){.is_outcome = true, .is_output = true};
    flow_set(body, EXIT_NONE);
    return body;
}

static IrValues outcome_leaves(Body *body, const Slot *slot, const Type *type)
{
    return slot->is_set ? slot->leaves : leaves_unused(body, type);
}

static IrValue *has_left_by(Body *body, Exit exit)
{
    IrBuilder *builder = body->builder;
    return body->flow.exits & EXIT_BIT(exit)
               ? ir_binary(builder, IR_EQUAL, body->flow.code, ir_index(builder, exit))
               : ir_bool(builder, false);
}

static IrValues lower_body(Body *body, const Function *function)
{
    for (size_t i = 0; i < function->parameters.count; i++) {
        Parameter parameter = function->parameters.items[i];
        scope_slot(body->arena, &body->scope, parameter.variable)->is_output = parameter.is_written;
    }
    body->raised = body->instance->is_rescued ? &body->escaped : NULL;
    lower_block(body, &function->body);
    forks_close(body, 0);

    IrValues results = leaves_copy(body, outcome_leaves(body, &body->returned, function->result));
    for (size_t i = 0; i < function->parameters.count; i++) {
        Parameter parameter = function->parameters.items[i];
        if (parameter.is_written)
            ir_values_extend(body->arena, &results, variable_get(body, parameter.variable));
    }
    if (function->failure) {
        VECTOR_PUSH(body->arena, &results, has_left_by(body, EXIT_FAIL));
        ir_values_extend(body->arena, &results, outcome_leaves(body, &body->failure, function->failure));
    }
    if (body->raised) {
        VECTOR_PUSH(body->arena, &results, has_left_by(body, EXIT_ESCAPE));
        VECTOR_PUSH(body->arena, &results,
                    body->escaped.is_set ? body->escaped.leaves.items[0] : ir_text(body->builder, "", 0));
    }
    return results;
}

/* Makes the instance's code a call of a new function, which gives what the rule keeps after the other
 * results. */
static IrFunction *split_off_keeping(Lowering *lowering, const Instance *instance)
{
    IrFunction *code = instance->code;
    Body *body = body_begin(lowering, code, instance);
    instance_bind(body, instance, code->body->parameters);
    IrTypes results = {0};
    layout_extend(lowering->arena, &results, code->result_types);
    layout_extend(lowering->arena, &results, layout_of(lowering, &body->scope, instance->function->kept));
    IrFunction *keeping =
        ir_function_create(lowering->module, code->name, code->span, code->parameter_types, results);
    keeping->user_call = code->user_call;
    IrValues given = ir_call(body->builder, keeping, code->body->parameters);
    ir_function_end(body->builder, ir_values_part(given, 0, code->result_types.count));
    return keeping;
}

void lower_instance(Lowering *lowering, const Instance *instance)
{
    const Function *function = instance->function;
    bool has_rule = function->gradient_rule && lowering->program->has_gradients;
    bool keeps = has_rule && function->kept;
    IrFunction *code = keeps ? split_off_keeping(lowering, instance) : instance->code;
    Body *body = body_begin(lowering, code, instance);
    instance_bind(body, instance, code->body->parameters);
    if (function->runtime_name) {
        IrValues actuals = variables_get(body, function_formals(body->arena, function));
        ir_function_end(body->builder, function->foreign ? lower_foreign(body, function, actuals)
                                                         : call_runtime_function(body, function, actuals,
                                                                                 code->result_types));
    } else {
        IrValues results = lower_body(body, function);
        if (keeps)
            ir_values_extend(body->arena, &results, outcome_leaves(body, &body->kept, function->kept));
        ir_function_end(body->builder, results);
    }
    if (has_rule)
        lower_rule(lowering, instance, code);
}
