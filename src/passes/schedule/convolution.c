/* A convolution as loops that read each window where it lies. A loop over taps runs only over those inside
 * the image, so nothing is padded.
 *
 * Most go to the tiles of `tiler.h`, which have channels in the lanes of vectors. This file has the direct
 * form: for each result, sum over channels and taps. A device runs that with a thread for each position, and
 * plain C as it stands. Where channels are too few to fill a vector, the interior of each row is a vector
 * loop. */
#include "passes/schedule/convolution.h"

#include "passes/convolution_form.h"

enum {
    MOST_DIRECT_OUTPUTS = 4,  /* channels that are summed side by side, to share each element of the image */
    MANY_TAPS = 32,           /* from here on, each channel's terms are added up before they join the total */
    LONGEST_ROW = 256,        /* positions, where the rows of an image may be cut anew */
    LONGEST_INTEGER_ROW = 64, /* those are copied as words, and firmware has little room */
    MULTIPLIES_PER_ELEMENT = 8, /* that take as long as one element of a plain loop */
};

Sums sums_begin(IrBuilder *builder, IrElement element, int count)
{
    Sums sums = {.builder = builder};
    for (int i = 0; i < count; i++)
        VECTOR_PUSH(builder->arena, &sums.values, ir_identity(builder, IR_SUM, element));
    return sums;
}

static void sums_enter(Sums *sums, Interval loop, IrValue *condition, IrValues inside)
{
    sums->levels[sums->depth].before = sums->values;
    sums->levels[sums->depth].loop = loop;
    sums->levels[sums->depth++].condition = condition;
    sums->values = IR_NO_VALUES;
    ir_values_extend(sums->builder->arena, &sums->values, inside);
}

IrValue *sums_loop(Sums *sums, Interval loop)
{
    if (ir_is_constant(loop.begin) && ir_is_number(loop.end, loop.begin->integer + 1))
        return loop.begin;
    IrValues parameters = ir_for_begin(sums->builder, sums->values)->parameters;
    sums_enter(sums, loop, NULL, ir_values_from(parameters, 1));
    return parameters.items[0];
}

static IrValue *place_of(IrBuilder *builder, const ImageAxis *axis, IrValue *start, IrValue *tap)
{
    return ir_add(builder, start, ir_multiply(builder, tap, axis->windows.dilation));
}

IrValue *sums_loop_taps(Sums *sums, const ImageAxis *axis, IrValue *start, Interval taps)
{
    IrBuilder *builder = sums->builder;
    IrValue *tap = sums_loop(sums, taps);
    IrValue *fraction =
        ir_binary(builder, IR_REMAINDER, place_of(builder, axis, start, tap), axis->windows.spacing);
    if (!ir_is_number(fraction, 0)) {
        sums_enter(sums, (Interval){0}, ir_binary(builder, IR_EQUAL, fraction, ir_index(builder, 0)),
                   sums->values);
        ir_region_begin(builder);
    }
    return tap;
}

void sums_add(Sums *sums, int which, IrValue *term)
{
    sums->values.items[which] = ir_add(sums->builder, sums->values.items[which], term);
}

void sums_leave(Sums *sums, int depth)
{
    IrBuilder *builder = sums->builder;
    while (sums->depth > depth) {
        IrValues before = sums->levels[--sums->depth].before, results;
        Interval loop = sums->levels[sums->depth].loop;
        if (loop.begin) {
            results = ir_for_end(builder, loop.begin, loop.end, before, sums->values, &(IrAttributes){0});
        } else {
            IrRegion *taken = builder->region;
            ir_region_end(builder, sums->values);
            IrRegion *skipped = ir_region_begin(builder);
            ir_region_end(builder, before);
            results = ir_if(builder, sums->levels[sums->depth].condition, taken, skipped);
        }
        sums->values = IR_NO_VALUES;
        ir_values_extend(builder->arena, &sums->values, results);
    }
}

IrValue *convolution_start(IrBuilder *builder, const ImageAxis *axis, IrValue *position)
{
    return ir_subtract(builder, ir_multiply(builder, position, axis->windows.stride), axis->windows.padding);
}

/* Of the first `count` of `start`, `start + step`, …, how many are below `limit`. */
static IrValue *count_below(IrBuilder *builder, IrValue *start, IrValue *step, IrValue *count, IrValue *limit)
{
    IrValue *gap = index_maximum(builder, ir_subtract(builder, limit, start), ir_index(builder, 0));
    return index_minimum(builder, index_divide_up(builder, gap, step), count);
}

