/* primal.c: gives the backward function the values of the source, on demand.
 *
 * A value appears in the backward region that mirrors the one where it was defined, so what is
 * invariant in a loop is fetched outside it. It is recomputed, or else saved: as a residual of the
 * function, on a tape of its loop, or as a further result of its `if`, which is then saved in turn. */
#include "passes/differentiate/sweep.h"

/* How far a size is traced back through the ops that keep it. */
enum { SIZE_SEARCH_LIMIT = 64 };

Facts *facts_of(Sweep *sweep, const IrValue *value)
{
    Facts **facts = &sweep->facts.items[value->id];
    if (!*facts)
        *facts = ARENA_NEW(sweep->arena, Facts);
    return *facts;
}

Frame *frame_of(Sweep *sweep, const IrValue *value)
{
    Frame *frame = facts_of(sweep, value)->frame;
    return frame ? frame : map_get_pointer(&sweep->frames, value->region);
}

Step *step_of(Sweep *sweep, const IrOp *op)
{
    Step *step = map_get_pointer(&sweep->steps, op);
    if (!step) {
        step = ARENA_NEW(sweep->arena, Step);
        step->op = op;
        map_put_pointer(sweep->arena, &sweep->steps, op, step);
    }
    return step;
}

IrValue *virtual_value(Sweep *sweep, Frame *frame, const IrType *type)
{
    IrValue *value = ARENA_NEW(sweep->arena, IrValue);
    *value = (IrValue){.type = type, .region = (IrRegion *)frame->source, .id = (uint32_t)sweep->facts.count};
    VECTOR_PUSH(sweep->arena, &sweep->facts, NULL);
    facts_of(sweep, value)->frame = frame;
    return value;
}

bool is_cheap_to_copy(const IrType *type)
{
    return ir_type_is_numeric(type) && ir_type_count(type) != IR_DYNAMIC &&
           ir_type_count(type) <= SMALL_TENSOR;
}

static const IrType *index_type(Sweep *sweep)
{
    return ir_type_scalar(sweep->pass->module, IR_I64);
}

IrValue *backward_parameter(Sweep *sweep, const IrType *type)
{
    IrFunction *backward = sweep->derivative->backward;
    VECTOR_PUSH(sweep->arena, &backward->parameter_types, type);
    return ir_region_parameter(&sweep->builder, backward->body, type);
}

static Residual residual_for(Sweep *sweep, IrValue *value)
{
    const IrRegion *body = sweep->source->body;
    if (value->index < body->parameters.count && body->parameters.items[value->index] == value)
        return (Residual){RESIDUAL_PARAMETER, value->index};
    for (size_t i = 0; i < body->yields.count; i++)
        if (body->yields.items[i] == value)
            return (Residual){RESIDUAL_RESULT, i};
    VECTOR_PUSH(sweep->arena, &sweep->root->saved, (Saved){.value = value});
    VECTOR_PUSH(sweep->arena, &sweep->derivative->extras, value->type);
    return (Residual){RESIDUAL_EXTRA, sweep->derivative->extras.count - 1};
}

static IrValue *save(Sweep *sweep, Frame *frame, IrValue *value)
{
    if (frame == sweep->root && !sweep->derivative->group) {
        VECTOR_PUSH(sweep->arena, &sweep->derivative->residuals, residual_for(sweep, value));
        return backward_parameter(sweep, value->type);
    }
    if (frame->iteration != frame) {
        IrValue *result = virtual_value(sweep, frame->parent, value->type);
        VECTOR_PUSH(sweep->arena, &frame->saved, (Saved){.value = value, .holder = result});
        return primal(sweep, result);
    }
    return tape_save(sweep, frame, value);
}

IrValue *overwritten_by(Sweep *sweep, const IrOp *op)
{
    Step *step = step_of(sweep, op);
    if (!step->overwritten) {
        IrValue *written = op->operands.items[0];
        const IrType *type =
            written->type->kind == IR_TYPE_LIST ? written->type->item : op->operands.items[1]->type;
        step->overwritten = virtual_value(sweep, frame_of(sweep, op->results.items[0]), type);
    }
    return step->overwritten;
}

static IrValue *fetch(Sweep *sweep, Frame *frame, IrValue *value)
{
    const IrOp *op = value->op;
    if (op && op->code == IR_DIM)
        return primal_size(sweep, op->operands.items[0], (int)op->attributes.integer);
    if (policy_recomputes(sweep, value))
        return ir_rebuild(&sweep->builder, op, primals(sweep, op->operands)).items[0];
    return save(sweep, frame, value);
}

