/* rules_control.c: the derivatives of `if` and `loop`.
 *
 * The adjoints of the values that a region captures are threaded through its mirror, so that the
 * region adds to them in place. A loop's mirror runs the same turns, last first. */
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
    frame->turn = op->code == IR_LOOP ? frame : frame->parent->turn;
    frame->step = step_of(sweep, op);
    frame->source = op->regions[region];
    frame->backward = sweep->builder.region;
    map_put_pointer(sweep->arena, &sweep->frames, frame->source, frame);
    return sweep->frame = frame->step->frames[region] = frame;
}

void reverse_if(Sweep *sweep, const IrOp *op)
{
    IrBuilder *builder = &sweep->builder;
    IrValues captures = active_captures(sweep, op);
    const Loan *loan = adjoint_borrow(sweep, captures);
    IrValues before = adjoints_of(sweep, captures), after[2];
    IrRegion *arms[2];
    for (size_t arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        const Frame *frame = enter_frame(sweep, op, arm);
        for (size_t i = 0; i < op->results.count; i++)
            adjoint_add(sweep, frame->source->yields.items[i], adjoint_of(sweep, op->results.items[i]));
        reverse_region(sweep, frame->source);
        after[arm] = adjoints_of(sweep, captures);
        set_adjoints(sweep, captures, before);
        ir_region_end(builder, IR_NO_VALUES);
        sweep->frame = frame->parent;
    }

    IrValues changed = {0};
    for (size_t arm = 0; arm < 2; arm++) {
        IrValues yields = {0};
        changed.count = 0;
        builder->region = arms[arm];
        for (size_t i = 0; i < captures.count; i++) {
            if (after[0].items[i] == before.items[i] && after[1].items[i] == before.items[i])
                continue;
            IrValue *adjoint = after[arm].items[i];
            VECTOR_PUSH(sweep->arena, &yields, adjoint ? adjoint : adjoint_zero(sweep, captures.items[i]));
            VECTOR_PUSH(sweep->arena, &changed, captures.items[i]);
        }
        ir_region_end(builder, yields);
    }
    builder->span = op->span;
    set_adjoints(sweep, changed, ir_if(builder, primal(sweep, op->operands.items[0]), arms[0], arms[1]));
    adjoint_repay(sweep, loan);
}

static bool writes_a_part(const IrOp *op)
{
    return op && (op->code == IR_INSERT || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD);
}

/* Marks the versions of each large carried tensor that a turn only writes parts of. If the backward
 * loop needs one whole, it starts from the last and undoes the writes, and so tapes only the parts. */
static void mark_undoable(Sweep *sweep, const IrRegion *body)
{
    for (size_t i = 1; i < body->parameters.count; i++) {
        IrValue *last = body->yields.items[i], *first = last;
        while (first->region == body && writes_a_part(first->op))
            first = first->op->operands.items[0];
        if (first != body->parameters.items[i] || first == last || type_is_small(first->type))
            continue;
        facts_of(sweep, last)->last_version_of = i;
        for (IrValue *version = last; version != first; version = version->op->operands.items[0])
            facts_of(sweep, version->op->operands.items[0])->next_write = version->op;
    }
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
    const Loan *loan = adjoint_borrow(sweep, captures);
    IrValue *trips = trip_count(sweep, op);
    IrValue *last_turn = ir_subtract(builder, trips, ir_index(builder, 1));

    /* The mirror carries the adjoints of the captures, then those of the active carried values. */
    IrValues initial = {0};
    VECTOR(size_t) carried = {0};
    for (size_t i = 0; i < captures.count; i++) {
        IrValue *capture = captures.items[i];
        VECTOR_PUSH(sweep->arena, &initial, ir_cast(builder, adjoint_or_zero(sweep, capture), capture->type));
    }
    for (size_t i = 0; i < parameters.count; i++) {
        if (!is_active(sweep, parameters.items[i]))
            continue;
        VECTOR_PUSH(sweep->arena, &carried, i);
        VECTOR_PUSH(sweep->arena, &initial, adjoint_or_zero(sweep, op->results.items[i]));
    }

    IrRegion *mirror = ir_loop_begin(builder, initial);
    Frame *frame = enter_frame(sweep, op, 0);
    mark_undoable(sweep, source);
    facts_of(sweep, source->parameters.items[0])->primal =
        ir_subtract(builder, last_turn, mirror->parameters.items[0]);
    set_adjoints(sweep, captures, ir_values_from(mirror->parameters, 1));
    for (size_t i = 0; i < carried.count; i++)
        adjoint_add(sweep, source->yields.items[1 + carried.items[i]],
                    mirror->parameters.items[1 + captures.count + i]);
    reverse_region(sweep, source);

    IrValues yields = {0};
    VECTOR_PUSH(sweep->arena, &yields, ir_bool(builder, true));
    ir_values_extend(sweep->arena, &yields, adjoints_of(sweep, captures));
    for (size_t i = 0; i < carried.count; i++)
        VECTOR_PUSH(sweep->arena, &yields, adjoint_or_zero(sweep, parameters.items[carried.items[i]]));
    /* Undoing one tensor's writes may call for another's. */
    for (size_t i = 0; i < frame->rewound.count; i++) {
        size_t place = frame->rewound.items[i];
        VECTOR_PUSH(sweep->arena, &yields, primal(sweep, parameters.items[place]));
        VECTOR_PUSH(sweep->arena, &initial, primal(sweep, op->results.items[place]));
    }
    ir_region_end(builder, yields);
    sweep->frame = frame->parent;

    builder->span = op->span;
    IrValues adjoints = ir_loop(builder, trips, initial, mirror);
    set_adjoints(sweep, captures, adjoints);
    adjoint_repay(sweep, loan);
    for (size_t i = 0; i < carried.count; i++)
        adjoint_add(sweep, op->operands.items[1 + carried.items[i]], adjoints.items[captures.count + i]);
}
