/* Running sums. Along the last axis each is a chain in registers. Along any other, a band of columns advances
 * a row at a time, so that memory is read in order and in vectors.
 *
 * Floats are added in `f64`. Where the target may lack that, a long `f32` sum runs in strips, as a reduction
 * does. */
#include "passes/schedule/scheduler.h"

enum { BAND_BYTES = 4096, EXPORTED_BAND_BYTES = 512 };

typedef struct Scan {
    Scheduler *scheduler;
    IrBuilder *builder;
    const IrOp *op;
    IrShape shape;
    int axis, band_axis; /* the second is -1 if there is no band */
    IrValue *out;
    IrValue *first, *width;     /* of the band */
    IrValue *partials, *totals; /* one for each column; `totals` may be NULL */
} Scan;

static IrValue *begin_columns(const Scan *scan)
{
    return loop_begin(scan->builder, ir_index(scan->builder, 0), scan->width, IR_LOOP_VECTOR);
}

static IrValue *new_sums(const Scan *scan, IrElement element, int64_t capacity)
{
    IrRegion *outside = scan->builder->region;
    IrValue *sums = ir_local(scan->builder, element, capacity);
    ir_store(scan->builder, sums, begin_columns(scan), ir_identity(scan->builder, IR_SUM, element));
    scan->builder->region = outside;
    return sums;
}

static void add_rows(const Scan *scan, Index index)
{
    IrBuilder *builder = scan->builder;
    IrValue *begin = ir_index(builder, 0);
    IrValue *end = scan->shape.sizes[scan->axis];
    if (scan->totals) {
        IrValue *length = ir_index(builder, STRIP);
        begin = ir_multiply(
            builder, loop_begin(builder, begin, index_divide_up(builder, end, length), IR_LOOP_SEQUENTIAL),
            length);
        end = index_minimum(builder, end, ir_add(builder, begin, length));
        IrRegion *strip = builder->region;
        schedule_move_to_total(builder, scan->partials, scan->totals, begin_columns(scan));
        builder->region = strip;
    }
    index.at[scan->axis] = loop_begin(builder, begin, end, IR_LOOP_SEQUENTIAL);
    IrValue *column = begin_columns(scan);
    if (scan->band_axis >= 0)
        index.at[scan->band_axis] = ir_add(builder, scan->first, column);
    IrValue *term = schedule_element(scan->scheduler, scan->op->operands.items[0], index);
    term = ir_convert(builder, term, scan->partials->type->element);
    IrValue *sum = ir_add(builder, ir_load(builder, scan->partials, column), term);
    ir_store(builder, scan->partials, column, sum);
    if (scan->totals)
        sum = ir_add(builder, ir_load(builder, scan->totals, column), sum);
    ir_store(builder, scan->out, index_to_flat(builder, scan->shape, index),
             ir_convert(builder, sum, scan->out->type->element));
}

void schedule_scan(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrElement element = op->results.items[0]->type->element;
    IrElement wide = ir_element_is_float(element) ? schedule_total_element(builder, element) : element;
    Scan scan = {scheduler,
                 builder,
                 op,
                 schedule_shape(scheduler, op->results.items[0]),
                 (int)op->attributes.integer,
                 .band_axis = -1,
                 .width = ir_index(builder, 1)};
    for (int axis = scan.axis + 1; axis < scan.shape.rank; axis++)
        scan.band_axis = ir_is_number(scan.shape.sizes[axis], 1) ? scan.band_axis : axis;
    IrValue *length = scan.shape.sizes[scan.axis];
    IrShape bands = scan.shape;
    bands.sizes[scan.axis] = scan.width;
    int64_t capacity = 1;
    IrValue *columns = scan.band_axis >= 0 ? scan.shape.sizes[scan.band_axis] : NULL;
    if (columns) {
        capacity =
            (builder->module->target.has_runtime ? BAND_BYTES : EXPORTED_BAND_BYTES) / ir_element_size(wide);
        capacity = ir_is_constant(columns) && columns->integer > 0 && columns->integer < capacity
                       ? columns->integer
                       : capacity;
        scan.width = ir_index(builder, capacity);
        bands.sizes[scan.band_axis] = index_divide_up(builder, columns, scan.width);
    }
    Nest nest = nest_plan(builder, bands, ir_multiply(builder, length, scan.width), false);
    IrValue *tensor = ir_allocate(builder, element, scan.shape);
    scan.out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    Index index = nest_begin(scheduler, &nest);
    if (columns) {
        scan.first = ir_multiply(builder, index.at[scan.band_axis], scan.width);
        if (!ir_is_constant(columns) || columns->integer % capacity)
            scan.width = index_minimum(builder, scan.width, ir_subtract(builder, columns, scan.first));
    }
    scan.partials = new_sums(&scan, wide, capacity);
    if (wide == IR_F32 && !(ir_is_constant(length) && length->integer <= STRIP))
        scan.totals = new_sums(&scan, wide, capacity);
    add_rows(&scan, index);
    ir_bind(scheduler->rewriter, op->results,
            kernel_end(scheduler, IR_VALUES(tensor), nest.chunks, nest.work));
}
