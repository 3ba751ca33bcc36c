/* rules_control.c: the derivatives of `if` and `loop`.
 *
 * The adjoints of the values that a region captures are threaded through its mirror, so that the
 * region adds to them in place. A loop's mirror runs the same iterations, last first. */
#include "passes/differentiate/sweep.h"

static IrValues active_captures(Sweep *sweep, const IrOp *op)
{
    IrValues captures = ir_captures(sweep->arena, op), active = {0};
    for (size_t i = 0; i < captures.count; i++)
        if (is_active(sweep, captures.items[i]))
            VECTOR_PUSH(sweep->arena, &active, captures.items[i]);
    return active;
}

static IrValues adjoints_of(Sweep *sweep, IrValues values)
{
    IrValues adjoints = {0};
    for (size_t i = 0; i < values.count; i++)
        VECTOR_PUSH(sweep->arena, &adjoints, adjoint_of(sweep, values.items[i]));
    return adjoints;
}

static void set_adjoints(Sweep *sweep, IrValues values, IrValues adjoints)
{
    for (size_t i = 0; i < values.count; i++)
        adjoint_set(sweep, values.items[i], adjoints.items[i]);
}

/* Makes the builder's present region the mirror of one of the op's. */
static Frame *enter_frame(Sweep *sweep, const IrOp *op, size_t region)
{
    Frame *frame = ARENA_NEW(sweep->arena, Frame);
    frame->parent = sweep->frame;
    frame->iteration = op->code == IR_LOOP ? frame : frame->parent->iteration;
    frame->step = step_of(sweep, op);
    frame->source = op->regions[region];
    frame->backward = sweep->builder.region;
    map_put_pointer(sweep->arena, &sweep->frames, frame->source, frame);
    return sweep->frame = frame->step->frames[region] = frame;
}

/* Builds the mirror of one arm, which so far yields only what it has rewound. Gives the captures'
 * adjoints at its end, and leaves them as they were before it. */
static IrValues reverse_arm(Sweep *sweep, const IrOp *op, size_t arm, IrValues captures)
{
    IrValues before = adjoints_of(sweep, captures), restored = {0};
    ir_region_begin(&sweep->builder);
    const Frame *frame = enter_frame(sweep, op, arm);
    const Step *step = frame->step;
    IrValue *const *yields = frame->source->yields.items;
    for (size_t i = 0; i < op->results.count; i++)
        adjoint_add(sweep, yields[i], adjoint_of(sweep, op->results.items[i]));
    for (size_t i = 0; i < step->rewinds.count; i++) {
        size_t result = step->rewinds.items[i].result;
        facts_of(sweep, yields[result])->restored = facts_of(sweep, op->results.items[result])->restored;
    }
    reverse_region(sweep, frame->source);
    for (size_t i = 0; i < step->rewinds.count; i++) {
        Facts *origin = facts_of(sweep, step->rewinds.items[i].origin);
        VECTOR_PUSH(sweep->arena, &restored, origin->restored);
        origin->restored = NULL;
    }
    ir_region_end(&sweep->builder, restored);
    sweep->frame = frame->parent;
    IrValues after = adjoints_of(sweep, captures);
    set_adjoints(sweep, captures, before);
    return after;
}

void reverse_if(Sweep *sweep, const IrOp *op)
{
    IrBuilder *builder = &sweep->builder;
    const Step *step = step_of(sweep, op);
    IrValues captures = active_captures(sweep, op), after[2], changed = {0};
    const AdjointMove *move = adjoint_move_to_views(sweep, captures);
    for (size_t arm = 0; arm < 2; arm++)
        after[arm] = reverse_arm(sweep, op, arm, captures);

    IrRegion *outside = builder->region, *arms[] = {step->frames[0]->backward, step->frames[1]->backward};
    for (size_t i = 0; i < captures.count; i++) {
        const IrValue *before = adjoint_of(sweep, captures.items[i]);
        if (after[0].items[i] == before && after[1].items[i] == before)
            continue;
        VECTOR_PUSH(sweep->arena, &changed, captures.items[i]);
        for (size_t arm = 0; arm < 2; arm++) {
            IrValue *adjoint = after[arm].items[i];
            builder->region = arms[arm];
            VECTOR_PUSH(sweep->arena, &arms[arm]->yields,
                        adjoint ? adjoint : adjoint_zero(sweep, captures.items[i]));
        }
    }
    builder->region = outside;
    builder->span = op->span;
    IrValues results = ir_if(builder, primal(sweep, op->operands.items[0]), arms[0], arms[1]);
    for (size_t i = 0; i < step->rewinds.count; i++)
        facts_of(sweep, step->rewinds.items[i].origin)->restored = results.items[i];
    set_adjoints(sweep, changed, ir_values_from(results, step->rewinds.count));
    adjoint_move_back(sweep, move);
}

