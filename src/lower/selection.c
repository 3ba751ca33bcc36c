#include "lower/selection.h"

#include "lower/checks.h"
#include "lower/expressions.h"
#include "lower/flow.h"
#include "lower/sizes.h"

const Subscripts *subscripts_evaluate(Body *body, const Expression *slice)
{
    IrBuilder *builder = body->builder;
    Subscripts *subscripts = ARENA_NEW(body->arena, Subscripts);
    subscripts->tensor = slice->operands.items[0]->type;
    subscripts->span = slice->span;
    for (size_t axis = 0; axis < subscripts->tensor->rank; axis++) {
        const Subscript *subscript = &slice->subscripts[axis];
        Bounds *bounds = &subscripts->axes[axis];
        if (!subscript->start)
            continue;
        bounds->start = lower_scalar(body, subscript->start);
        if (!subscript->count)
            continue;
        bounds->step = subscript->step ? lower_scalar(body, subscript->step) : ir_index(builder, 1);
        builder->span = slice->span;
        if (!require(body, ir_binary(builder, IR_NOT_EQUAL, bounds->step, ir_index(builder, 0)),
                     MESSAGE_TRAP_SLICE_STEP, IR_NO_VALUES))
            return NULL;
        bounds->count = size_checked(body, subscript->count);
        bounds->end = subscript->end ? size_checked(body, subscript->end) : NULL;
    }
    return flow_is_running(body) ? subscripts : NULL;
}

Selection selection_whole(Body *body, IrValue *tensor)
{
    Selection selection = {.slice = ir_slice_whole(body->builder, tensor), .is_whole = true};
    while (selection.kept_count < tensor->type->rank) {
        selection.kept[selection.kept_count] = selection.kept_count;
        selection.kept_count++;
    }
    return selection;
}

static IrValue *test_between(Body *body, IrValue *least, IrValue *value, IrValue *greatest)
{
    IrValue *is_above = test_at_most(body, least, value);
    return test_both(body, is_above, test_at_most(body, value, greatest));
}

/* With a step, the last position is found by dividing the room that is left, which cannot overflow. */
static IrValue *test_stepped(Body *body, const Bounds *bounds, IrValue *size)
{
    IrBuilder *builder = body->builder;
    IrValue *zero = ir_index(builder, 0);
    IrValue *last = ir_subtract(builder, size, ir_index(builder, 1));
    IrValue *rises = ir_binary(builder, IR_LESS, zero, bounds->step);
    IrValue *start =
        ir_binary(builder, IR_MINIMUM, ir_binary(builder, IR_MAXIMUM, bounds->start, zero), size);
    IrValue *room =
        ir_select(builder, rises, ir_subtract(builder, last, start), ir_unary(builder, IR_NEGATE, start));
    IrValue *steps = ir_binary(builder, IR_DIVIDE, room, bounds->step);
    IrValue *fits = test_between(body, zero, bounds->start, last);
    fits = test_both(body, fits,
                     test_between(body, zero, bounds->count, ir_add(builder, steps, ir_index(builder, 1))));

    IrValue *floor = ir_select(builder, rises, zero, ir_index(builder, -1));
    IrValue *is_empty = ir_binary(builder, IR_EQUAL, bounds->count, zero);
    fits = ir_binary(builder, IR_OR, fits,
                     test_both(body, is_empty, test_between(body, floor, bounds->start, size)));
    if (bounds->end)
        fits =
            test_both(body, fits,
                      test_between(body, ir_select(builder, rises, bounds->start, floor), bounds->end, size));
    return fits;
}

static bool require_bounds(Body *body, const Bounds *bounds, IrValue *size)
{
    if (!bounds->count)
        return require_index(body, bounds->start, size, MESSAGE_TRAP_AXIS_INDEX);
    IrBuilder *builder = body->builder;
    IrValue *fits;
    if (ir_is_number(bounds->step, 1)) {
        IrValue *zero = ir_index(builder, 0);
        fits = test_at_most(body, zero, bounds->count);
        fits = test_both(body, fits,
                         test_between(body, zero, bounds->start, ir_subtract(builder, size, bounds->count)));
    } else {
        fits = test_stepped(body, bounds, size);
    }
    if (ir_is_number(fits, 1))
        return true;
    IrValue *end = bounds->end;
    if (!end)
        end = ir_add(builder, bounds->start, ir_multiply(builder, bounds->count, bounds->step));
    return require(body, fits, MESSAGE_TRAP_SLICE, IR_VALUES(bounds->start, end, size));
}

void selection_compose(Body *body, Selection *selection, const Subscripts *subscripts)
{
    IrBuilder *builder = body->builder;
    IrSlice *slice = &selection->slice;
    int kept_count = 0;
    for (int i = 0; i < selection->kept_count; i++) {
        int axis = selection->kept[i];
        const Bounds *bounds = &subscripts->axes[i];
        if (!bounds->start || bounds->count)
            selection->kept[kept_count++] = axis;
        if (!bounds->start)
            continue;
        IrValue *one = ir_index(builder, 1);
        IrValue *offset = ir_multiply(builder, bounds->start, slice->steps[axis]);
        slice->starts[axis] = ir_add(builder, slice->starts[axis], offset);
        slice->steps[axis] = bounds->count ? ir_multiply(builder, bounds->step, slice->steps[axis]) : one;
        slice->sizes[axis] = bounds->count ? bounds->count : one;
    }
    selection->kept_count = kept_count;
    selection->is_whole = false;
}

