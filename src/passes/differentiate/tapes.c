/* tapes.c: where a loop or a recursive function keeps a value for each of its iterations.
 *
 * If the number of iterations is known before the outermost loop starts, and the value is a number or a small
 * tensor, the tape is a tensor. It is allocated once, and an iteration writes its own element, so the loop
 * calls nothing and may still be unrolled or run in vectors:
 *
 *     %t: f64[?, 3] = allocate %n, 3
 *     loop %n, %t (%i, …) { loop 3, … (%j, %u) { … yield true, insert %u, %value, %i, %j } }
 *
 * Any other tape is a list that grows, and holds a large tensor without copying it. Either way a nested loop
 * has one tape for all its runs, and so has a loop of a recursive function for all the calls. */
#include "ir/export.h"
#include "passes/differentiate/sweep.h"

enum {
    MOST_TAPE_AXES = 6, /* leaves an axis for directions, and one for a tape of the tape */
    /* A tape has room for iterations that may never run, if it is this short. */
    MOST_UNUSED_ITERATIONS = 4096,
    MOST_FIXED_ITERATIONS = 1 << 30,
    DEEPEST_BOUND = 8,
};

static const IrType *index_type(Sweep *sweep)
{
    return ir_type_scalar(sweep->pass->module, IR_I64);
}

static IrValue *bound_of(const Frame *loop)
{
    return loop->step->op->operands.items[0];
}

/* Tensors. */

static bool needs_no_check(const IrOp *op)
{
    if (op->code == IR_DIM || op->code == IR_LIST_LENGTH)
        return true;
    if (!ir_op_has(op, IR_TRAIT_ELEMENTWISE) || ir_element_is_float(op->operands.items[0]->type->element))
        return false;
    if (op->code == IR_DIVIDE || op->code == IR_REMAINDER)
        return ir_is_constant(op->operands.items[1]) && op->operands.items[1]->integer > 0;
    return op->code != IR_SHIFT_LEFT && op->code != IR_SHIFT_RIGHT;
}

/* Can the value be computed before the loop `outermost` starts, whatever the checks inside that would say? */
static bool is_known_before(const Frame *outermost, const IrValue *value, int depth)
{
    if (ir_is_constant(value) || !ir_region_within(value->region, outermost->source))
        return true;
    const IrOp *op = value->op;
    if (!op || depth == DEEPEST_BOUND || value->type->rank)
        return false;
    bool is_harmless = needs_no_check(op);
    for (size_t i = 0; is_harmless && i < op->operands.count; i++)
        is_harmless = is_known_before(outermost, op->operands.items[i], depth + 1);
    return is_harmless;
}

/* Adjacent loops with constant bounds share an axis. */
static bool starts_axis(const Nest *nest, size_t loop)
{
    return !loop || !ir_is_constant(bound_of(nest->loops.items[loop])) ||
           !ir_is_constant(bound_of(nest->loops.items[loop - 1]));
}

static bool measure_nest(const Sweep *sweep, Nest *nest)
{
    const Frame *outermost = nest->loops.items[0];
    bool is_fixed = true, may_skip_iterations = false;
    double fixed_iterations = 1;
    for (size_t i = 0; i < nest->loops.count; i++) {
        const Frame *loop = nest->loops.items[i];
        const IrValue *bound = bound_of(loop);
        may_skip_iterations |=
            !ir_is_number(loop->source->yields.items[0], 1) || (i && loop->parent != loop->parent->iteration);
        is_fixed &= ir_is_constant(bound);
        fixed_iterations *= ir_is_constant(bound) ? (double)bound->integer : 1;
        /* An export may need the checks inside the outer loop to bound the inner one. */
        bool may_move =
            !i || (sweep->pass->module->target.has_runtime && is_known_before(outermost, bound, 0));
        if (fixed_iterations < 1 || fixed_iterations > MOST_FIXED_ITERATIONS ||
            !(ir_is_constant(bound) || may_move))
            return false;
        if (starts_axis(nest, i)) {
            if (nest->rank == MOST_TAPE_AXES)
                return false;
            nest->dims[nest->rank++] = ir_is_constant(bound) ? bound->integer : IR_DYNAMIC;
        } else {
            nest->dims[nest->rank - 1] *= bound->integer;
        }
    }
    /* A tape that left an `if` as a result would be copied in an export. */
    nest->home = nest->loops.items[0];
    while (is_fixed && nest->home->parent != sweep->root)
        nest->home = nest->home->parent;
    if (nest->home->parent != sweep->root && !sweep->pass->module->target.has_runtime)
        return false;
    return !may_skip_iterations || (is_fixed && fixed_iterations <= MOST_UNUSED_ITERATIONS);
}

