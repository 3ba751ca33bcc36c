#include "lower/functions.h"

#include "lower/calls.h"
#include "lower/flow.h"
#include "lower/instances.h"
#include "lower/layout.h"
#include "lower/lists.h"
#include "lower/raising.h"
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
    body->returned = body->failure = body->escaped = (Slot){.is_outcome = true, .is_output = true};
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

static IrValues variable_leaves(Body *body, Variables variables)
{
    IrValues leaves = {0};
    for (size_t i = 0; i < variables.count; i++)
        ir_values_extend(body->arena, &leaves, variable_get(body, variables.items[i]));
    return leaves;
}

static IrTypes differentiable_types(Arena *arena, IrTypes types)
{
    IrTypes chosen = {0};
    for (size_t i = 0; i < types.count; i++) {
        if (ir_type_is_differentiable(types.items[i]))
            VECTOR_PUSH(arena, &chosen, types.items[i]);
    }
    return chosen;
}

static IrValue *zeros_like(Body *body, IrValue *x)
{
    return ir_zeros(body->builder, x->type->element, ir_shape(body->builder, x));
}

/* Calls the user's rule, and notes the gradient that it gives for each leaf of the parameters. */
static Map call_rule(Body *body, const Function *function, IrValues result, IrValues upstreams)
{
    Lowering *lowering = body->lowering;
    IrValues actuals = variable_leaves(body, function_formals(body->arena, function));
    ir_values_extend(body->arena, &actuals, result);
    size_t next = 0;
    for (size_t i = 0; i < result.count; i++)
        VECTOR_PUSH(body->arena, &actuals,
                    ir_type_is_differentiable(result.items[i]->type) ? upstreams.items[next++]
                                                                     : result.items[i]);
    Invocation invocation = instance_invoke(body, function->gradient_rule, actuals);
    IrValues given = ir_call(body->builder, invocation.instance->code, invocation.arguments);

    Map gradients = {0};
    const Type *tuple = function->gradient_rule->result;
    for (size_t i = 0; i < function->parameters.count; i++) {
        IrValues leaves = variable_get(body, function->parameters.items[i].variable);
        size_t offset = layout_offset(lowering, tuple, i);
        for (size_t leaf = 0; leaf < layout_count(lowering, tuple->members[i].type); leaf++)
            map_put_pointer(body->arena, &gradients, leaves.items[leaf], given.items[offset + leaf]);
    }
    return gradients;
}

/* The flags among an instance's `results`, joined: whether it threw or raised. */
static IrValue *has_failed(Body *body, const Instance *instance, IrValues results)
{
    const Type *failure = instance->function->failure;
    size_t end = instance->code->result_types.count - (instance->is_rescued ? RAISED_LEAF_COUNT : 0);
    IrValue *raised = instance->is_rescued ? results.items[end] : ir_bool(body->builder, false);
    return failure ? ir_binary(body->builder, IR_OR, raised,
                               results.items[end - 1 - layout_count(body->lowering, failure)])
                   : raised;
}

/* From the gradients that a rule has `given`, one for each float leaf of the parameters. */
static IrValues gradients_or_zeros(Body *body, IrValues parameters, const Map *given)
{
    IrValues gradients = {0};
    for (size_t i = 0; i < parameters.count; i++) {
        IrValue *gradient = map_get_pointer(given, parameters.items[i]);
        if (ir_type_is_differentiable(parameters.items[i]->type))
            VECTOR_PUSH(body->arena, &gradients,
                        gradient ? gradient : list_change_numbers(body, parameters.items[i], zeros_like));
    }
    return gradients;
}

/* The user's rule, with the signature that `IrFunction.rule` asks for. */
static IrFunction *lower_rule(Lowering *lowering, const Instance *instance)
{
    Arena *arena = lowering->arena;
    const Function *function = instance->function;
    const IrFunction *code = instance->code;
    IrTypes types = {0};
    layout_extend(arena, &types, code->parameter_types);
    layout_extend(arena, &types, code->result_types);
    layout_extend(arena, &types, differentiable_types(arena, code->result_types));
    IrFunction *rule =
        ir_function_create(lowering->module, function->gradient_rule->name, function->gradient_rule->span,
                           types, differentiable_types(arena, code->parameter_types));

    Body *body = body_begin(lowering, rule, instance);
    IrValues parameters = ir_values_part(rule->body->parameters, 0, code->parameter_types.count);
    IrValues rest = ir_values_from(rule->body->parameters, parameters.count);
    instance_bind(body, instance, parameters);
    /* A call that failed has no result to give the rule. */
    IrBuilder *builder = body->builder;
    IrValue *failed = has_failed(body, instance, rest);
    IrRegion *skipped = ir_region_begin(builder);
    ir_region_end(builder, gradients_or_zeros(body, parameters, &(Map){0}));
    IrRegion *applied = ir_is_constant(failed) ? NULL : ir_region_begin(builder);
    Map given = call_rule(body, function, ir_values_part(rest, 0, layout_count(lowering, function->result)),
                          ir_values_from(rest, code->result_types.count));
    IrValues gradients = gradients_or_zeros(body, parameters, &given);
    if (applied) {
        ir_region_end(builder, gradients);
        gradients = ir_if(builder, failed, skipped, applied);
    }
    ir_function_end(builder, gradients);
    return rule;
}

void lower_instance(Lowering *lowering, const Instance *instance)
{
    const Function *function = instance->function;
    IrFunction *code = instance->code;
    Body *body = body_begin(lowering, code, instance);
    instance_bind(body, instance, code->body->parameters);
    if (function->runtime_name) {
        IrValues actuals = variable_leaves(body, function_formals(body->arena, function));
        ir_function_end(body->builder, call_runtime_function(body, function, actuals, code->result_types));
    } else {
        ir_function_end(body->builder, lower_body(body, function));
    }
    if (function->gradient_rule && lowering->program->has_gradients)
        code->rule = lower_rule(lowering, instance);
}
