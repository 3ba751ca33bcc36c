/* derivative.c: builds each backward function once: from the body, from a rule, or as a rerun. */
#include "passes/differentiate/derivative.h"

#include <string.h>

#include "ir/callers.h"
#include "passes/cleanup.h"
#include "passes/differentiate/activity.h"
#include "passes/differentiate/custom_rule.h"
#include "passes/differentiate/sweep.h"

typedef struct Key {
    char *bytes;
    size_t length;
} Key;

static void key_append(Key *key, const void *part, size_t length)
{
    memcpy(key->bytes + key->length, part, length);
    key->length += length;
}

static Key key_of(Arena *arena, const Request *request)
{
    size_t inputs = request->function->parameter_types.count, outputs = request->function->result_types.count;
    const uintptr_t header[] = {(uintptr_t)request->function, (uintptr_t)request->group, request->once,
                                request->rerun};
    Key key = {arena_allocate(arena, sizeof header + outputs + (3 * inputs)), 0};
    key_append(&key, header, sizeof header);
    key_append(&key, request->seeded, outputs);
    key_append(&key, request->varied, inputs);
    key_append(&key, request->accumulated, inputs);
    if (!request->once)
        key_append(&key, request->stable, inputs);
    return key;
}

static void remember(Differentiator *pass, Derivative *derivative)
{
    Key key = key_of(pass->arena, &derivative->request);
    map_put(pass->arena, &pass->derivatives, key.bytes, key.length, derivative);
}

static void append_flagged(Arena *arena, IrTypes *chosen, IrTypes types, const bool *flags)
{
    for (size_t i = 0; i < types.count; i++)
        if (!flags || flags[i])
            VECTOR_PUSH(arena, chosen, types.items[i]);
}

static IrTypes adjoint_types(Differentiator *pass, IrTypes types)
{
    for (size_t i = 0; i < types.count; i++)
        types.items[i] = adjoint_type(pass->module, types.items[i]);
    return types;
}

/* Declares the backward function as far as its residuals. */
static void declare_backward(Differentiator *pass, Derivative *derivative)
{
    const Request *request = &derivative->request;
    const IrFunction *function = request->function;
    IrTypes parameters = {0}, results = {0};
    append_flagged(pass->arena, &parameters, function->result_types, request->seeded);
    append_flagged(pass->arena, &parameters, function->parameter_types, request->accumulated);
    append_flagged(pass->arena, &results, function->parameter_types, request->varied);
    const char *name =
        arena_format(pass->arena, "%s.%s", function->name, request->rerun ? "rerun" : "backward");
    derivative->backward = ir_function_create(pass->module, name, function->span,
                                              adjoint_types(pass, parameters), adjoint_types(pass, results));
}

static void add_residuals(Differentiator *pass, Derivative *derivative, ResidualKind kind, IrTypes types)
{
    for (size_t i = 0; i < types.count; i++)
        VECTOR_PUSH(pass->arena, &derivative->residuals, (Residual){kind, i});
    append_flagged(pass->arena, &derivative->backward->parameter_types, types, NULL);
}

/* A number costs the caller no more to keep than the callee, and it can often compute one again. What
 * the backward function turns out not to read is dead code. */
static bool is_given_again(Differentiator *pass, const Request *request, size_t parameter)
{
    const IrType *type = request->function->parameter_types.items[parameter];
    return type->kind == IR_TYPE_SCALAR || (survey_is_handed_down(pass, request->function, parameter) &&
                                            (is_cheap_to_copy(type) || request->stable[parameter]));
}

static Sweep *begin_sweep(Differentiator *pass, Derivative *derivative, const bool *active)
{
    Sweep *sweep = ARENA_NEW(pass->arena, Sweep);
    *sweep = (Sweep){.pass = pass,
                     .arena = pass->arena,
                     .derivative = derivative,
                     .source = derivative->request.function,
                     .active = active,
                     .builder = ir_function_begin(pass->module, derivative->backward)};
    while (sweep->facts.count < sweep->source->value_count)
        VECTOR_PUSH(pass->arena, &sweep->facts, NULL);
    Frame *root = sweep->root = sweep->frame = ARENA_NEW(pass->arena, Frame);
    *root = (Frame){.iteration = root, .source = sweep->source->body, .backward = derivative->backward->body};
    map_put_pointer(pass->arena, &sweep->frames, root->source, root);

    Group *group = derivative->group;
    if (group) {
        VECTOR_PUSH(pass->arena, &group->members, sweep);
        IrValues parameters = sweep->source->body->parameters;
        for (size_t i = 0; i < parameters.count; i++) {
            if (!is_given_again(pass, &derivative->request, i))
                continue;
            VECTOR_PUSH(pass->arena, &derivative->residuals, (Residual){RESIDUAL_PARAMETER, i});
            facts_of(sweep, parameters.items[i])->primal =
                backward_parameter(sweep, parameters.items[i]->type);
        }
        sweep->activation = backward_parameter(sweep, ir_type_scalar(pass->module, IR_I64));
        for (size_t i = 0; i < group->tapes.count; i++)
            VECTOR_PUSH(pass->arena, &sweep->group_tapes, backward_parameter(sweep, group->tapes.items[i]));
    }
    return derivative->sweep = sweep;
}

