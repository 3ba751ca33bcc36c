#include "passes/differentiate/custom_rule.h"

#include <string.h>

#include "passes/differentiate/activity.h"
#include "passes/differentiate/coverage.h"
#include "passes/differentiate/rerun.h"
#include "passes/differentiate/sweep.h"

typedef struct Backward {
    Differentiator *pass;
    const Request *request;
    IrBuilder builder;
    IrValues arguments, results;
    IrValue **upstreams; /* by result; NULL is zero */
    IrValue **adjoints;  /* by parameter, so far; NULL is zero */
} Backward;

static bool any_of_both(const bool *first, const bool *second, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (first[i] && second[i])
            return true;
    return false;
}

static void add_from_rule(Backward *backward, const Coverage *coverage)
{
    Arena *arena = backward->pass->arena;
    IrBuilder *builder = &backward->builder;
    const Request *request = backward->request;
    if (!any_of_both(request->varied, coverage->inputs, backward->arguments.count) ||
        !any_of_both(request->seeded, coverage->outputs, backward->results.count))
        return;
    IrValues operands = {0};
    ir_values_extend(arena, &operands, backward->arguments);
    ir_values_extend(arena, &operands, backward->results);
    for (size_t i = 0; i < backward->results.count; i++) {
        if (!coverage->outputs[i])
            continue;
        IrValue *result = backward->results.items[i];
        IrValue *upstream =
            backward->upstreams[i] ? backward->upstreams[i] : adjoint_zero_like(builder, result);
        VECTOR_PUSH(arena, &operands, adjoint_convert(builder, upstream, result->type));
    }
    IrValues gradients = ir_call(builder, request->function->rule, operands);
    for (size_t i = 0, next = 0; i < backward->arguments.count; i++) {
        if (!coverage->inputs[i])
            continue;
        IrValue *gradient = adjoint_widen(builder, gradients.items[next++]), *total = backward->adjoints[i];
        if (request->varied[i])
            backward->adjoints[i] = total ? adjoint_sum(builder, total, gradient) : gradient;
    }
}

static void add_from_body(Backward *backward, IrFunction *body, JacobianBlock block)
{
    Differentiator *pass = backward->pass;
    size_t inputs = backward->arguments.count;
    bool *varied = activity_useful_parameters(pass, body, block.outputs);
    bool *accumulated = ARENA_ARRAY(pass->arena, bool, inputs);
    IrValues operands = {0};
    for (size_t i = 0; i < backward->results.count; i++)
        if (block.outputs[i])
            VECTOR_PUSH(pass->arena, &operands, backward->upstreams[i]);
    for (size_t i = 0; i < inputs; i++) {
        varied[i] &= block.inputs[i];
        accumulated[i] = varied[i] && backward->adjoints[i];
        if (accumulated[i])
            VECTOR_PUSH(pass->arena, &operands, backward->adjoints[i]);
    }
    if (!memchr(varied, true, inputs))
        return;
    const IrFunction *function = backward->request->function;
    if (!pass->failed && !rerun_is_safe(pass, body))
        differentiator_refuse(pass, span_is_user(function->span) ? function->span : pass->gradient_span,
                              MESSAGE(MESSAGE_BODY_NOT_REPEATABLE, function->name),
                              MESSAGE(MESSAGE_BEYOND_THE_RULE, function->name));

    const Derivative *rerun = derivative_of(pass, (Request){.function = body,
                                                            .seeded = block.outputs,
                                                            .varied = varied,
                                                            .accumulated = accumulated,
                                                            .stable = backward->request->stable,
                                                            .once = true,
                                                            .rerun = true});
    ir_values_extend(pass->arena, &operands, backward->arguments);
    IrValues adjoints = ir_call(&backward->builder, rerun->backward, operands);
    for (size_t i = 0, next = 0; i < inputs; i++)
        if (varied[i])
            backward->adjoints[i] = adjoints.items[next++];
}

void custom_rule_build(Differentiator *pass, const Derivative *derivative)
{
    const Request *request = &derivative->request;
    const IrFunction *function = request->function;
    size_t inputs = function->parameter_types.count, outputs = function->result_types.count;
    Backward backward = {.pass = pass,
                         .request = request,
                         .builder = ir_function_begin(pass->module, derivative->backward),
                         .upstreams = ARENA_ARRAY(pass->arena, IrValue *, outputs),
                         .adjoints = ARENA_ARRAY(pass->arena, IrValue *, inputs)};
    IrValues incoming = derivative->backward->body->parameters;
    size_t next = 0;
    for (size_t i = 0; i < outputs; i++)
        backward.upstreams[i] = request->seeded[i] ? incoming.items[next++] : NULL;
    for (size_t i = 0; i < inputs; i++)
        backward.adjoints[i] = request->accumulated[i] ? incoming.items[next++] : NULL;
    backward.arguments = ir_values_part(incoming, next, inputs);
    backward.results = ir_values_from(incoming, next + inputs);

    const Coverage *coverage = coverage_of(pass, function);
    add_from_rule(&backward, coverage);
    JacobianBlock wanted = jacobian_block(pass->arena, function, request->varied, request->seeded);
    for (int block = 0; coverage->body && block < BODY_BLOCKS; block++)
        add_from_body(&backward, coverage->body, coverage_body_block(pass, function, wanted, block));

    IrValues adjoints = {0};
    for (size_t i = 0; i < inputs; i++)
        if (request->varied[i])
            VECTOR_PUSH(pass->arena, &adjoints,
                        backward.adjoints[i]
                            ? backward.adjoints[i]
                            : adjoint_zero_like(&backward.builder, backward.arguments.items[i]));
    ir_function_end(&backward.builder, adjoints);
}
