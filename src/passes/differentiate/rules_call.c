/* rules_call.c: the derivatives of `call` and `map`, which both call a backward function.
 *
 * A map's body is treated as a function. Its mirror is a map again, and the adjoints of what it
 * captures are stacked and summed. For a large capture that would take its size times the count,
 * so then the mirror is a loop that adds to one accumulator. */
#include "passes/differentiate/activity.h"
#include "passes/differentiate/rerun.h"
#include "passes/differentiate/sweep.h"

/* A tree of calls would keep values for each of its leaves, whose number can double with each level. Once a
 * function holds MOST_EXTRAS for its callees, each one that would add more than FEW_EXTRAS runs again
 * instead. A callee that is full itself, and is called MANY_CALLS times, would run again at all but one of
 * them. It does so at all, or every level above it would be full too. */
enum { MOST_EXTRAS = 2048, FEW_EXTRAS = 64, MANY_CALLS = 8 };

/* A request with nothing accumulated yet. */
static Request request_for(Sweep *sweep, IrFunction *function, IrValues arguments, IrValues results)
{
    bool *seeded = ARENA_ARRAY(sweep->arena, bool, results.count);
    for (size_t i = 0; i < results.count; i++)
        seeded[i] = adjoint_of(sweep, results.items[i]) != NULL;
    bool *varied = activity_useful_parameters(sweep->pass, function, seeded);
    bool *stable = ARENA_ARRAY(sweep->arena, bool, arguments.count);
    for (size_t i = 0; i < arguments.count; i++) {
        const IrValue *argument = arguments.items[i];
        varied[i] &= is_active(sweep, argument);
        stable[i] = !is_cheap_to_copy(argument->type) && policy_is_stable(sweep, argument);
    }
    return (Request){.function = function, .seeded = seeded, .varied = varied, .stable = stable};
}

static IrValues flagged(Sweep *sweep, IrValues values, const bool *flags)
{
    IrValues chosen = {0};
    for (size_t i = 0; i < values.count; i++)
        if (flags[i])
            VECTOR_PUSH(sweep->arena, &chosen, values.items[i]);
    return chosen;
}

static IrValue *residual_source(const Step *step, IrValues arguments, Residual residual)
{
    if (residual.kind == RESIDUAL_PARAMETER)
        return arguments.items[residual.index];
    return residual.kind == RESIDUAL_RESULT ? step->op->results.items[residual.index]
                                            : step->extras.items[residual.index];
}

static IrValues call_within_group(Sweep *sweep, Step *step, IrValues incoming)
{
    IrValue *activation = virtual_value(sweep, sweep->frame, ir_type_scalar(sweep->pass->module, IR_I64));
    VECTOR_PUSH(sweep->arena, &step->extras, activation);
    step->uses_group = true;
    tape_thread_group(sweep->frame);
    for (size_t i = 0; i < step->callee->residuals.count; i++)
        VECTOR_PUSH(sweep->arena, &incoming,
                    primal(sweep, step->op->operands.items[step->callee->residuals.items[i].index]));
    VECTOR_PUSH(sweep->arena, &incoming, primal(sweep, activation));
    ir_values_extend(sweep->arena, &incoming, sweep->group_tapes);
    IrValues adjoints = ir_call(&sweep->builder, step->callee->backward, incoming);
    VECTOR_PUSH(sweep->arena, &sweep->group_calls, VECTOR_LAST(&sweep->builder.region->ops));
    return adjoints;
}

static IrValues call_backward(Sweep *sweep, Step *step, IrValues incoming)
{
    const Derivative *callee = step->callee;
    for (size_t i = 0; i < callee->extras.count; i++)
        VECTOR_PUSH(sweep->arena, &step->extras, virtual_value(sweep, sweep->frame, callee->extras.items[i]));
    for (size_t i = 0; i < callee->residuals.count; i++)
        VECTOR_PUSH(sweep->arena, &incoming,
                    primal(sweep, residual_source(step, step->op->operands, callee->residuals.items[i])));
    return ir_call(&sweep->builder, callee->backward, incoming);
}