static void build_from_body(Differentiator *pass, Derivative *derivative)
{
    const Request *request = &derivative->request;
    const IrRegion *body = request->function->body;
    Sweep *sweep = begin_sweep(pass, derivative,
                               activity_analyse(pass, request->function, request->varied, request->seeded));
    IrValues incoming = derivative->backward->body->parameters, adjoints = {0};
    size_t next = 0;
    for (size_t i = 0; i < body->yields.count; i++)
        if (request->seeded[i])
            adjoint_add(sweep, body->yields.items[i], incoming.items[next++]);
    for (size_t i = 0; i < body->parameters.count; i++)
        if (request->accumulated[i])
            adjoint_add(sweep, body->parameters.items[i], incoming.items[next++]);
    reverse_region(sweep, body);
    for (size_t i = 0; i < body->parameters.count; i++)
        if (request->varied[i])
            VECTOR_PUSH(pass->arena, &adjoints, adjoint_or_zero(sweep, body->parameters.items[i]));
    ir_function_end(&sweep->builder, adjoints);
}

/* All the tapes are known now: each recursive call gets those that were added after it was built. */
static void finish_group(Differentiator *pass, Derivative *entry)
{
    const Group *group = entry->group;
    for (size_t i = 0; i < group->members.count; i++) {
        const Sweep *member = group->members.items[i];
        for (size_t j = 0; j < member->group_calls.count; j++) {
            IrOp *call = member->group_calls.items[j];
            size_t missing = call->attributes.callee->parameter_types.count - call->operands.count;
            ir_values_extend(pass->arena, &call->operands,
                             ir_values_from(member->group_tapes, group->tapes.count - missing));
        }
    }
    for (size_t i = 0; i < group->members.count; i++) {
        Derivative *member = group->members.items[i]->derivative;
        VECTOR_PUSH(pass->arena, &member->extras, ir_type_scalar(pass->module, IR_I64));
        append_flagged(pass->arena, &member->extras, group->tapes, NULL);
        for (size_t j = 0; j < member->extras.count; j++)
            VECTOR_PUSH(pass->arena, &member->residuals, (Residual){RESIDUAL_EXTRA, j});
        simplify_function(pass->module, member->backward);
    }
}

Request derivative_request(Differentiator *pass, IrFunction *function, const bool *varied, const bool *seeded)
{
    size_t inputs = function->parameter_types.count;
    bool *stable = ARENA_ARRAY(pass->arena, bool, inputs);
    for (size_t i = 0; i < inputs; i++)
        stable[i] = true;
    return (Request){.function = function,
                     .varied = varied,
                     .seeded = seeded,
                     .accumulated = ARENA_ARRAY(pass->arena, bool, inputs),
                     .stable = stable,
                     .once = true};
}

Derivative *derivative_of(Differentiator *pass, Request request)
{
    IrFunction *function = request.function;
    bool is_recursive = !function->rule && !request.rerun && survey_leads_back(pass, function, function);
    request.rerun &= !function->rule;
    request.once = (request.once && !is_recursive) || function->rule;
    Key key = key_of(pass->arena, &request);
    Derivative *derivative = map_get(&pass->derivatives, key.bytes, key.length);
    if (derivative)
        return derivative;

    derivative = ARENA_NEW(pass->arena, Derivative);
    derivative->request = request;
    remember(pass, derivative);
    declare_backward(pass, derivative);
    if (function->rule) {
        add_residuals(pass, derivative, RESIDUAL_PARAMETER, function->parameter_types);
        add_residuals(pass, derivative, RESIDUAL_RESULT, function->result_types);
        custom_rule_build(pass, derivative);
    } else if (request.rerun) {
        /* Its body waits, since it may lead back to a group that is still being built. Inlined, the
         * second run would be shared with the first, and everything stored after all. */
        add_residuals(pass, derivative, RESIDUAL_PARAMETER, function->parameter_types);
        derivative->backward->keep_call = derivative->backward->recompute = function->recompute;
        VECTOR_PUSH(pass->arena, &pass->waiting, derivative);
    } else if (is_recursive && !request.group) {
        derivative->group = derivative->request.group = ARENA_NEW(pass->arena, Group);
        remember(pass, derivative);
        build_from_body(pass, derivative);
        finish_group(pass, derivative);
    } else {
        derivative->group = request.group;
        build_from_body(pass, derivative);
        if (!request.group)
            simplify_function(pass->module, derivative->backward);
    }
    return derivative;
}

IrValues derivative_run(Differentiator *pass, IrBuilder *builder, Derivative *derivative, IrValues arguments,
                        IrValues incoming, bool omits_effects)
{
    size_t outputs = derivative->request.function->result_types.count;
    IrValues forward = forward_call(pass, builder, derivative, arguments, omits_effects);
    for (size_t i = 0; i < derivative->residuals.count; i++) {
        Residual residual = derivative->residuals.items[i];
        IrValues from = residual.kind == RESIDUAL_PARAMETER ? arguments : forward;
        VECTOR_PUSH(pass->arena, &incoming,
                    from.items[residual.index + (residual.kind == RESIDUAL_EXTRA ? outputs : 0)]);
    }
    IrValues results = ir_values_part(forward, 0, outputs);
    Span span = builder->span;
    builder->span = ir_span_backward(pass->module, span);
    ir_values_extend(pass->arena, &results, ir_call(builder, derivative->backward, incoming));
    builder->span = span;
    return results;
}

void derivative_finish_reruns(Differentiator *pass)
{
    while (pass->waiting.count) {
        const Derivative *rerun = pass->waiting.items[--pass->waiting.count];
        Request request = rerun->request;
        request.rerun = false;
        Derivative *taped = derivative_of(pass, request);

        IrBuilder builder = ir_function_begin(pass->module, rerun->backward);
        builder.span = request.function->span;
        IrValues parameters = rerun->backward->body->parameters;
        size_t first_argument = parameters.count - rerun->residuals.count;
        IrValues results = derivative_run(pass, &builder, taped, ir_values_from(parameters, first_argument),
                                          ir_values_part(parameters, 0, first_argument), true);
        ir_function_end(&builder, ir_values_from(results, request.function->result_types.count));
    }
}
