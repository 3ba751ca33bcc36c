/* tangent.c: builds each tangent function once. A branch, a loop or a map passes on a tangent beside each
 * active value. */
#include "passes/differentiate/tangent.h"

#include <string.h>

#include "passes/cleanup.h"
#include "passes/differentiate/activity.h"
#include "passes/nan/checks.h"

static bool *active_among(const Tangents *state, IrValues values)
{
    bool *flags = ARENA_ARRAY(state->pass->arena, bool, values.count);
    for (size_t i = 0; i < values.count; i++)
        flags[i] = tangent_is_active(state, values.items[i]);
    return flags;
}

/* Appends the tangent of each flagged value, with the type that goes with the same one of `models`. */
static void append_tangents(const Tangents *state, IrValues *out, IrValues values, const bool *flags,
                            IrValues models)
{
    for (size_t i = 0; i < values.count; i++) {
        if (!flags[i])
            continue;
        /* A placeholder has only the shape of the type that it is passed as. */
        IrValue *tangent = tangent_of(state, values.items[i]);
        const IrType *type = models.items[i]->type;
        if (!tangent)
            tangent = tangent_zero(
                state, ir_cast(state->builder, ir_mapped(&state->rewriter, values.items[i]), type));
        VECTOR_PUSH(state->pass->arena, out, ir_cast(state->builder, tangent, tangent_type(state, type)));
    }
}

/* `fresh` has a value for each of `values`, and then a tangent for each that is flagged. */
static void bind(Tangents *state, IrValues values, const bool *flags, IrValues fresh)
{
    ir_bind(&state->rewriter, values, ir_values_part(fresh, 0, values.count));
    for (size_t i = 0, next = values.count; i < values.count; i++)
        if (flags[i])
            state->tangents[values.items[i]->id] = fresh.items[next++];
}

static IrValues with_tangents(const Tangents *state, IrValues values, const bool *flags, IrValues models)
{
    IrValues all = ir_mapped_all(&state->rewriter, values);
    append_tangents(state, &all, values, flags, models);
    return all;
}

static void push_if(Tangents *state, const IrOp *op)
{
    IrBuilder *builder = state->builder;
    const bool *flags = active_among(state, op->results);
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_copy_ops(&state->rewriter, op->regions[arm]);
        ir_region_end(builder, with_tangents(state, op->regions[arm]->yields, flags, op->results));
    }
    builder->span = op->span;
    IrValue *condition = ir_mapped(&state->rewriter, op->operands.items[0]);
    bind(state, op->results, flags, ir_if(builder, condition, arms[0], arms[1]));
}

static void push_loop(Tangents *state, const IrOp *op)
{
    IrBuilder *builder = state->builder;
    const IrRegion *source = op->regions[0];
    IrValues carried = ir_values_from(source->parameters, 1);
    const bool *flags = active_among(state, source->parameters);
    IrValues initial = with_tangents(state, ir_values_from(op->operands, 1), flags + 1, carried);
    IrRegion *body = ir_loop_begin(builder, IR_NO_VALUES);
    for (size_t i = 0; i < carried.count; i++)
        ir_region_parameter(builder, body, carried.items[i]->type);
    for (size_t i = 0; i < carried.count; i++)
        if (flags[i + 1])
            ir_region_parameter(builder, body, tangent_type(state, carried.items[i]->type));
    bind(state, source->parameters, flags, body->parameters);
    ir_copy_ops(&state->rewriter, source);
    ir_region_end(builder, with_tangents(state, source->yields, flags, source->parameters));
    builder->span = op->span;
    bind(state, op->results, flags + 1,
         ir_loop(builder, ir_mapped(&state->rewriter, op->operands.items[0]), initial, body));
}