Interval convolution_taps(IrBuilder *builder, const ImageAxis *axis, IrValue *start)
{
    IrValue *zero = ir_index(builder, 0), *one = ir_index(builder, 1);
    IrValue *latest = convolution_start(builder, axis, ir_subtract(builder, axis->windows.count, one));
    latest = place_of(builder, axis, latest, ir_subtract(builder, axis->taps, one));
    bool starts_inside = ir_is_number(ir_binary(builder, IR_LESS_EQUAL, axis->windows.padding, zero), 1);
    bool ends_inside = ir_is_number(ir_binary(builder, IR_LESS_EQUAL, latest, axis->last), 1);
    return (Interval){starts_inside ? zero
                                    : count_below(builder, start, axis->windows.dilation, axis->taps, zero),
                      ends_inside ? axis->taps
                                  : count_below(builder, start, axis->windows.dilation, axis->taps,
                                                ir_add(builder, axis->last, one))};
}

IrValue *convolution_source(IrBuilder *builder, const ImageAxis *axis, IrValue *start, IrValue *tap)
{
    return ir_binary(builder, IR_DIVIDE, place_of(builder, axis, start, tap), axis->windows.spacing);
}

Phase convolution_phase(IrBuilder *builder, const ImageAxis *axis, IrValue *phase)
{
    IrWindows windows = axis->windows;
    IrValue *one = ir_index(builder, 1);
    IrValue *count = index_divide_up(builder, ir_subtract(builder, windows.count, phase), windows.spacing);
    IrValue *start = convolution_start(builder, axis, phase);
    IrValue *step = ir_multiply(builder, windows.stride, windows.spacing);
    IrValue *begin = count_below(builder, start, step, count, ir_index(builder, 0));
    IrValue *end = count_below(builder, place_of(builder, axis, start, ir_subtract(builder, axis->taps, one)),
                               step, count, ir_add(builder, axis->last, one));
    return (Phase){phase, count, start, step, {begin, index_maximum(builder, begin, end)}};
}

IrValue *convolution_offset(IrBuilder *builder, const Strided *operand, Index index)
{
    IrValue *offset = operand->offset;
    for (int axis = 0; axis < 5; axis++)
        offset = ir_add(builder, offset, ir_multiply(builder, index.at[axis], operand->strides[axis]));
    return offset;
}

IrValue *convolution_load(const Convolution *convolution, const Strided *operand, IrValue *offset)
{
    return ir_convert(convolution->builder, ir_load(convolution->builder, operand->tensor, offset),
                      convolution->element);
}

void convolution_finish(const Convolution *convolution, Index index, IrValue *further, IrValue *sum)
{
    IrBuilder *builder = convolution->builder;
    IrValue *result = convolution->op->results.items[0];
    IrShape shape = schedule_shape(convolution->scheduler, result);
    int row = convolution->has_channels_last ? 1 : 3;
    IrValue *columns = convolution->x.windows.count, *given_columns = shape.sizes[row + 1];
    if (convolution->has_channels_last)
        index = (Index){.at = {index.at[0], index.at[3], index.at[4], index.at[1], index.at[2]}};
    IrShape cut = shape;
    cut.sizes[row] = convolution->y.windows.count;
    cut.sizes[row + 1] = columns;
    index.flat = NULL;
    index.flat = index_to_flat(builder, cut, index);
    if (further || columns != given_columns) {
        IrValue *position = ir_add(builder, ir_multiply(builder, index.at[row], columns), index.at[row + 1]);
        IrValue *pitch = ir_shape_count(builder, shape_part(shape, row + 2, 5));
        further = further ? further : ir_index(builder, 0);
        position = ir_add(builder, position, further);
        index.flat = ir_add(builder, index.flat, ir_multiply(builder, further, pitch));
        index.at[row] = ir_binary(builder, IR_DIVIDE, position, given_columns);
        index.at[row + 1] = ir_binary(builder, IR_REMAINDER, position, given_columns);
    }
    if (convolution->op->fusion.stored)
        schedule_store(convolution->scheduler, result, index, sum);
    schedule_epilogue(convolution->scheduler, convolution->members, result, index, NULL, sum);
}

/* The results at `index` in `outputs` channels. The window starts `shift` elements to the right of `start`.
 */
