/* An integer convolution for a processor with no vectors, where loads and loops cost as much as the
 * multiplications.
 *
 * A tile is a few neighbouring positions of one row. Its taps along the row are written out, so each element
 * of the image and each weight is loaded once, and taps that fall outside are left out while compiling. The
 * sums of a row wait in a local buffer, so that the epilogue is printed once. */
#include "passes/schedule/convolution.h"

enum {
    TILE = 5, /* sums: with four weights, an element and three pointers, they fill Arm's registers */
    MOST_TAPS = 7,
    LONGEST_ROW = 256,
    MOST_EDGE_TILES = 4,
};

typedef struct Row {
    const Convolution *convolution;
    int64_t count, stride, dilation, padding, length, taps;
    Index index;
    IrValue *sums;
} Row;

static int64_t column_of(const Row *row, int64_t position, int64_t tap)
{
    return position * row->stride + tap * row->dilation - row->padding;
}

static bool is_interior(const Row *row, int64_t first)
{
    return first + TILE <= row->count && column_of(row, first, 0) >= 0 &&
           column_of(row, first + TILE - 1, row->taps - 1) < row->length;
}

/* The tile from position `first + shift` on, which has the same taps as that from `first` on. */
static void add_tile(const Row *row, int64_t first, IrValue *shift)
{
    const Convolution *convolution = row->convolution;
    IrBuilder *builder = convolution->builder;
    IrValue *const *at = row->index.at;
    int count = (int)(row->count - first < TILE ? row->count - first : TILE);
    IrValue *zero = ir_index(builder, 0), *top = convolution_start(builder, &convolution->y, at[3]);
    Interval rows = convolution_taps(builder, &convolution->y, top);
    Sums sums = sums_begin(builder, convolution->element, count);
    IrValue *channel = sums_loop(&sums, (Interval){zero, convolution->inputs});
    IrValue *tap_row = sums_loop_taps(&sums, &convolution->y, top, rows);
    Index source = {
        .at = {at[0], at[1], channel, convolution_source(builder, &convolution->y, top, tap_row)}};
    Index weight = {.at = {at[1], at[2], channel, tap_row}};
    for (int i = 0; i < count; i++) {
        for (int64_t tap = 0; tap < row->taps; tap++) {
            int64_t column = column_of(row, first + i, tap);
            if (column < 0 || column >= row->length)
                continue;
            source.at[4] = ir_add(builder, ir_multiply(builder, shift, convolution->x.windows.stride),
                                  ir_index(builder, column));
            weight.at[4] = ir_index(builder, tap);
            IrValue *a = convolution_load(convolution, &convolution->images,
                                          convolution_offset(builder, &convolution->images, source));
            IrValue *b = convolution_load(convolution, &convolution->kernels,
                                          convolution_offset(builder, &convolution->kernels, weight));
            sums_add(&sums, i, ir_multiply(builder, a, b));
        }
    }
    sums_leave(&sums, 0);
    for (int i = 0; i < count; i++)
        ir_store(builder, row->sums, ir_add(builder, shift, ir_index(builder, first + i)),
                 sums.values.items[i]);
}

static void add_row(Row *row)
{
    const Convolution *convolution = row->convolution;
    IrBuilder *builder = convolution->builder;
    IrRegion *outside = builder->region;
    IrValue *zero = ir_index(builder, 0);
    for (int64_t first = 0, tiles = 1; first < row->count; first += tiles * TILE) {
        for (tiles = 1; is_interior(row, first) && is_interior(row, first + tiles * TILE);)
            tiles++;
        IrValue *tile = loop_begin(builder, zero, ir_index(builder, tiles), IR_LOOP_SEQUENTIAL);
        add_tile(row, first, ir_multiply(builder, tile, ir_index(builder, TILE)));
        builder->region = outside;
    }
    Index index = row->index;
    index.at[4] = loop_begin(builder, zero, convolution->x.windows.count, IR_LOOP_SEQUENTIAL);
    convolution_finish(convolution, index, NULL, ir_load(builder, row->sums, index.at[4]));
}

bool convolution_by_rows(const Convolution *convolution)
{
    Scheduler *scheduler = convolution->scheduler;
    IrBuilder *builder = convolution->builder;
    const ImageAxis *x = &convolution->x;
    IrValue *sizes[] = {x->windows.count,   x->windows.stride, x->windows.dilation,
                        x->windows.padding, x->length,         x->taps};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (!ir_is_constant(sizes[i]) || sizes[i]->integer > INT16_MAX || sizes[i]->integer < 0)
            return false;
    Row row = {convolution,       sizes[0]->integer, sizes[1]->integer,        sizes[2]->integer,
               sizes[3]->integer, sizes[4]->integer, .taps = sizes[5]->integer};
    int edge_tiles = 0;
    for (int64_t first = 0; first < row.count; first += TILE)
        edge_tiles += !is_interior(&row, first);
    if (builder->module->target.is_device || ir_element_is_float(convolution->element) ||
        !ir_is_number(x->windows.spacing, 1) || row.count < 2 || row.count > LONGEST_ROW ||
        row.taps > MOST_TAPS || edge_tiles > MOST_EDGE_TILES)
        return false;
    IrShape rows = shape_part(schedule_shape(scheduler, convolution->op->results.items[0]), 0, 4);
    IrValue *work = ir_shape_count(
        builder, (IrShape){4, {convolution->inputs, convolution->y.taps, x->taps, x->windows.count}});
    Nest nest = nest_plan(builder, rows, work, false);
    IrValues tensors = group_tensors(scheduler, convolution->members);
    group_attach(scheduler, convolution->members, kernel_begin(scheduler, tensors));
    row.sums = ir_local(builder, convolution->element, row.count);
    row.index = nest_begin(scheduler, &nest);
    add_row(&row);
    group_finish(scheduler, convolution->members, kernel_end(scheduler, tensors, nest.chunks, nest.work));
    return true;
}