static void push_map(Tangents *state, const IrOp *op)
{
    IrBuilder *builder = state->builder;
    const IrRegion *source = op->regions[0];
    const bool *varied = active_among(state, source->parameters), *seeded = active_among(state, op->results);
    IrValues operands = with_tangents(state, op->operands, varied, op->operands);
    IrRegion *body = ir_map_begin(builder, ir_values_from(operands, 1));
    bind(state, source->parameters, varied, body->parameters);
    ir_copy_ops(&state->rewriter, source);
    ir_region_end(builder, with_tangents(state, source->yields, seeded, source->yields));
    builder->span = op->span;
    IrValues results =
        ir_values_from(ir_map(builder, operands.items[0], ir_values_from(operands, 1), body), 0);
    bind(state, op->results, seeded, results);
    /* A map over no rows cannot know their sizes. */
    for (size_t i = 0; i < op->results.count; i++) {
        IrValue **tangent = &state->tangents[op->results.items[i]->id];
        if (seeded[i])
            *tangent =
                ir_reshape(builder, *tangent, tangent_shape(state, ir_shape(builder, results.items[i])));
    }
}

static void push_call(Tangents *state, const IrOp *op)
{
    IrFunction *callee = op->attributes.callee;
    const bool *seeded = active_among(state, op->results);
    bool *varied = activity_useful_parameters(state->pass, callee, seeded);
    IrValues tangents = {0};
    for (size_t i = 0; i < op->operands.count; i++)
        varied[i] &= tangent_of(state, op->operands.items[i]) != NULL;
    append_tangents(state, &tangents, op->operands, varied, op->operands);
    if (!tangents.count) {
        ir_copy_op(&state->rewriter, op);
        return;
    }
    bind(state, op->results, seeded,
         tangent_call(state->pass, state->builder, callee, varied, seeded,
                      ir_mapped_all(&state->rewriter, op->operands), tangents, state->directions));
}

/* A list with no tangent may yet be given one, of zeros with the shapes of its items. So its item stays. */
static void push_take(Tangents *state, const IrOp *op)
{
    IrBuilder *builder = state->builder;
    IrValue *list = ir_mapped(&state->rewriter, op->operands.items[0]);
    IrValue *index = ir_mapped(&state->rewriter, op->operands.items[1]);
    IrValue *tangents = tangent_of(state, op->operands.items[0]);
    if (!tangents) {
        IrValue *item = ir_list_get(builder, list, index);
        ir_bind(&state->rewriter, op->results, IR_VALUES(list, item));
        return;
    }
    IrValue *item = ir_list_take(builder, &list, index), *tangent = ir_list_take(builder, &tangents, index);
    bind(state, op->results, (bool[]){true, true}, IR_VALUES(list, item, tangents, tangent));
}

static void append_nonzero_tangents(const Tangents *state, IrValues *out, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (tangent_of(state, values.items[i]))
            VECTOR_PUSH(state->pass->arena, out, tangent_of(state, values.items[i]));
}

static void check_nan(Tangents *state, const IrOp *op)
{
    IrValues given = ir_mapped_all(&state->rewriter, op->operands), made = {0};
    ir_values_extend(state->pass->arena, &given, ir_mapped_all(&state->rewriter, op->results));
    append_nonzero_tangents(state, &given, op->operands);
    append_nonzero_tangents(state, &made, op->results);
    nan_checks_derivative(state->builder, op, given, made);
}

static bool push_op(IrRewriter *rewriter, const IrOp *op)
{
    Tangents *state = rewriter->context;
    bool is_take = op->code == IR_LIST_TAKE && ir_type_is_differentiable(op->operands.items[0]->type);
    if (!is_take && !memchr(active_among(state, op->results), true, op->results.count))
        return false;
    state->builder->span = op->span;
    switch (op->code) {
    case IR_IF: push_if(state, op); break;
    case IR_LOOP: push_loop(state, op); break;
    case IR_MAP: push_map(state, op); break;
    case IR_CALL: push_call(state, op); break;
    case IR_LIST_TAKE: push_take(state, op); break;
    default: {
        ir_copy_op(rewriter, op);
        IrValue *tangent = tangent_of_op(state, op), *result = op->results.items[0];
        if (tangent)
            state->tangents[result->id] =
                ir_cast(state->builder, tangent, tangent_type(state, ir_mapped(rewriter, result)->type));
    }
    }
    if (nan_checks_watch(state->pass->module, op))
        check_nan(state, op);
    return true;
}

static void append_flagged(const Tangents *state, IrTypes *all, const bool *flags)
{
    for (size_t i = 0, count = all->count; i < count; i++)
        if (flags[i]) {
            const IrType *type = tangent_type(state, all->items[i]);
            VECTOR_PUSH(state->pass->arena, all, type);
        }
}

