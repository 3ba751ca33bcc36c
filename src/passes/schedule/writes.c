/* Kernels that visit the elements of an operand and write where each one leads. */
#include "passes/schedule/scheduler.h"

static void write_element(IrBuilder *builder, IrValue *buffer, IrValue *offset, IrValue *element, bool adds)
{
    ir_store(builder, buffer, offset,
             adds ? ir_add(builder, ir_load(builder, buffer, offset), element) : element);
}

static void finish(Scheduler *scheduler, const IrOp *op, IrValue *tensor, const Nest *nest)
{
    ir_bind(scheduler->rewriter, op->results,
            kernel_end(scheduler, IR_VALUES(tensor), nest->chunks, nest->work));
}

void schedule_update(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *tensor = ir_mapped(scheduler->rewriter, op->operands.items[0]);
    IrValue *part = op->operands.items[1];
    IrValue **numbers = ir_mapped_all(scheduler->rewriter, ir_values_from(op->operands, 2)).items;
    IrShape shape = schedule_shape(scheduler, op->operands.items[0]);
    Nest nest = nest_plan(builder, schedule_shape(scheduler, part), ir_index(builder, 1), true);
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    Index index = nest_begin(scheduler, &nest);
    Index target = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        target.at[axis] =
            ir_add(builder, numbers[axis], ir_multiply(builder, index.at[axis], numbers[shape.rank + axis]));
    IrValue *element = schedule_element(scheduler, part, index);
    write_element(builder, out, index_to_flat(builder, shape, target), element, op->code == IR_UPDATE_ADD);
    finish(scheduler, op, tensor, &nest);
}

/* Rows may collide, so they are added in order: all by one thread, or on a device each column by a lane. */
void schedule_scatter(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *tensor = ir_mapped(scheduler->rewriter, op->operands.items[0]);
    IrValue *indices = op->operands.items[1];
    IrShape table = schedule_shape(scheduler, op->operands.items[0]);
    IrShape rows = schedule_shape(scheduler, op->operands.items[2]);
    Nest nest = {.chunks = ir_index(builder, 1), .work = ir_shape_count(builder, rows)};
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    Index index = {0};
    int leading = indices->type->rank;
    bool columns_first = builder->module->target.is_device;
    if (columns_first)
        loop_over_axes(builder, rows, leading, &index);
    for (int axis = 0; axis < leading; axis++)
        index.at[axis] = loop_begin(builder, ir_index(builder, 0), rows.sizes[axis], IR_LOOP_SEQUENTIAL);
    Index target = {.at = {schedule_element(scheduler, indices, index)}};
    if (!columns_first)
        loop_over_axes(builder, rows, leading, &index);
    for (int axis = 1; axis < table.rank; axis++)
        target.at[axis] = index.at[leading + axis - 1];
    IrValue *element = schedule_element(scheduler, op->operands.items[2], index);
    write_element(builder, out, index_to_flat(builder, table, target), element, true);
    finish(scheduler, op, tensor, &nest);
}

/* At one position within the windows, no two of them overlap: that loop alone is sequential. A few
 * long windows are added one after another instead. */
void schedule_fold(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *result = op->results.items[0];
    int axis = (int)op->attributes.integer;
    IrShape shape = schedule_shape(scheduler, result);
    IrShape windows = schedule_shape(scheduler, op->operands.items[0]);
    IrValue *work = ir_add(builder, ir_shape_count(builder, shape_part(windows, axis, windows.rank)),
                           ir_shape_count(builder, shape_part(shape, axis, shape.rank)));
    Nest nest = nest_plan(builder, shape_part(shape, 0, axis), work, false);
    IrValue *tensor = ir_allocate(builder, result->type->element, shape);
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    Index index = nest_begin(scheduler, &nest);
    IrRegion *row = builder->region;
    loop_over_axes(builder, shape, axis, &index);
    write_element(builder, out, index_to_flat(builder, shape, index), ir_number_like(builder, result, 0),
                  false);
    builder->region = row;

    IrValue *zero = ir_index(builder, 0);
    IrValue *count = windows.sizes[axis];
    IrValue *width = windows.sizes[shape.rank];
    if (axis == shape.rank - 1 && ir_is_constant(count) && ir_is_constant(width) &&
        width->integer > count->integer) {
        index.at[axis] = loop_begin(builder, zero, count, IR_LOOP_SEQUENTIAL);
        index.at[shape.rank] = loop_begin(builder, zero, width, IR_LOOP_VECTOR);
    } else {
        index.at[shape.rank] = loop_begin(builder, zero, width, IR_LOOP_SEQUENTIAL);
        loop_over_axes(builder, shape_part(windows, 0, shape.rank), axis, &index);
    }
    IrValue *within = index.at[shape.rank];
    IrValue *element = schedule_element(scheduler, op->operands.items[0], index);
    IrValue *step = ir_mapped(scheduler->rewriter, op->operands.items[2]);
    index.at[axis] = ir_add(builder, ir_multiply(builder, index.at[axis], step), within);
    write_element(builder, out, index_to_flat(builder, shape, index), element, true);
    finish(scheduler, op, tensor, &nest);
}

static IrValue *new_sum(IrBuilder *builder, IrElement element)
{
    IrValue *sum = ir_local(builder, element, 1);
    ir_store(builder, sum, ir_index(builder, 0), ir_identity(builder, IR_SUM, element));
    return sum;
}

void schedule_scan(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrElement element = op->results.items[0]->type->element;
    IrElement wide = ir_element_is_float(element) ? schedule_total_element(builder, element) : element;
    IrValue *zero = ir_index(builder, 0);
    int axis = (int)op->attributes.integer;
    IrShape shape = schedule_shape(scheduler, op->results.items[0]);
    IrShape others = shape;
    others.sizes[axis] = ir_index(builder, 1);
    Nest nest = nest_plan(builder, others, shape.sizes[axis], false);
    IrValue *tensor = ir_allocate(builder, element, shape);
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    Index index = nest_begin(scheduler, &nest);
    IrValue *partial = new_sum(builder, wide);
    IrValue *begin = zero;
    IrValue *end = shape.sizes[axis];
    /* A long sum in `f32` runs in strips, as a reduction does. */
    IrValue *total =
        wide == IR_F32 && !(ir_is_constant(end) && end->integer <= STRIP) ? new_sum(builder, wide) : NULL;
    if (total) {
        IrValue *length = ir_index(builder, STRIP);
        IrValue *strip = loop_begin(builder, zero, index_divide_up(builder, end, length), IR_LOOP_SEQUENTIAL);
        begin = ir_multiply(builder, strip, length);
        end = index_minimum(builder, end, ir_add(builder, begin, length));
        schedule_move_to_total(builder, partial, total, zero);
    }
    index.at[axis] = loop_begin(builder, begin, end, IR_LOOP_SEQUENTIAL);
    IrValue *term = ir_convert(builder, schedule_element(scheduler, op->operands.items[0], index), wide);
    IrValue *sum = ir_add(builder, ir_load(builder, partial, zero), term);
    ir_store(builder, partial, zero, sum);
    if (total)
        sum = ir_add(builder, ir_load(builder, total, zero), sum);
    ir_store(builder, out, index_to_flat(builder, shape, index), ir_convert(builder, sum, element));
    finish(scheduler, op, tensor, &nest);
}
