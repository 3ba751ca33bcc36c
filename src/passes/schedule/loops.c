/* Building kernels and their loops, and cutting the outer loops into chunks for threads. */
#include "passes/schedule/scheduler.h"

enum {
    CHUNK_WORK = 1 << 15, /* elements: about ten microseconds, which repays waking a thread */
    ENOUGH_ROWS = 32,
    SHORTEST_VECTOR = 4,
    INLINE_WORK = 1024, /* a kernel this small is not worth a call */
};

IrValue *loop_begin(IrBuilder *builder, IrValue *begin, IrValue *end, IrLoopKind kind)
{
    if (ir_is_constant(begin) && ir_is_number(end, begin->integer + 1))
        return begin;
    IrOp *op =
        ir_append(builder, IR_FOR, IR_VALUES(begin, end), (IrTypes){0}, &(IrAttributes){.integer = kind});
    op->regions[0] = ir_region_begin(builder);
    return ir_region_parameter(builder, op->regions[0], begin->type);
}

static bool is_below(const IrValue *size, int64_t limit)
{
    return ir_is_constant(size) && size->integer < limit;
}

static int vector_axis(IrShape shape)
{
    int axis = shape.rank - 1;
    while (axis > 0 && ir_is_number(shape.sizes[axis], 1))
        axis--;
    /* A last axis too short to fill a vector is unrolled inside the one before, if that is longer. */
    const IrValue *last = axis > 0 ? shape.sizes[axis] : NULL;
    bool is_short =
        last && is_below(last, SHORTEST_VECTOR) && !is_below(shape.sizes[axis - 1], SHORTEST_VECTOR);
    return axis - is_short;
}

static void open_axes(IrBuilder *builder, IrShape shape, int first, bool ends_in_vector, Index *index)
{
    for (int axis = first; axis < shape.rank; axis++) {
        IrLoopKind kind = ends_in_vector && axis == vector_axis(shape) ? IR_LOOP_VECTOR : IR_LOOP_PARALLEL;
        if (ends_in_vector && axis > vector_axis(shape) && !builder->module->target.is_device)
            kind = IR_LOOP_SEQUENTIAL;
        index->at[axis] = loop_begin(builder, ir_index(builder, 0), shape.sizes[axis], kind);
    }
}

void loop_over_axes(IrBuilder *builder, IrShape shape, int first, Index *index)
{
    open_axes(builder, shape, first, true, index);
}

IrValue *index_minimum(IrBuilder *builder, IrValue *a, IrValue *b)
{
    return ir_binary(builder, IR_MINIMUM, a, b);
}

IrValue *index_maximum(IrBuilder *builder, IrValue *a, IrValue *b)
{
    return ir_binary(builder, IR_MAXIMUM, a, b);
}

IrValue *index_divide_up(IrBuilder *builder, IrValue *a, IrValue *b)
{
    return ir_binary(builder, IR_DIVIDE, ir_add(builder, a, ir_subtract(builder, b, ir_index(builder, 1))),
                     b);
}

Nest nest_plan(IrBuilder *builder, IrShape shape, IrValue *work, bool ends_in_vector)
{
    IrValue *one = ir_index(builder, 1);
    Nest nest = {.shape = shape, .ends_in_vector = ends_in_vector, .chunks = one};
    nest.work = ir_multiply(builder, ir_shape_count(builder, shape), work);
    if (!shape.rank || !builder->module->target.has_threads || is_below(nest.work, 2 * (int64_t)CHUNK_WORK))
        return nest;
    /* Chunks take in the vector axis only where there is no other, since an index would need dividing. */
    IrValue *rows = one;
    int limit = ends_in_vector ? vector_axis(shape) + 1 : shape.rank;
    while (nest.split < limit && is_below(rows, ENOUGH_ROWS)) {
        if (ends_in_vector && nest.split == vector_axis(shape) && rows != one)
            break;
        rows = ir_multiply(builder, rows, shape.sizes[nest.split++]);
    }
    IrValue *row_work =
        ir_multiply(builder, ir_shape_count(builder, shape_part(shape, nest.split, shape.rank)), work);
    nest.per_chunk =
        index_divide_up(builder, ir_index(builder, CHUNK_WORK), index_maximum(builder, row_work, one));
    nest.chunks = index_divide_up(builder, rows, nest.per_chunk);
    return nest;
}

Index nest_begin(Scheduler *scheduler, const Nest *nest)
{
    IrBuilder *builder = scheduler->builder;
    Index index = {0};
    if (nest->split) {
        IrShape leading = shape_part(nest->shape, 0, nest->split);
        IrValue *begin = ir_multiply(builder, kernel_chunk(scheduler), nest->per_chunk);
        IrValue *count = ir_shape_count(builder, leading);
        IrValue *end = ir_add(builder, begin, nest->per_chunk);
        if (!ir_is_number(ir_binary(builder, IR_REMAINDER, count, nest->per_chunk), 0))
            end = index_minimum(builder, end, count);
        bool is_vector = nest->ends_in_vector && nest->split > vector_axis(nest->shape);
        IrValue *length = ir_subtract(builder, end, begin);
        IrValue *within =
            loop_begin(builder, ir_index(builder, 0), length, is_vector ? IR_LOOP_VECTOR : IR_LOOP_PARALLEL);
        index = index_from_flat(builder, leading, ir_add(builder, begin, within));
    }
    open_axes(builder, nest->shape, nest->split, nest->ends_in_vector, &index);
    return index;
}

IrValues kernel_begin(Scheduler *scheduler, IrValues tensors)
{
    scheduler->kernel = ir_kernel_begin(scheduler->builder, tensors);
    return ir_values_part(scheduler->kernel->parameters, 0, tensors.count);
}

IrValue *kernel_chunk(Scheduler *scheduler)
{
    return VECTOR_LAST(&scheduler->kernel->parameters);
}

IrValues kernel_append(Scheduler *scheduler, IrOpcode code, IrValues tensors, IrValues operands,
                       int64_t flags)
{
    IrBuilder *builder = scheduler->builder;
    if (scheduler->kernel)
        builder->region = scheduler->kernel->parent;
    IrValues all = ir_values_from(tensors, 0);
    ir_values_extend(builder->arena, &all, operands);
    IrOp *op = ir_append(builder, code, all, ir_types_of(builder->arena, tensors),
                         &(IrAttributes){.integer = flags});
    op->regions[0] = scheduler->kernel;
    scheduler->kernel = NULL;
    return op->results;
}

IrValues kernel_end(Scheduler *scheduler, IrValues tensors, IrValue *chunks, IrValue *work)
{
    return kernel_append(scheduler, IR_KERNEL, tensors, IR_VALUES(chunks),
                         is_below(work, INLINE_WORK + 1) ? IR_KERNEL_TINY : 0);
}