/* It stops counting at MANY_CALLS. */
static int count_calls(const IrRegion *region, const IrFunction *callee)
{
    int count = 0;
    for (size_t i = 0; i < region->ops.count && count < MANY_CALLS; i++) {
        const IrOp *op = region->ops.items[i];
        count += op->code == IR_CALL && op->attributes.callee == callee;
        for (int j = 0; j < 2 && op->regions[j]; j++)
            count += count_calls(op->regions[j], callee);
    }
    return count;
}

static bool keeps_too_much(const Sweep *sweep, const Derivative *callee)
{
    size_t extras = callee->extras.count;
    return extras > FEW_EXTRAS &&
           (sweep->callee_extras + extras > MOST_EXTRAS ||
            (callee->is_full && count_calls(sweep->source->body, callee->request.function) >= MANY_CALLS));
}

void reverse_call(Sweep *sweep, const IrOp *op)
{
    Differentiator *pass = sweep->pass;
    IrFunction *function = op->attributes.callee;
    Request request = request_for(sweep, function, op->operands, op->results);
    IrValues varied = flagged(sweep, op->operands, request.varied), incoming = {0};
    request.once = sweep->derivative->request.once && sweep->frame->iteration == sweep->root;
    request.rerun = function->recompute && rerun_is_safe(pass, function);
    if (!function->rule && !request.rerun && survey_leads_back(pass, function, sweep->source))
        request.group = sweep->derivative->group;

    for (size_t i = 0; i < op->results.count; i++)
        if (request.seeded[i])
            VECTOR_PUSH(sweep->arena, &incoming, adjoint_of(sweep, op->results.items[i]));
    const AdjointMove *move = adjoint_move_to_views(sweep, varied);
    bool *accumulated = ARENA_ARRAY(sweep->arena, bool, op->operands.count);
    for (size_t i = 0; i < op->operands.count; i++) {
        IrValue *argument = op->operands.items[i];
        accumulated[i] = request.varied[i] && argument->type->kind != IR_TYPE_SCALAR &&
                         ((!is_cheap_to_copy(argument->type) && adjoint_of(sweep, argument)) ||
                          survey_is_handed_down(pass, function, i));
        if (accumulated[i]) {
            VECTOR_PUSH(sweep->arena, &incoming, adjoint_or_zero(sweep, argument));
            adjoint_set(sweep, argument, NULL);
        }
    }
    request.accumulated = accumulated;

    Step *step = step_of(sweep, op);
    step->callee = derivative_of(pass, request);
    if (keeps_too_much(sweep, step->callee) && !request.group && rerun_is_safe(pass, function)) {
        sweep->derivative->is_full = true;
        request.rerun = true;
        step->callee = derivative_of(pass, request);
    }
    sweep->derivative->has_tapes |= step->callee->has_tapes;
    sweep->callee_extras += step->callee->extras.count;
    IrValues adjoints =
        request.group ? call_within_group(sweep, step, incoming) : call_backward(sweep, step, incoming);
    for (size_t i = 0; i < varied.count; i++)
        adjoint_add(sweep, varied.items[i], adjoints.items[i]);
    adjoint_move_back(sweep, move);
}

const Outline *outline_map(Sweep *sweep, const IrOp *op)
{
    Differentiator *pass = sweep->pass;
    Outline *outline = map_get_pointer(&pass->outlines, op);
    if (outline)
        return outline;
    outline = ARENA_NEW(pass->arena, Outline);
    map_put_pointer(pass->arena, &pass->outlines, op, outline);
    outline->captures = ir_captures(pass->arena, op);

    const IrRegion *body = op->regions[0];
    IrValues inputs = ir_values_from(body->parameters, 0);
    ir_values_extend(pass->arena, &inputs, outline->captures);
    outline->function =
        ir_function_create(pass->module, arena_format(pass->arena, "%s.row", sweep->source->name), op->span,
                           ir_types_of(pass->arena, inputs), ir_types_of(pass->arena, body->yields));
    IrBuilder builder = ir_function_begin(pass->module, outline->function);
    IrValues parameters = outline->function->body->parameters;
    IrRewriter rewriter = ir_rewriter(&builder, sweep->source->value_count);
    ir_bind(&rewriter, outline->captures, ir_values_from(parameters, body->parameters.count));
    ir_function_end(&builder,
                    ir_copy_region(&rewriter, body, ir_values_part(parameters, 0, body->parameters.count)));
    return outline;
}

