#include "lower/calls.h"

#include "check/model/place.h"
#include "lower/closures.h"
#include "lower/comptime.h"
#include "lower/expressions.h"
#include "lower/flow.h"
#include "lower/foreign.h"
#include "lower/frozen.h"
#include "lower/instances.h"
#include "lower/layout.h"
#include "lower/places.h"
#include "lower/raising.h"
#include "lower/rules.h"
#include "lower/sizes.h"

typedef struct Argument {
    IrValues leaves;
    bool is_place; /* it is written, and stored back */
    Place place;
} Argument;

typedef struct Call {
    const Function *function;
    Argument *arguments;
    IrValues actuals;
} Call;

/* A written place is read last, and moved out if nothing else in the call can reach it. */
static void read_places(Body *body, Call *call)
{
    size_t count = call->function->parameters.count;
    for (size_t i = 0; i < count && flow_is_running(body); i++) {
        Argument *argument = &call->arguments[i];
        if (!argument->is_place)
            continue;
        bool is_alone = true;
        for (size_t j = 0; j < count; j++) {
            const Argument *other = &call->arguments[j];
            if (j == i || !other->is_place || other->place.variable != argument->place.variable)
                continue;
            is_alone = false;
            if (j > i)
                places_require_apart(body, &argument->place, &other->place);
        }
        if (flow_is_running(body))
            argument->leaves =
                is_alone ? place_take(body, &argument->place) : place_read(body, &argument->place);
    }
}

static bool evaluate_call(Body *body, const Expression *expression, Call *call)
{
    const Function *function = expression->call.function;
    size_t count = function->parameters.count;
    *call = (Call){.function = function, .arguments = ARENA_ARRAY(body->arena, Argument, count)};
    for (size_t i = 0; i < count; i++) {
        const Expression *operand = expression->operands.items[i];
        Argument *argument = &call->arguments[i];
        argument->is_place = function->parameters.items[i].is_written && expression_is_place(operand);
        if (argument->is_place)
            argument->place = place_evaluate(body, operand);
        else
            argument->leaves = lower_expression(body, operand);
    }
    body->builder->span = expression->span;
    for (size_t i = 0; i < function->size_parameters.count && flow_is_running(body); i++)
        VECTOR_PUSH(body->arena, &call->actuals, size_checked(body, expression->call.sizes[i]));
    ir_values_extend(body->arena, &call->actuals, variables_get(body, function->captures));
    read_places(body, call);
    for (size_t i = 0; i < count; i++)
        ir_values_extend(body->arena, &call->actuals, call->arguments[i].leaves);
    body->builder->span = expression->span;
    return flow_is_running(body);
}

/* `outcome` is the flag and then the error. */
static void throw_if_failed(Body *body, IrValues outcome)
{
    if (!flow_is_running(body))
        return;
    Arm failed = arm_begin(body);
    flow_throw(body, ir_values_from(outcome, 1));
    arm_end(body, &failed);
    Arm succeeded = arm_begin(body);
    arm_end(body, &succeeded);
    arms_fork(body, outcome.items[0], &failed, &succeeded);
}

/* Stores written places back, throws on failure, and gives the function's own result. */
static IrValues finish_call(Body *body, const Call *call, const Instance *instance, IrValues results)
{
    const Function *function = call->function;
    size_t result_count = layout_count(body->lowering, function->result);
    size_t offset = result_count;
    for (size_t i = 0; i < function->parameters.count; i++) {
        if (!function->parameters.items[i].is_written)
            continue;
        size_t count = layout_count(body->lowering, function->parameters.items[i].variable->type);
        if (call->arguments[i].is_place && flow_is_running(body))
            place_write(body, &call->arguments[i].place, ir_values_part(results, offset, count));
        offset += count;
    }
    if (instance->is_rescued) {
        raise_if_flagged(body, results);
        results.count -= RAISED_LEAF_COUNT;
    }
    if (function->failure)
        throw_if_failed(body, ir_values_from(results, offset));
    return ir_values_part(results, 0, result_count);
}

IrValues call_runtime_function(Body *body, const Function *function, IrValues actuals, IrTypes results)
{
    unsigned flags = (function->is_pure ? IR_RUNTIME_PURE : 0) |
                     (function->is_unseen ? IR_RUNTIME_UNSEEN : 0) |
                     (function->consumes_first ? IR_RUNTIME_CONSUMES : 0) |
                     (function->reads_file ? IR_RUNTIME_READS_FILE : 0) |
                     (function->writes_file ? IR_RUNTIME_WRITES_FILE : 0);
    return ir_runtime(body->builder, function->runtime_name, flags,
                      ir_values_from(actuals, function->size_parameters.count), results);
}