/* The loops around and at `loop`, or NULL if the count of its iterations is not known before they start. */
static const Nest *nest_of(Sweep *sweep, Frame *loop)
{
    if (!loop->nest) {
        Nest *nest = loop->nest = ARENA_NEW(sweep->arena, Nest);
        for (Frame *around = loop; around != sweep->root; around = around->parent->iteration)
            VECTOR_PUSH(sweep->arena, &nest->loops, NULL);
        Frame *around = loop;
        for (size_t i = nest->loops.count; i--; around = around->parent->iteration)
            nest->loops.items[i] = around;
        nest->is_sized = measure_nest(sweep, nest);
    }
    return loop->nest->is_sized ? loop->nest : NULL;
}

static IrValue *computed_before(IrRewriter *rewriter, const Frame *outermost, IrValue *value)
{
    if (ir_is_constant(value) || !ir_region_within(value->region, outermost->source))
        return ir_mapped(rewriter, value);
    IrValues operands = {0};
    for (size_t i = 0; i < value->op->operands.count; i++)
        VECTOR_PUSH(rewriter->builder->arena, &operands,
                    computed_before(rewriter, outermost, value->op->operands.items[i]));
    return ir_rebuild(rewriter->builder, value->op, operands).items[0];
}

IrValue *tape_allocate(IrRewriter *rewriter, const Nest *nest, const IrType *type)
{
    IrBuilder *builder = rewriter->builder;
    IrShape shape = {.rank = type->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = ir_index(builder, type->dims[axis]);
    for (size_t i = 0, axis = 0; i < nest->loops.count; axis += starts_axis(nest, i), i++) {
        IrValue *bound = bound_of(nest->loops.items[i]);
        if (!ir_is_constant(bound))
            shape.sizes[axis] =
                ir_binary(builder, IR_MAXIMUM, computed_before(rewriter, nest->loops.items[0], bound),
                          ir_index(builder, 0));
    }
    return ir_cast(builder, ir_allocate(builder, type->element, shape), type);
}

/* The part of a tape that belongs to the present iteration. */
static IrSlice iteration_slice(IrBuilder *builder, const Nest *nest, const IrType *tape, Primals indices)
{
    IrSlice slice = {0};
    for (int axis = 0; axis < tape->rank; axis++) {
        slice.starts[axis] = ir_index(builder, 0);
        slice.steps[axis] = ir_index(builder, 1);
        slice.sizes[axis] = ir_index(builder, axis < nest->rank ? 1 : tape->dims[axis]);
    }
    int axis = -1;
    for (size_t i = 0; i < nest->loops.count; i++) {
        const Frame *loop = nest->loops.items[i];
        IrValue *index = indices.fetch(indices.context, loop->source->parameters.items[0]);
        if (starts_axis(nest, i))
            slice.starts[++axis] = index;
        else
            slice.starts[axis] =
                ir_add(builder, ir_multiply(builder, slice.starts[axis], bound_of(loop)), index);
    }
    return slice;
}

static IrValue *fetch_mapped(void *rewriter, IrValue *value)
{
    return ir_mapped(rewriter, value);
}

IrValue *tape_write(IrRewriter *rewriter, const Nest *nest, IrValue *tape, IrValue *value)
{
    IrBuilder *builder = rewriter->builder;
    IrSlice slice = iteration_slice(builder, nest, tape->type, (Primals){fetch_mapped, rewriter});
    if (!value->type->rank)
        return ir_insert(builder, tape, value, (IrValues){slice.starts, (size_t)nest->rank, 0});
    return ir_update(builder, IR_UPDATE, tape, value, &slice);
}

static IrValue *save_in_tensor(Sweep *sweep, Frame *loop, IrValue *value)
{
    const Nest *nest = loop->nest;
    const IrType *item = value->type;
    int64_t dims[IR_MAX_RANK];
    for (int axis = 0; axis < nest->rank + item->rank; axis++)
        dims[axis] = axis < nest->rank ? nest->dims[axis] : item->dims[axis - nest->rank];
    IrValue *tape =
        virtual_value(sweep, nest->home->parent,
                      ir_type_tensor(sweep->pass->module, item->element, nest->rank + item->rank, dims));
    VECTOR_PUSH(sweep->arena, &loop->saved, (Saved){.value = value, .holder = tape});
    VECTOR_PUSH(sweep->arena, &nest->home->step->allocations, (Allocation){tape, nest});
    for (Frame *around = loop; around != nest->home->parent; around = around->parent)
        VECTOR_PUSH(sweep->arena, &around->step->tapes, tape);

    IrBuilder *builder = &sweep->builder;
    IrSlice slice = iteration_slice(builder, nest, tape->type, primals_of(sweep));
    if (!item->rank)
        return ir_extract(builder, primal(sweep, tape), (IrValues){slice.starts, (size_t)nest->rank, 0});
    return ir_reshape(builder, ir_slice(builder, primal(sweep, tape), &slice), primal_shape(sweep, value));
}

/* Lists. */

const Saved *tape_first_list(const Frame *loop)
{
    for (size_t i = 0; i < loop->saved.count; i++)
        if (!loop->saved.items[i].holder || loop->saved.items[i].holder->type->kind == IR_TYPE_LIST)
            return &loop->saved.items[i];
    return NULL;
}

/* Gives the new tape, in the backward function. */
static IrValue *add_group_tape(Sweep *sweep, Frame *frame, IrValue *value)
{
    Group *group = sweep->derivative->group;
    const IrType *tape = ir_type_list(sweep->pass->module, value->type);
    VECTOR_PUSH(sweep->arena, &frame->saved, (Saved){.value = value, .group_tape = group->tapes.count});
    VECTOR_PUSH(sweep->arena, &group->tapes, tape);
    for (size_t i = 0; i < group->members.count; i++) {
        Sweep *member = group->members.items[i];
        VECTOR_PUSH(sweep->arena, &member->group_tapes, backward_parameter(member, tape));
    }
    tape_thread_group(frame);
    return VECTOR_LAST(&sweep->group_tapes);
}

void tape_thread_group(const Frame *frame)
{
    for (; frame->step; frame = frame->parent)
        frame->step->uses_group = true;
}

static bool holds_recursive_call(Sweep *sweep, const Frame *loop)
{
    Ops ops = {0};
    survey_list_ops(sweep->arena, loop->source, &ops);
    for (size_t i = 0; i < ops.count; i++) {
        const IrFunction *callee = ops.items[i]->attributes.callee;
        if (callee && !callee->rule && survey_leads_back(sweep->pass, callee, sweep->source))
            return true;
    }
    return false;
}

/* The iterations of inner calls come between those of such a loop, so each iteration keeps the position of
 * the one before, and the mirror carries a position. */
static IrValue *linked_position(Sweep *sweep, Frame *loop)
{
    Links *links = loop->step->links = ARENA_NEW(sweep->arena, Links);
    links->previous = virtual_value(sweep, loop, index_type(sweep));
    links->last = virtual_value(sweep, loop->parent, index_type(sweep));
    loop->position = ir_region_parameter(&sweep->builder, loop->backward, index_type(sweep));
    return loop->position;
}

/* A loop inside another counts its iterations by the length of a list of its own. */
static bool can_count_iterations(const Sweep *sweep, const Frame *loop)
{
    return tape_first_list(loop) || loop->parent->iteration == sweep->root;
}

/* Where the present iteration of a loop lies in its lists. */
static IrValue *iteration_position(Sweep *sweep, Frame *loop)
{
    if (loop->position)
        return loop->position;
    bool is_shared = sweep->derivative->group;
    if (is_shared && holds_recursive_call(sweep, loop))
        return linked_position(sweep, loop);
    IrBuilder *builder = &sweep->builder;
    IrRegion *resumed = builder->region;
    Step *step = loop->step;
    IrValue *first;
    if (!is_shared && loop->parent->iteration == sweep->root) {
        first = ir_index(builder, 0);
    } else if (!is_shared && loop->parent->iteration == loop->parent && !step->trips &&
               ir_is_constant(bound_of(loop)) && can_count_iterations(sweep, loop->parent)) {
        first = iteration_position(sweep, loop->parent);
        builder->region = loop->parent->backward;
        first = ir_multiply(builder, first, bound_of(loop));
    } else {
        step->first_iteration = virtual_value(sweep, loop->parent, index_type(sweep));
        first = primal(sweep, step->first_iteration);
    }
    builder->region = loop->backward;
    loop->position = ir_add(builder, first, primal(sweep, loop->source->parameters.items[0]));
    builder->region = resumed;
    return loop->position;
}

static IrValue *save_in_list(Sweep *sweep, Frame *loop, IrValue *value)
{
    IrValue *tape = virtual_value(sweep, sweep->root, ir_type_list(sweep->pass->module, value->type));
    VECTOR_PUSH(sweep->arena, &loop->saved, (Saved){.value = value, .holder = tape});
    VECTOR_PUSH(sweep->arena, &sweep->tapes, tape);
    for (Frame *around = loop; around->step; around = around->parent)
        VECTOR_PUSH(sweep->arena, &around->step->tapes, tape);
    IrValue *position = iteration_position(sweep, loop);
    return ir_list_get(&sweep->builder, primal(sweep, tape), position);
}

/* A device's tensors are not in the memory of the code that runs the loop. An export bounds its workspace by
 * the ranges of integers that may be sizes, and follows those through lists alone. */
static bool suits_a_tensor(const IrTarget *target, const IrType *type)
{
    return !ir_type_is_counted(type) && !target->is_device && (target->has_runtime || !ir_may_be_size(type));
}

IrValue *tape_save(Sweep *sweep, Frame *frame, IrValue *value)
{
    sweep->derivative->has_tapes = true;
    if (sweep->derivative->group) {
        IrValue *tape = add_group_tape(sweep, frame, value);
        return ir_list_get(&sweep->builder, tape,
                           frame == sweep->root ? sweep->activation : iteration_position(sweep, frame));
    }
    const Nest *nest =
        suits_a_tensor(&sweep->pass->module->target, value->type) ? nest_of(sweep, frame) : NULL;
    return nest && nest->rank + value->type->rank <= MOST_TAPE_AXES ? save_in_tensor(sweep, frame, value)
                                                                    : save_in_list(sweep, frame, value);
}
