/* differentiate.c: replaces each `gradient` op with calls of a forward and a backward function, and each
 * `tangent` op with a call of a tangent function (`tangent.h`).
 *
 * Inner gradients go first, so a function is free of them by the time it is differentiated.
 * `derivative.h` says what is built, and `sweep.h` how. */
#include "passes/differentiate/differentiate.h"

#include "passes/cleanup.h"
#include "passes/differentiate/activity.h"
#include "passes/differentiate/coverage.h"
#include "passes/differentiate/derivative.h"
#include "passes/differentiate/linearity.h"
#include "passes/differentiate/map_rows.h"
#include "passes/differentiate/rerun.h"
#include "passes/differentiate/short_loops.h"
#include "passes/differentiate/sweep.h"
#include "passes/differentiate/tangent.h"

/* Each order of derivative is several times the code of the one before. A gradient may enter this many times
 * the ops of the whole program, or ALLOWED_OPS if that is more. */
enum { ALLOWED_GROWTH = 16, ALLOWED_OPS = 100000 };

/* Expands every function that the gradient will enter. False if one is, or stays, unexpanded, or if they
 * have grown too large. */
static bool expand_callees(Differentiator *pass, IrFunction *entry, Span span, bool is_reversed)
{
    Functions waiting = {0};
    Map seen = {0};
    size_t op_count = 0;
    VECTOR_PUSH(pass->arena, &waiting, entry);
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
        differentiate_function(pass, function);
        if (!survey_of(pass, function)->flow) { /* once analysed, a function must stay as it is */
            map_rows_promote(pass->module, function);
            if (is_reversed)
                short_loops_unroll(pass->module, function);
        }
        Ops ops = {0};
        survey_list_ops(pass->arena, function->body, &ops);
        op_count += ops.count;
        for (size_t i = 0; i < ops.count; i++) {
            if (ir_is_derivative(ops.items[i]->code))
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

/* What one op is replaced by. */
typedef struct Plan {
    IrFunction *function;
    Span span;
    bool omits_effects;
    Derivative *derivative; /* of a gradient */
} Plan;

/* NULL after an error, here or earlier: later derivatives are only searched for more errors. */
static Plan *derive(Differentiator *pass, const IrFunction *caller, const IrOp *op)
{
    Plan plan = {.function = op->attributes.callee,
                 .span = span_is_user(op->span) || !caller->user_call.source ? op->span : caller->user_call};
    const bool *varied = op->attributes.selected, *seeded = varied + plan.function->parameter_types.count;
    if (!expand_callees(pass, plan.function, plan.span, op->code == IR_GRADIENT))
        return NULL;
    pass->gradient_span = plan.span;
    activity_find_leaks(pass, plan.function, varied, seeded);
    if (pass->failed)
        return NULL;
    plan.omits_effects =
        (op->attributes.integer & IR_DERIVATIVE_REPEATS) && rerun_is_safe(pass, plan.function);
    if (op->code == IR_GRADIENT) {
        plan.derivative = derivative_of(pass, derivative_request(pass, plan.function, varied, seeded));
        forward_function(pass, plan.derivative, plan.omits_effects);
        derivative_finish_reruns(pass);
    } else if (plan.omits_effects) {
        plan.function = rerun_effectless_copy(pass, plan.function);
        expand_callees(pass, plan.function, plan.span, false);
    }
    return arena_copy(pass->arena, &plan, sizeof plan);
}

typedef struct Replacement {
    Differentiator *pass;
    Map plans; /* by op */
} Replacement;

static bool replace_derivative(IrRewriter *rewriter, const IrOp *op)
{
    if (!ir_is_derivative(op->code))
        return false;
    const Replacement *replacement = rewriter->context;
    const Plan *plan = map_get_pointer(&replacement->plans, op);
    size_t inputs = plan->function->parameter_types.count;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    IrBuilder *builder = rewriter->builder;
    builder->span = op->span;
    for (size_t i = inputs; i < operands.count; i++)
        operands.items[i] = adjoint_widen(builder, operands.items[i]);
    IrValues arguments = ir_values_part(operands, 0, inputs), seeds = ir_values_from(operands, inputs),
             results;
    if (plan->derivative) {
        results = derivative_run(replacement->pass, builder, plan->derivative, arguments, seeds,
                                 plan->omits_effects);
    } else {
        IrValue *directions = op->attributes.integer & IR_DERIVATIVE_DIRECTIONS
                                  ? ir_dim(builder, seeds.items[0], seeds.items[0]->type->rank - 1)
                                  : NULL;
        replacement->pass->gradient_span = plan->span;
        results = tangent_call(replacement->pass, builder, plan->function, op->attributes.selected,
                               op->attributes.selected + inputs, arguments, seeds, directions);
    }
    IrValues converted = ir_values_part(results, 0, plan->function->result_types.count);
    while (converted.count < results.count)
        VECTOR_PUSH(builder->arena, &converted,
                    adjoint_convert(builder, results.items[converted.count],
                                    op->results.items[converted.count]->type));
    ir_bind(rewriter, op->results, converted);
    return true;
}

void differentiate_function(Differentiator *pass, IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (survey->expansion != EXPANSION_WAITING)
        return;
    survey->expansion = EXPANSION_UNDER_WAY;
    Replacement replacement = {.pass = pass};
    Ops ops = {0};
    survey_list_ops(pass->arena, function->body, &ops);
    for (size_t i = 0; i < ops.count; i++)
        if (ir_is_derivative(ops.items[i]->code))
            map_put_pointer(pass->arena, &replacement.plans, ops.items[i],
                            derive(pass, function, ops.items[i]));
    if (replacement.plans.count && !pass->failed) {
        ir_rewrite_function(pass->module, function, replace_derivative, &replacement);
        simplify_function(pass->module, function);
    }
    survey->expansion = EXPANSION_DONE;
}

bool differentiate_module(IrModule *module, Diagnostics *diagnostics)
{
    Differentiator pass = {.module = module, .arena = module->arena, .diagnostics = diagnostics};
    linearity_survey(&pass);
    Ops ops = {0};
    for (size_t i = 0; i < module->functions.count; i++)
        survey_list_ops(pass.arena, module->functions.items[i]->body, &ops);
    pass.most_ops = ALLOWED_GROWTH * ops.count > ALLOWED_OPS ? ALLOWED_GROWTH * ops.count : ALLOWED_OPS;
    for (size_t i = 0; i < module->functions.count; i++)
        differentiate_function(&pass, module->functions.items[i]);
    module->is_differentiated = true;
    return !pass.failed;
}
