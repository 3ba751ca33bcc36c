/* Kernels that visit the elements of an operand and write where each one leads. */
#include "passes/schedule/scheduler.h"

void schedule_write(IrBuilder *builder, IrValue *buffer, IrValue *offset, IrValue *element, bool adds)
{
    ir_store(builder, buffer, offset,
             adds ? ir_add(builder, ir_load(builder, buffer, offset), element) : element);
}

static void finish(Scheduler *scheduler, const IrOp *op, IrValue *tensor, const Nest *nest)
{
    ir_bind(scheduler->rewriter, op->results,
            kernel_end(scheduler, IR_VALUES(tensor), nest->chunks, nest->work));
}

void schedule_update_element(Scheduler *scheduler, const IrOp *op, IrValue *out, Index index)
{
    IrBuilder *builder = scheduler->builder;
    IrValue **numbers = ir_mapped_all(scheduler->rewriter, ir_values_from(op->operands, 2)).items;
    IrShape shape = schedule_shape(scheduler, op->operands.items[0]);
    Index target = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        target.at[axis] =
            ir_add(builder, numbers[axis], ir_multiply(builder, index.at[axis], numbers[shape.rank + axis]));
    IrValue *offset = index_to_flat(builder, shape, target);
    if (op->fusion.reuses)
        scheduler->storage[op->fusion.reuses->id].element = ir_load(builder, out, offset);
    IrValue *element = schedule_element(scheduler, op->operands.items[1], index);
    schedule_write(builder, out, offset, element, op->code == IR_UPDATE_ADD);
}

void schedule_update(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *tensor = ir_mapped(scheduler->rewriter, op->operands.items[0]);
    Nest nest =
        nest_plan(builder, schedule_shape(scheduler, op->operands.items[1]), ir_index(builder, 1), true);
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    schedule_update_element(scheduler, op, out, nest_begin(scheduler, &nest));
    finish(scheduler, op, tensor, &nest);
}

/* Rows may collide, so they are added in order, by one thread. */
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
    for (int axis = 0; axis < leading; axis++)
        index.at[axis] = loop_begin(builder, ir_index(builder, 0), rows.sizes[axis], IR_LOOP_SEQUENTIAL);
    Index target = {.at = {schedule_element(scheduler, indices, index)}};
    loop_over_axes(builder, rows, leading, &index);
    for (int axis = 1; axis < table.rank; axis++)
        target.at[axis] = index.at[leading + axis - 1];
    IrValue *element = schedule_element(scheduler, op->operands.items[2], index);
    schedule_write(builder, out, index_to_flat(builder, table, target), element, true);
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
    schedule_write(builder, out, index_to_flat(builder, shape, index), ir_number_like(builder, result, 0),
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
    schedule_write(builder, out, index_to_flat(builder, shape, index), element, true);
    finish(scheduler, op, tensor, &nest);
}