IrValues lower_call(Body *body, const Expression *expression)
{
    Call call;
    if (!evaluate_call(body, expression, &call))
        return IR_NO_VALUES;
    const Function *function = call.function;
    IrValues constant;
    if (function->is_comptime && comptime_lower(body, expression, call.actuals, &constant))
        return constant;
    if (function->foreign && !function->gradient_rule)
        return finish_call(body, &call, &(Instance){0}, lower_foreign(body, function, call.actuals));
    bool is_plain = !function->failure && !function->gradient_rule;
    for (size_t i = 0; i < function->parameters.count; i++)
        is_plain &= !function->parameters.items[i].is_written;
    if (function->runtime_name && is_plain)
        return call_runtime_function(body, function, call.actuals,
                                     layout_of(body->lowering, &body->scope, expression->type));
    Invocation invocation = instance_invoke(body, function, call.actuals);
    return finish_call(body, &call, invocation.instance,
                       ir_call(body->builder, invocation.instance->code, invocation.arguments));
}

IrValues call_value(Body *body, const Type *type, IrValues closure, IrValues arguments)
{
    const Function *function = closure_function(body->lowering, closure);
    IrValues actuals = function ? closure_captured(body, function, closure) : leaves_copy(body, closure);
    ir_values_extend(body->arena, &actuals, arguments);
    IrValues results;
    bool is_rescued = body->raised && body->lowering->raising.has_closure;
    if (function) {
        Invocation invocation = instance_invoke(body, function, actuals);
        is_rescued = invocation.instance->is_rescued;
        results = ir_call(body->builder, invocation.instance->code, invocation.arguments);
    } else {
        results = ir_call(body->builder, dispatcher_for(body, type, is_rescued), actuals);
    }
    if (is_rescued) {
        raise_if_flagged(body, results);
        results.count -= RAISED_LEAF_COUNT;
    }
    const Type *failure = function ? function->failure : type->failure;
    if (failure)
        throw_if_failed(body,
                        ir_values_from(results, results.count - 1 - layout_count(body->lowering, failure)));
    return ir_values_part(results, 0, layout_count(body->lowering, type->result));
}

/* Flags the results that have a seed, and gives those seeds. */
static IrValues choose_seeds(Body *body, const Expression *expression, IrTypes results, IrValues written,
                             bool *flags)
{
    IrValues seeds = {0};
    if (expression->operands.count == 1) {
        flags[0] = true;
        return leaves_of_one(body, ir_constant_real(body->builder->module, results.items[0]->element, 1));
    }
    for (size_t i = 0; i < written.count; i++) {
        flags[i] = ir_type_is_differentiable(results.items[i]);
        if (flags[i])
            VECTOR_PUSH(body->arena, &seeds, ir_cast(body->builder, written.items[i], results.items[i]));
    }
    return seeds;
}

/* `flags` has those of the parameters already. Leaves with no tangent are carried along unchanged. */
static IrValues push_forward(Body *body, const Expression *expression, Call *call, Invocation invocation,
                             IrValues tangents, bool *flags)
{
    IrFunction *code = invocation.instance->code;
    const Type *type = expression->operands.items[0]->type;
    size_t leaves = layout_count(body->lowering, type), next = code->result_types.count;
    bool *seeded = flags + invocation.arguments.count;
    for (size_t leaf = 0; leaf < leaves; leaf++)
        seeded[leaf] = ir_type_is_differentiable(code->result_types.items[leaf]);
    IrValues results = ir_tangent(body->builder, code, invocation.arguments, tangents, flags,
                                  (expression->gradient.repeats ? IR_DERIVATIVE_REPEATS : 0) |
                                      (expression->gradient.has_directions ? IR_DERIVATIVE_DIRECTIONS : 0));
    IrValues tuple =
        leaves_copy(body, finish_call(body, call, invocation.instance, ir_values_part(results, 0, next)));
    for (size_t leaf = 0; leaf < leaves && flow_is_running(body); leaf++)
        VECTOR_PUSH(body->arena, &tuple, seeded[leaf] ? results.items[next++] : tuple.items[leaf]);
    return tuple;
}