/* The mirror of one map. Its arguments are (count, tensors…, captures…), in step with the outline's
 * parameters. */
typedef struct Mirror {
    Sweep *sweep;
    Step *step;
    IrValues arguments;
    size_t first_capture;
    IrValue *count;
    IrValues stacked; /* the upstreams, then the residuals that differ from row to row */
} Mirror;

static bool can_stack(IrTypes types)
{
    for (size_t i = 0; i < types.count; i++) {
        const IrType *type = types.items[i];
        if (!ir_type_is_numeric(type) || ir_type_count(type) == IR_DYNAMIC || type->rank == IR_MAX_RANK)
            return false;
    }
    return true;
}

static const IrType *stacked_type(IrModule *module, const IrValue *count, const IrType *row)
{
    int64_t dims[IR_MAX_RANK] = {ir_is_constant(count) ? count->integer : IR_DYNAMIC};
    for (int axis = 0; axis < row->rank; axis++)
        dims[axis + 1] = row->dims[axis];
    return ir_type_tensor(module, row->element, row->rank + 1, dims);
}

/* The rows' extras are stacked if they can be; a row that has tapes runs again, while they are in cache. */
static void derive_rows(Mirror *mirror, Request request)
{
    Sweep *sweep = mirror->sweep;
    Step *step = mirror->step;
    request.rerun = survey_may_recurse(sweep->pass, request.function);
    step->callee = derivative_of(sweep->pass, request);
    if (step->callee->has_tapes || !can_stack(step->callee->extras)) {
        request.rerun = true;
        step->callee = derivative_of(sweep->pass, request);
    }
    Differentiator *pass = sweep->pass;
    if (request.rerun && !rerun_is_safe(pass, request.function))
        differentiator_refuse(pass, span_is_user(step->op->span) ? step->op->span : pass->gradient_span,
                              MESSAGE(MESSAGE_ROW_NOT_REPEATABLE), MESSAGE(MESSAGE_LOOP_INSTEAD));
    for (size_t i = 0; i < step->callee->extras.count; i++) {
        const IrType *type =
            stacked_type(sweep->pass->module, mirror->arguments.items[0], step->callee->extras.items[i]);
        VECTOR_PUSH(sweep->arena, &step->extras, virtual_value(sweep, sweep->frame, type));
    }
}

static bool is_stacked(const Mirror *mirror, Residual residual)
{
    return residual.kind != RESIDUAL_PARAMETER ||
           (residual.index > 0 && residual.index < mirror->first_capture);
}

/* Calls the backward function for one row. `rows` has a row of each stacked value. */
static IrValues reverse_row(Mirror *mirror, IrValue *index, IrValues rows, IrValues accumulators)
{
    Sweep *sweep = mirror->sweep;
    const Derivative *callee = mirror->step->callee;
    size_t next = flagged(sweep, mirror->step->op->results, callee->request.seeded).count;
    IrValues incoming = ir_values_part(rows, 0, next);
    ir_values_extend(sweep->arena, &incoming, accumulators);
    for (size_t i = 0; i < callee->residuals.count; i++) {
        Residual residual = callee->residuals.items[i];
        if (is_stacked(mirror, residual))
            VECTOR_PUSH(sweep->arena, &incoming, rows.items[next++]);
        else
            VECTOR_PUSH(sweep->arena, &incoming,
                        residual.index ? primal(sweep, mirror->arguments.items[residual.index]) : index);
    }
    return ir_call(&sweep->builder, callee->backward, incoming);
}

static void mirror_in_parallel(Mirror *mirror, IrValues tensors, IrValues captures)
{
    Sweep *sweep = mirror->sweep;
    IrBuilder *builder = &sweep->builder;
    IrRegion *body = ir_map_begin(builder, mirror->stacked);
    ir_region_end(builder, reverse_row(mirror, body->parameters.items[0], ir_values_from(body->parameters, 1),
                                       IR_NO_VALUES));
    IrValues adjoints = ir_map(builder, mirror->count, mirror->stacked, body);
    /* A map over no rows cannot know their sizes, hence the reshape. */
    for (size_t i = 0; i < tensors.count; i++)
        adjoint_add(sweep, tensors.items[i],
                    ir_reshape(builder, adjoints.items[i], primal_shape(sweep, tensors.items[i])));
    for (size_t i = 0; i < captures.count; i++)
        adjoint_add(sweep, captures.items[i],
                    ir_reduce(builder, IR_SUM, adjoints.items[tensors.count + i], 1));
}