static void sum_window(const Convolution *convolution, Index index, int outputs, IrValue *start,
                       IrValue *shift, Interval columns)
{
    IrBuilder *builder = convolution->builder;
    const ImageAxis *y = &convolution->y, *x = &convolution->x;
    IrValue *top = convolution_start(builder, y, index.at[3]), *first = index.at[2];
    IrValue *taps = ir_multiply(builder, y->taps, x->taps);
    Interval channels = {ir_index(builder, 0), convolution->inputs}, rows = convolution_taps(builder, y, top);
    Sums totals = sums_begin(builder, convolution->element, outputs);
    Sums sums = sums_begin(builder, convolution->element, outputs);
    bool has_many_taps = !ir_is_constant(taps) || taps->integer >= MANY_TAPS;
    IrValue *channel = has_many_taps ? sums_loop(&totals, channels) : NULL;
    IrValue *row = sums_loop_taps(&sums, y, top, rows);
    IrValue *column = sums_loop_taps(&sums, x, start, columns);
    Index source = {{index.at[0], index.at[1], NULL, convolution_source(builder, y, top, row),
                     ir_add(builder, convolution_source(builder, x, start, column), shift)},
                    NULL};
    source.at[2] = channel ? channel : sums_loop(&sums, channels);
    IrValue *element = convolution_load(convolution, &convolution->images,
                                        convolution_offset(builder, &convolution->images, source));
    for (int i = 0; i < outputs; i++) {
        Index tap = {
            .at = {index.at[1], ir_add(builder, first, ir_index(builder, i)), source.at[2], row, column}};
        IrValue *weight = convolution_load(convolution, &convolution->kernels,
                                           convolution_offset(builder, &convolution->kernels, tap));
        sums_add(&sums, i, ir_multiply(builder, element, weight));
    }
    sums_leave(&sums, 0);
    for (int i = 0; has_many_taps && i < outputs; i++)
        sums_add(&totals, i, sums.values.items[i]);
    sums_leave(&totals, 0);
    for (int i = 0; i < outputs; i++) {
        index.at[2] = ir_add(builder, first, ir_index(builder, i));
        convolution_finish(convolution, index, NULL, (has_many_taps ? totals : sums).values.items[i]);
    }
}

static void sum_clipped_window(const Convolution *convolution, Index index, int outputs)
{
    IrBuilder *builder = convolution->builder;
    IrValue *start = convolution_start(builder, &convolution->x, index.at[4]);
    sum_window(convolution, index, outputs, start, ir_index(builder, 0),
               convolution_taps(builder, &convolution->x, start));
}

/* One loop takes the windows at both ends of the row, and a vector loop those between. */
static void sum_row(const Convolution *convolution, Index index, int outputs)
{
    IrBuilder *builder = convolution->builder;
    const ImageAxis *x = &convolution->x;
    IrValue *zero = ir_index(builder, 0), *spacing = x->windows.spacing;
    Phase phase = convolution_phase(builder, x, loop_begin(builder, zero, spacing, IR_LOOP_SEQUENTIAL));
    IrRegion *row = builder->region;
    IrValue *inside = ir_subtract(builder, phase.interior.end, phase.interior.begin);
    IrValue *i = loop_begin(builder, phase.interior.begin, phase.interior.end, IR_LOOP_VECTOR);
    index.at[4] = ir_add(builder, phase.phase, ir_multiply(builder, i, spacing));
    sum_window(convolution, index, outputs, phase.start, ir_multiply(builder, i, x->windows.stride),
               (Interval){zero, x->taps});
    builder->region = row;
    if (inside == phase.count)
        return;
    i = loop_begin(builder, zero, ir_subtract(builder, phase.count, inside), IR_LOOP_SEQUENTIAL);
    i = ir_select(builder, ir_binary(builder, IR_LESS, i, phase.interior.begin), i,
                  ir_add(builder, i, inside));
    index.at[4] = ir_add(builder, phase.phase, ir_multiply(builder, i, spacing));
    sum_clipped_window(convolution, index, outputs);
}