IrValue *primal(Sweep *sweep, IrValue *value)
{
    if (ir_is_constant(value))
        return value;
    Facts *facts = facts_of(sweep, value);
    if (!facts->primal && rewind_restored(sweep, value))
        return facts->restored;
    if (!facts->primal) {
        Frame *frame = frame_of(sweep, value);
        IrRegion *resumed = sweep->builder.region;
        sweep->builder.region = frame->backward;
        facts->primal = fetch(sweep, frame, value);
        sweep->builder.region = resumed;
    }
    return facts->primal;
}

IrValues primals(Sweep *sweep, IrValues values)
{
    IrValues fetched = {0};
    for (size_t i = 0; i < values.count; i++)
        VECTOR_PUSH(sweep->arena, &fetched, primal(sweep, values.items[i]));
    return fetched;
}

static IrValue *fetch_primal(void *sweep, IrValue *value)
{
    return primal(sweep, value);
}

Primals primals_of(Sweep *sweep)
{
    return (Primals){fetch_primal, sweep};
}

/* The operand that states the size of an axis of the result, if there is one. */
static IrValue *stated_size(const IrOp *op, int axis)
{
    size_t rank = (size_t)op->results.items[0]->type->rank;
    if (op->code == IR_BROADCAST || op->code == IR_RESHAPE || op->code == IR_SLICE)
        return op->operands.items[op->operands.count - rank + (size_t)axis];
    return op->code == IR_IOTA || op->code == IR_LIST_FILL ? op->operands.items[0] : NULL;
}

/* An operand with the same size, on the axis that `*axis` becomes, if there is one. */
static IrValue *same_size(const IrOp *op, int *axis)
{
    IrValue *const *operands = op->operands.items;
    const IrType *type = op->results.items[0]->type;
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE)) {
        size_t i = 0;
        while (operands[i]->type->rank == 0)
            i++;
        return operands[i];
    }
    if (op->code == IR_MATMUL)
        return operands[*axis == type->rank - 1];
    if (op->code == IR_PERMUTE) {
        *axis = op->attributes.axes[*axis];
        return operands[0];
    }
    bool keeps_shape =
        ir_op_has(op, IR_TRAIT_WRITES) && type->kind == IR_TYPE_TENSOR && op->code != IR_LIST_TAKE;
    return keeps_shape || op->code == IR_SCAN ? operands[0] : NULL;
}

IrValue *primal_size(Sweep *sweep, IrValue *value, int axis)
{
    bool is_list = value->type->kind == IR_TYPE_LIST;
    for (int tries = 0;; tries++) {
        if (!is_list && value->type->dims[axis] != IR_DYNAMIC)
            return ir_index(&sweep->builder, value->type->dims[axis]);
        if (!value->op || tries == SIZE_SEARCH_LIMIT)
            break;
        IrValue *stated = stated_size(value->op, axis);
        if (stated)
            return primal(sweep, stated);
        IrValue *same = same_size(value->op, &axis);
        if (!same)
            break;
        value = same;
    }
    Facts *facts = facts_of(sweep, value);
    if (!facts->sizes)
        facts->sizes = ARENA_ARRAY(sweep->arena, IrValue *, IR_MAX_RANK);
    if (!facts->sizes[axis])
        facts->sizes[axis] = virtual_value(sweep, frame_of(sweep, value), index_type(sweep));
    return primal(sweep, facts->sizes[axis]);
}

IrShape primal_shape(Sweep *sweep, IrValue *value)
{
    IrShape shape = {.rank = value->type->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = primal_size(sweep, value, axis);
    return shape;
}

IrSlice primal_slice(Sweep *sweep, const IrOp *op)
{
    int rank = op->operands.items[0]->type->rank;
    IrValue *const *starts = op->operands.items + (op->code == IR_SLICE ? 1 : 2);
    IrValue *part = op->code == IR_SLICE ? op->results.items[0] : op->operands.items[1];
    IrSlice slice = {0};
    for (int axis = 0; axis < rank; axis++) {
        slice.starts[axis] = primal(sweep, starts[axis]);
        slice.steps[axis] = primal(sweep, starts[rank + axis]);
        slice.sizes[axis] = primal_size(sweep, part, axis);
    }
    return slice;
}