static void mirror_in_sequence(Mirror *mirror, IrValues tensors, IrValues captures)
{
    Sweep *sweep = mirror->sweep;
    IrBuilder *builder = &sweep->builder;
    const AdjointMove *move = adjoint_move_to_views(sweep, captures);
    IrValues initial = {0}, rows = {0}, yields = {0};
    for (size_t i = 0; i < tensors.count; i++)
        VECTOR_PUSH(sweep->arena, &initial, adjoint_zero(sweep, tensors.items[i]));
    for (size_t i = 0; i < captures.count; i++)
        VECTOR_PUSH(sweep->arena, &initial, adjoint_or_zero(sweep, captures.items[i]));

    IrRegion *body = ir_loop_begin(builder, initial);
    IrValue *index = body->parameters.items[0];
    IrValues carried = ir_values_from(body->parameters, 1);
    for (size_t i = 0; i < mirror->stacked.count; i++)
        VECTOR_PUSH(sweep->arena, &rows, ir_row(builder, mirror->stacked.items[i], index));
    IrValues adjoints = reverse_row(mirror, index, rows, ir_values_from(carried, tensors.count));
    VECTOR_PUSH(sweep->arena, &yields, ir_bool(builder, true));
    for (size_t i = 0; i < tensors.count; i++)
        VECTOR_PUSH(sweep->arena, &yields,
                    ir_update_row(builder, IR_UPDATE, carried.items[i], index, adjoints.items[i]));
    ir_values_extend(sweep->arena, &yields, ir_values_from(adjoints, tensors.count));
    ir_region_end(builder, yields);

    IrValues totals = ir_loop(builder, mirror->count, initial, body);
    for (size_t i = 0; i < captures.count; i++)
        adjoint_set(sweep, captures.items[i], totals.items[tensors.count + i]);
    adjoint_move_back(sweep, move);
    for (size_t i = 0; i < tensors.count; i++)
        adjoint_add(sweep, tensors.items[i], totals.items[i]);
}

void reverse_map(Sweep *sweep, const IrOp *op)
{
    const Outline *outline = outline_map(sweep, op);
    Mirror mirror = {.sweep = sweep,
                     .step = step_of(sweep, op),
                     .arguments = ir_values_from(op->operands, 0),
                     .first_capture = op->operands.count,
                     .count = primal(sweep, op->operands.items[0])};
    ir_values_extend(sweep->arena, &mirror.arguments, outline->captures);
    Request request = request_for(sweep, outline->function, mirror.arguments, op->results);
    IrValues tensors = flagged(sweep, op->operands, request.varied);
    IrValues captures = flagged(sweep, outline->captures, request.varied + mirror.first_capture);

    bool in_parallel = true;
    for (size_t i = 0; i < captures.count; i++)
        in_parallel &=
            is_cheap_to_copy(captures.items[i]->type) && captures.items[i]->type->rank < IR_MAX_RANK;
    bool *accumulated = ARENA_ARRAY(sweep->arena, bool, mirror.arguments.count);
    for (size_t i = mirror.first_capture; i < mirror.arguments.count; i++)
        accumulated[i] = request.varied[i] && !in_parallel;
    request.accumulated = accumulated;
    derive_rows(&mirror, request);

    for (size_t i = 0; i < op->results.count; i++)
        if (request.seeded[i])
            VECTOR_PUSH(sweep->arena, &mirror.stacked, adjoint_of(sweep, op->results.items[i]));
    const Derivative *callee = mirror.step->callee;
    for (size_t i = 0; i < callee->residuals.count; i++)
        if (is_stacked(&mirror, callee->residuals.items[i]))
            VECTOR_PUSH(
                sweep->arena, &mirror.stacked,
                primal(sweep, residual_source(mirror.step, mirror.arguments, callee->residuals.items[i])));
    if (in_parallel)
        mirror_in_parallel(&mirror, tensors, captures);
    else
        mirror_in_sequence(&mirror, tensors, captures);
}