static void schedule_direct(const Convolution *convolution, bool has_vectors)
{
    Scheduler *scheduler = convolution->scheduler;
    IrBuilder *builder = convolution->builder;
    int outputs = ir_is_constant(convolution->outputs) ? MOST_DIRECT_OUTPUTS : 1;
    while (convolution->outputs->integer % outputs)
        outputs--;
    IrValue *together = ir_index(builder, outputs);
    IrShape shape = {5,
                     {convolution->batch, convolution->groups,
                      ir_binary(builder, IR_DIVIDE, convolution->outputs, together),
                      convolution->y.windows.count, convolution->x.windows.count}};
    IrValue *work = ir_shape_count(
        builder, (IrShape){5,
                           {together, convolution->inputs, convolution->y.taps, convolution->x.taps,
                            has_vectors ? shape.sizes[4] : ir_index(builder, 1)}});
    shape.rank -= has_vectors;
    Nest nest = nest_plan(
        builder, shape,
        index_divide_up(builder, work, ir_index(builder, has_vectors ? MULTIPLIES_PER_ELEMENT : 1)), false);
    IrValues tensors = group_tensors(scheduler, convolution->members);
    group_attach(scheduler, convolution->members, kernel_begin(scheduler, tensors));
    Index index = nest_begin(scheduler, &nest);
    index.at[2] = ir_multiply(builder, index.at[2], together);
    (has_vectors ? sum_row : sum_clipped_window)(convolution, index, outputs);
    group_finish(scheduler, convolution->members, kernel_end(scheduler, tensors, nest.chunks, nest.work));
}

static ImageAxis axis_of(IrBuilder *builder, IrWindows windows, IrValue *length, IrValue *taps)
{
    IrValue *last = ir_multiply(builder, ir_subtract(builder, length, ir_index(builder, 1)), windows.spacing);
    return (ImageAxis){windows, length, taps, last};
}

static bool is_pointwise(const ImageAxis *axis)
{
    IrWindows windows = axis->windows;
    return ir_is_number(axis->taps, 1) && ir_is_number(windows.stride, 1) &&
           ir_is_number(windows.padding, 0) && ir_is_number(windows.spacing, 1) &&
           ir_is_constant(axis->length) && windows.count == axis->length;
}

/* Where the window is one element, short rows are joined, since one long row fills more tiles. */
static void join_rows(Convolution *convolution)
{
    IrBuilder *builder = convolution->builder;
    ImageAxis *y = &convolution->y, *x = &convolution->x;
    IrValue **strides = convolution->images.strides;
    if (!is_pointwise(y) || !is_pointwise(x) || !x->length->integer)
        return;
    IrValue *step = ir_is_number(x->length, 1) ? strides[3] : strides[4];
    int64_t joined =
        (ir_element_is_float(convolution->element) ? LONGEST_ROW : LONGEST_INTEGER_ROW) / x->length->integer;
    while (joined > 1 && y->length->integer % joined)
        joined--;
    if (joined <= 1 || strides[3] != ir_multiply(builder, x->length, step))
        return;
    y->windows.count = ir_index(builder, y->length->integer / joined);
    x->windows.count = ir_index(builder, x->length->integer * joined);
    *y = axis_of(builder, y->windows, y->windows.count, y->taps);
    *x = axis_of(builder, x->windows, x->windows.count, x->taps);
    strides[3] = ir_multiply(builder, x->length, step);
    strides[4] = step;
}

void schedule_convolution(Scheduler *scheduler, Members members, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *result = op->results.items[0];
    IrShape images = schedule_shape(scheduler, op->operands.items[0]);
    IrShape kernels = schedule_shape(scheduler, op->operands.items[1]);
    IrValues operands = IR_VALUES(NULL, NULL);
    ir_values_extend(builder->arena, &operands,
                     ir_mapped_all(scheduler->rewriter, ir_values_from(op->operands, 2)));
    IrConvolution settings = ir_convolution_of(operands, result->type->element);
    Convolution convolution = {
        .scheduler = scheduler,
        .builder = builder,
        .members = members,
        .op = op,
        .element = settings.element,
        .batch = images.sizes[0],
        .groups = kernels.sizes[0],
        .inputs = kernels.sizes[2],
        .outputs = kernels.sizes[1],
        .y = axis_of(builder, settings.axes[0], images.sizes[3], kernels.sizes[3]),
        .x = axis_of(builder, settings.axes[1], images.sizes[4], kernels.sizes[4]),
        .images = schedule_strides(scheduler, op->operands.items[0]),
        .kernels = schedule_strides(scheduler, op->operands.items[1]),
        .has_channels_last = op->attributes.integer,
    };
    ConvolutionForm form = convolution_form_of(&builder->module->target, op);
    if (form == CONVOLUTION_ALONG_OUTPUTS || form == CONVOLUTION_ALONG_GROUPS) {
        join_rows(&convolution);
        convolution_in_tiles(&convolution, form == CONVOLUTION_ALONG_GROUPS);
    } else if (form != CONVOLUTION_SCALAR || !convolution_by_rows(&convolution)) {
        schedule_direct(&convolution, form == CONVOLUTION_ALONG_ROWS);
    }
}