/* An instance takes what a known closure captured in place of the closure. `direction` has the closures of
 * the call's one parameter, which is its `formal`, so passing it instead puts its floats in the same places.
 */
static IrValues tangents_with_captures(Body *body, const Call *call, size_t formal, IrValues direction)
{
    IrValues actuals =
        leaves_copy(body, ir_values_part(call->actuals, 0, call->actuals.count - direction.count));
    ir_values_extend(body->arena, &actuals, direction);
    Invocation invocation = instance_invoke(body, call->function, actuals);
    IrValues tangents = {0};
    for (size_t i = invocation.starts[formal]; i < invocation.arguments.count; i++)
        if (ir_type_is_differentiable(invocation.arguments.items[i]->type))
            VECTOR_PUSH(body->arena, &tangents, invocation.arguments.items[i]);
    return tangents;
}

IrValues lower_gradient(Body *body, const Expression *expression)
{
    Call call;
    if (!evaluate_call(body, expression->operands.items[0], &call))
        return IR_NO_VALUES;
    IrValues seed =
        expression->operands.count > 1 ? lower_expression(body, expression->operands.items[1]) : IR_NO_VALUES;
    if (!flow_is_running(body))
        return IR_NO_VALUES;
    body->builder->span = expression->span;
    Invocation invocation = instance_invoke(body, call.function, call.actuals);
    IrFunction *code = invocation.instance->code;
    IrValues arguments = invocation.arguments;
    const size_t *starts =
        invocation.starts + call.function->size_parameters.count + call.function->captures.count;

    bool *flags = ARENA_ARRAY(body->arena, bool, arguments.count + code->result_types.count);
    for (size_t i = 0; i < expression->gradient.count; i++) {
        size_t parameter = expression->gradient.selected[i];
        for (size_t leaf = starts[parameter]; leaf < starts[parameter + 1]; leaf++)
            flags[leaf] = ir_type_is_differentiable(arguments.items[leaf]->type);
        /* This only spares work, so it is left out where a closure changes the layout. */
        const Type *type = call.function->parameters.items[parameter].variable->type;
        if (!expression->gradient.is_forward && !layout_holds_function(body->lowering, type))
            frozen_clear_flags(body->lowering, type, flags + starts[parameter]);
    }
    if (expression->gradient.is_sparsity) {
        ir_values_extend(body->arena, &arguments, seed);
        return ir_append(body->builder, IR_SPARSITY, arguments,
                         layout_of(body->lowering, &body->scope, expression->type),
                         &(IrAttributes){.callee = code, .selected = flags})
            ->results;
    }
    if (expression->gradient.is_forward) {
        IrValues point = ir_values_part(arguments, starts[0], starts[1] - starts[0]);
        seed = frozen_zeroed(body, expression->operands.items[1]->type, seed);
        if (layout_holds_function(body->lowering, expression->operands.items[1]->type))
            seed = tangents_with_captures(body, &call, (size_t)(starts - invocation.starts), seed);
        else if (!expression->gradient.has_directions)
            seed = rules_fit_tangents(body, expression->operands.items[1]->type, point, seed);
        return push_forward(body, expression, &call, invocation, seed, flags);
    }
    IrValues seeds = choose_seeds(body, expression, code->result_types, seed, flags + arguments.count);
    IrValues results = ir_gradient(body->builder, code, arguments, seeds, flags,
                                   expression->gradient.repeats ? IR_DERIVATIVE_REPEATS : 0);

    /* Leaves with no gradient are carried along unchanged. */
    IrValues gradients = leaves_copy(body, arguments);
    size_t next = code->result_types.count;
    for (size_t leaf = 0; leaf < arguments.count; leaf++) {
        if (flags[leaf])
            gradients.items[leaf] = results.items[next++];
    }
    IrValues tuple = leaves_copy(body, finish_call(body, &call, invocation.instance,
                                                   ir_values_part(results, 0, code->result_types.count)));
    for (size_t i = 0; i < expression->gradient.count; i++) {
        size_t parameter = expression->gradient.selected[i];
        ir_values_extend(body->arena, &tuple,
                         frozen_zeroed(body, call.function->parameters.items[parameter].variable->type,
                                       ir_values_part(gradients, starts[parameter],
                                                      starts[parameter + 1] - starts[parameter])));
    }
    return tuple;
}
