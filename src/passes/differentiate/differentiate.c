/* differentiate.c: replaces each `gradient` op with calls of a forward and a backward function.
 *
 * Inner gradients go first, so a function is free of them by the time it is differentiated.
 * `derivative.h` says what is built, and `sweep.h` how. */
#include "passes/differentiate/differentiate.h"

#include "passes/cleanup.h"
#include "passes/differentiate/activity.h"
#include "passes/differentiate/coverage.h"
#include "passes/differentiate/derivative.h"
#include "passes/differentiate/map_rows.h"
#include "passes/differentiate/sweep.h"

/* Each order of derivative is several times the code of the one before. A gradient may enter this many times
 * the ops of the whole program, or ALLOWED_OPS if that is more. */
enum { ALLOWED_GROWTH = 16, ALLOWED_OPS = 100000 };

static void expand_function(Differentiator *pass, IrFunction *function);

/* Expands every function that the gradient will enter. False if one is, or stays, unexpanded, or if they
 * have grown too large. */
static bool expand_callees(Differentiator *pass, const IrOp *gradient, Span span)
{
    Functions waiting = {0};
    Map seen = {0};
    size_t op_count = 0;
    VECTOR_PUSH(pass->arena, &waiting, gradient->attributes.callee);
    while (waiting.count) {
        IrFunction *function = waiting.items[--waiting.count];
        if (function->rule)
            function = coverage_of(pass, function)->body;
        if (!function || map_get_pointer(&seen, function))
            continue;
        map_put_pointer(pass->arena, &seen, function, function);
        if (survey_of(pass, function)->expansion == EXPANSION_UNDER_WAY)
            return differentiator_refuse(pass, span, MESSAGE(MESSAGE_GRADIENT_OF_ITSELF),
                                         MESSAGE(MESSAGE_GRADIENT_ORDER));
        expand_function(pass, function);
        if (!survey_of(pass, function)->flow) /* once analysed, a function must stay as it is */
            map_rows_promote(pass->module, function);
        Ops ops = {0};
        survey_list_ops(pass->arena, function->body, &ops);
        op_count += ops.count;
        for (size_t i = 0; i < ops.count; i++) {
            if (ops.items[i]->code == IR_GRADIENT)
                return false;
            if (ops.items[i]->code == IR_CALL)
                VECTOR_PUSH(pass->arena, &waiting, ops.items[i]->attributes.callee);
        }
    }
    if (op_count > pass->most_ops)
        return differentiator_refuse(pass, span,
                                     MESSAGE(MESSAGE_DERIVATIVE_TOO_LARGE,
                                             arena_format(pass->arena, "%zu", op_count),
                                             arena_format(pass->arena, "%zu", pass->most_ops)),
                                     MESSAGE(MESSAGE_LOWER_THE_ORDER));
    return true;
}

/* NULL after an error, here or earlier: later gradients are only searched for more errors. */
static Derivative *derive(Differentiator *pass, const IrFunction *caller, const IrOp *gradient)
{
    Span span =
        span_is_user(gradient->span) || !caller->user_call.source ? gradient->span : caller->user_call;
    IrFunction *function = gradient->attributes.callee;
    size_t inputs = function->parameter_types.count;
    bool *stable = ARENA_ARRAY(pass->arena, bool, inputs);
    for (size_t i = 0; i < inputs; i++)
        stable[i] = true;
    Request request = {.function = function,
                       .varied = gradient->attributes.selected,
                       .seeded = gradient->attributes.selected + inputs,
                       .accumulated = ARENA_ARRAY(pass->arena, bool, inputs),
                       .stable = stable,
                       .once = true};
    if (!expand_callees(pass, gradient, span))
        return NULL;
    pass->gradient_span = span;
    activity_find_leaks(pass, function, request.varied, request.seeded);
    if (pass->failed)
        return NULL;
    Derivative *derivative = derivative_of(pass, request);
    forward_function(pass, derivative, false);
    derivative_finish_reruns(pass);
    return derivative;
}

typedef struct Replacement {
    Differentiator *pass;
    Map derivatives; /* by `gradient` op */
} Replacement;

static bool replace_gradient(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code != IR_GRADIENT)
        return false;
    Replacement *replacement = rewriter->context;
    size_t inputs = op->attributes.callee->parameter_types.count;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    IrBuilder *builder = rewriter->builder;
    builder->span = op->span;
    for (size_t i = inputs; i < operands.count; i++)
        operands.items[i] = adjoint_widen(builder, operands.items[i]);
    IrValues results =
        derivative_run(replacement->pass, builder, map_get_pointer(&replacement->derivatives, op),
                       ir_values_part(operands, 0, inputs), ir_values_from(operands, inputs), false);
    for (size_t i = op->attributes.callee->result_types.count; i < results.count; i++)
        results.items[i] = adjoint_convert(builder, results.items[i], op->results.items[i]->type);
    ir_bind(rewriter, op->results, results);
    return true;
}

static void expand_function(Differentiator *pass, IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (survey->expansion != EXPANSION_WAITING)
        return;
    survey->expansion = EXPANSION_UNDER_WAY;
    Replacement replacement = {.pass = pass};
    Ops ops = {0};
    survey_list_ops(pass->arena, function->body, &ops);
    for (size_t i = 0; i < ops.count; i++)
        if (ops.items[i]->code == IR_GRADIENT)
            map_put_pointer(pass->arena, &replacement.derivatives, ops.items[i],
                            derive(pass, function, ops.items[i]));
    if (replacement.derivatives.count && !pass->failed) {
        ir_rewrite_function(pass->module, function, replace_gradient, &replacement);
        simplify_function(pass->module, function);
    }
    survey->expansion = EXPANSION_DONE;
}

bool differentiate_module(IrModule *module, Diagnostics *diagnostics)
{
    Differentiator pass = {.module = module, .arena = module->arena, .diagnostics = diagnostics};
    Ops ops = {0};
    for (size_t i = 0; i < module->functions.count; i++)
        survey_list_ops(pass.arena, module->functions.items[i]->body, &ops);
    pass.most_ops = ALLOWED_GROWTH * ops.count > ALLOWED_OPS ? ALLOWED_GROWTH * ops.count : ALLOWED_OPS;
    for (size_t i = 0; i < module->functions.count; i++)
        expand_function(&pass, module->functions.items[i]);
    module->is_differentiated = true;
    return !pass.failed;
}