bool selection_narrow(Body *body, Selection *selection, IrValue *tensor, const Subscripts *subscripts)
{
    body->builder->span = subscripts->span;
    for (int i = 0; i < selection->kept_count; i++) {
        int axis = selection->kept[i];
        if (!subscripts->axes[i].start)
            continue;
        IrValue *size = selection->is_whole ? size_of_axis(body, subscripts->tensor, tensor, axis)
                                            : selection->slice.sizes[axis];
        if (!require_bounds(body, &subscripts->axes[i], size))
            return false;
    }
    selection_compose(body, selection, subscripts);
    return true;
}

Selection selection_unsized(Body *body, const Type *tensor)
{
    Selection selection = {.kept_count = (int)tensor->rank};
    for (int axis = 0; axis < selection.kept_count; axis++) {
        selection.kept[axis] = axis;
        selection.slice.starts[axis] = ir_index(body->builder, 0);
        selection.slice.steps[axis] = ir_index(body->builder, 1);
    }
    return selection;
}

static IrValue *last_position(IrBuilder *builder, const IrSlice *slice, int axis)
{
    IrValue *steps = ir_subtract(builder, slice->sizes[axis], ir_index(builder, 1));
    return ir_add(builder, slice->starts[axis], ir_multiply(builder, steps, slice->steps[axis]));
}

/* Is `one` empty, or all below `other`, or does `other` keep to positions that `one` steps over? */
static IrValue *test_axis_apart(IrBuilder *builder, const IrSlice *one, const IrSlice *other, int axis)
{
    IrValue *zero = ir_index(builder, 0);
    IrValue *is_empty = ir_binary(builder, IR_LESS_EQUAL, one->sizes[axis], zero);
    if (!other->sizes[axis])
        return is_empty;
    IrValue *highest = ir_binary(builder, IR_MAXIMUM, one->starts[axis], last_position(builder, one, axis));
    IrValue *lowest =
        ir_binary(builder, IR_MINIMUM, other->starts[axis], last_position(builder, other, axis));
    IrValue *is_apart = ir_binary(builder, IR_OR, is_empty, ir_binary(builder, IR_LESS, highest, lowest));
    if (ir_is_number(one->steps[axis], 1))
        return is_apart;

    IrValue *period =
        ir_binary(builder, IR_MAXIMUM, ir_unary(builder, IR_ABS, one->steps[axis]), ir_index(builder, 1));
    IrValue *gap = ir_subtract(builder, other->starts[axis], one->starts[axis]);
    IrValue *starts_between =
        ir_binary(builder, IR_NOT_EQUAL, ir_binary(builder, IR_REMAINDER, gap, period), zero);
    IrValue *drift = ir_binary(builder, IR_REMAINDER, other->steps[axis], period);
    IrValue *is_single = ir_binary(builder, IR_EQUAL, other->sizes[axis], ir_index(builder, 1));
    IrValue *stays = ir_binary(builder, IR_OR, is_single, ir_binary(builder, IR_EQUAL, drift, zero));
    return ir_binary(builder, IR_OR, is_apart, ir_binary(builder, IR_AND, starts_between, stays));
}

IrValue *selection_test_apart(Body *body, const Selection *first, const Selection *second)
{
    IrBuilder *builder = body->builder;
    const IrSlice *sides[] = {&first->slice, &second->slice};
    IrValue *are_apart = ir_bool(builder, false);
    for (int axis = 0; axis < IR_MAX_RANK; axis++)
        for (int i = 0; i < 2; i++)
            if (sides[i]->sizes[axis])
                are_apart = ir_binary(builder, IR_OR, are_apart,
                                      test_axis_apart(builder, sides[i], sides[1 - i], axis));
    return are_apart;
}

static IrValues position(Body *body, const Selection *selection, const IrValue *tensor)
{
    IrValues indices = {0};
    for (int axis = 0; axis < tensor->type->rank; axis++)
        VECTOR_PUSH(body->arena, &indices, selection->slice.starts[axis]);
    return indices;
}

IrValue *selection_read(Body *body, const Selection *selection, IrValue *tensor)
{
    if (tensor->type->rank == 0)
        return tensor;
    if (selection->kept_count == 0)
        return ir_extract(body->builder, tensor, position(body, selection, tensor));
    IrShape shape = {.rank = selection->kept_count};
    for (int i = 0; i < shape.rank; i++)
        shape.sizes[i] = selection->slice.sizes[selection->kept[i]];
    return ir_reshape(body->builder, ir_slice(body->builder, tensor, &selection->slice), shape);
}

IrValue *selection_write(Body *body, const Selection *selection, IrValue *tensor, IrValue *part)
{
    if (tensor->type->rank == 0)
        return part;
    if (selection->kept_count == 0)
        return ir_insert(body->builder, tensor, part, position(body, selection, tensor));
    if (part->type->rank > 0) {
        IrShape shape = {.rank = tensor->type->rank};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.sizes[axis] = selection->slice.sizes[axis];
        part = ir_reshape(body->builder, part, shape);
    }
    return ir_update(body->builder, IR_UPDATE, tensor, part, &selection->slice);
}