static void build_body(Differentiator *pass, const IrFunction *source, IrFunction *function,
                       const bool *varied, const bool *seeded, IrValue *directions)
{
    IrBuilder builder = ir_function_begin(pass->module, function);
    IrValues parameters = function->body->parameters;
    Tangents state = {pass,
                      &builder,
                      directions && !ir_is_constant(directions) ? VECTOR_LAST(&parameters) : directions,
                      ir_rewriter(&builder, source->value_count),
                      activity_analyse(pass, source, varied, seeded),
                      ARENA_ARRAY(pass->arena, IrValue *, source->value_count)};
    state.rewriter.hook = push_op;
    state.rewriter.context = &state;
    bind(&state, source->body->parameters, varied, parameters);
    ir_copy_ops(&state.rewriter, source->body);
    ir_function_end(&builder, with_tangents(&state, source->body->yields, seeded, source->body->yields));
    simplify_function(pass->module, function);
}

static IrFunction *tangent_function(const Tangents *state, const IrFunction *source, const bool *varied,
                                    const bool *seeded)
{
    Differentiator *pass = state->pass;
    IrValue *directions = state->directions;
    bool is_counted = directions && !ir_is_constant(directions);
    const void *header[] = {source, is_counted ? (const void *)pass : directions};
    Buffer key = {.arena = pass->arena};
    buffer_append(&key, (const char *)header, sizeof header);
    buffer_append(&key, (const char *)varied, source->parameter_types.count);
    buffer_append(&key, (const char *)seeded, source->result_types.count);
    IrFunction *function = map_get(&pass->tangent_functions, key.bytes, key.length);
    if (function)
        return function;

    IrTypes parameters = {source->parameter_types.items, source->parameter_types.count, 0};
    IrTypes results = {source->result_types.items, source->result_types.count, 0};
    append_flagged(state, &parameters, varied);
    append_flagged(state, &results, seeded);
    if (is_counted)
        VECTOR_PUSH(pass->arena, &parameters, directions->type);
    function = ir_function_create(pass->module, arena_format(pass->arena, "%s.tangent", source->name),
                                  source->span, parameters, results);
    function->recompute = source->recompute;
    function->keep_call = source->keep_call;
    map_put(pass->arena, &pass->tangent_functions, key.bytes, key.length, function);
    /* A rule inside may take a derivative that leads back here, and must not find half a function. */
    survey_of(pass, function)->expansion = EXPANSION_UNDER_WAY;
    build_body(pass, source, function, varied, seeded, directions);
    survey_of(pass, function)->expansion = EXPANSION_DONE;
    return function;
}

static bool has_spare_axis(IrValues values)
{
    for (size_t i = 0; i < values.count; i++) {
        const IrType *type = values.items[i]->type;
        while (type->kind == IR_TYPE_LIST)
            type = type->item;
        if (type->rank == IR_MAX_RANK)
            return false;
    }
    return true;
}

/* Can each of its own tensors take one more axis? */
static bool takes_directions(Arena *arena, const IrFunction *function)
{
    Ops ops = {0};
    survey_list_ops(arena, function->body, &ops);
    bool all_can = has_spare_axis(function->body->parameters);
    for (size_t i = 0; i < ops.count; i++)
        all_can &= has_spare_axis(ops.items[i]->results);
    return all_can;
}

IrValues tangent_call(Differentiator *pass, IrBuilder *builder, IrFunction *function, const bool *varied,
                      const bool *seeded, IrValues arguments, IrValues tangents, IrValue *directions)
{
    const Tangents state = {.pass = pass, .builder = builder, .directions = directions};
    arguments = ir_values_from(arguments, 0);
    if (function->rule || (directions && !takes_directions(pass->arena, function))) {
        IrValues results = ir_values_from(ir_call(builder, function, arguments), 0);
        ir_values_extend(pass->arena, &arguments, results);
        ir_values_extend(pass->arena, &results,
                         tangent_by_transposing(&state, function, varied, seeded, arguments, tangents));
        return results;
    }
    ir_values_extend(pass->arena, &arguments, tangents);
    if (directions && !ir_is_constant(directions))
        VECTOR_PUSH(pass->arena, &arguments, directions);
    return ir_call(builder, tangent_function(&state, function, varied, seeded), arguments);
}