static IrValue *trip_count(Sweep *sweep, const IrOp *op)
{
    if (ir_is_number(op->regions[0]->yields.items[0], 1))
        return primal(sweep, op->operands.items[0]);
    Step *step = step_of(sweep, op);
    step->trips = virtual_value(sweep, sweep->frame, ir_type_scalar(sweep->pass->module, IR_I64));
    return primal(sweep, step->trips);
}

void reverse_loop(Sweep *sweep, const IrOp *op)
{
    IrBuilder *builder = &sweep->builder;
    const IrRegion *source = op->regions[0];
    IrValues parameters = ir_values_from(source->parameters, 1), captures = active_captures(sweep, op);
    const AdjointMove *move = adjoint_move_to_views(sweep, captures);
    IrValue *trips = trip_count(sweep, op);
    IrValue *last_iteration = ir_subtract(builder, trips, ir_index(builder, 1));

    /* The mirror carries the adjoints of the captures and of the active carried values, then what it rewinds.
     */
    IrValues initial = {0};
    VECTOR(size_t) carried = {0};
    for (size_t i = 0; i < captures.count; i++) {
        IrValue *capture = captures.items[i];
        VECTOR_PUSH(sweep->arena, &initial, adjoint_cast(sweep, adjoint_or_zero(sweep, capture), capture));
    }
    for (size_t i = 0; i < parameters.count; i++) {
        if (!is_active(sweep, parameters.items[i]))
            continue;
        VECTOR_PUSH(sweep->arena, &carried, i);
        VECTOR_PUSH(sweep->arena, &initial, adjoint_or_zero(sweep, op->results.items[i]));
    }

    const Step *step = step_of(sweep, op);
    size_t first_rewound = initial.count, rewound_from_outside = step->rewinds.count;
    rewind_plan(sweep, op);
    for (size_t i = 0; i < step->rewinds.count; i++) {
        IrValue *last = op->results.items[step->rewinds.items[i].result];
        IrValue *restored = rewind_restored(sweep, last);
        VECTOR_PUSH(sweep->arena, &initial,
                    ir_cast(builder, restored ? restored : primal(sweep, last), last->type));
    }

    IrRegion *mirror = ir_loop_begin(builder, initial);
    Frame *frame = enter_frame(sweep, op, 0);
    for (size_t i = 0; i < step->rewinds.count; i++)
        facts_of(sweep, source->yields.items[1 + step->rewinds.items[i].result])->restored =
            mirror->parameters.items[1 + first_rewound + i];
    facts_of(sweep, source->parameters.items[0])->primal =
        ir_subtract(builder, last_iteration, mirror->parameters.items[0]);
    set_adjoints(sweep, captures, ir_values_from(mirror->parameters, 1));
    size_t first_read = initial.count;
    invariant_reads_begin(sweep, frame, &initial);
    for (size_t i = 0; i < carried.count; i++)
        adjoint_add(sweep, source->yields.items[1 + carried.items[i]],
                    mirror->parameters.items[1 + captures.count + i]);
    reverse_region(sweep, source);

    IrValues yields = {0};
    VECTOR_PUSH(sweep->arena, &yields, ir_bool(builder, true));
    ir_values_extend(sweep->arena, &yields, adjoints_of(sweep, captures));
    for (size_t i = 0; i < carried.count; i++)
        VECTOR_PUSH(sweep->arena, &yields, adjoint_or_zero(sweep, parameters.items[carried.items[i]]));
    for (size_t i = 0; i < step->rewinds.count; i++)
        VECTOR_PUSH(sweep->arena, &yields,
                    facts_of(sweep, parameters.items[step->rewinds.items[i].result])->restored);
    invariant_reads_yield(sweep, frame, &yields);
    if (step->links) {
        VECTOR_PUSH(sweep->arena, &initial, primal(sweep, step->links->last));
        VECTOR_PUSH(sweep->arena, &yields, primal(sweep, step->links->previous));
    }
    ir_region_end(builder, yields);
    sweep->frame = frame->parent;

    builder->span = op->span;
    IrValues adjoints = ir_loop(builder, trips, initial, mirror);
    for (size_t i = 0; i < rewound_from_outside; i++)
        facts_of(sweep, step->rewinds.items[i].origin)->restored = adjoints.items[first_rewound + i];
    set_adjoints(sweep, captures, adjoints);
    invariant_reads_end(sweep, frame, trips, ir_values_from(adjoints, first_read));
    adjoint_move_back(sweep, move);
    for (size_t i = 0; i < carried.count; i++)
        adjoint_add(sweep, op->operands.items[1 + carried.items[i]], adjoints.items[captures.count + i]);
}
