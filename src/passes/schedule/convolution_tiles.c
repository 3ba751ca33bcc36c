/* The register tiles of a convolution, along one row of its result: see `tiler.h`. */
#include "passes/schedule/tiler.h"

enum {
    PREFETCHED_BYTES = 1 << 17,
    CACHE_LINE = 64,
    LONGEST_UNROLLED = 4,
};

/* Positions `first`, `first + 1`, … of a phase, and the taps that each takes. */
typedef struct Tile {
    const Phase *phase;
    IrValue *first;
    int rows;
    Interval taps[MOST_ROWS];
    IrValue *top; /* the place of its windows' first row */
    Interval tap_rows;
    IrValue *lane, *tap_row, *source_row;
    IrValue *turn; /* among `turns` that fetch the next panel; or NULL */
    int64_t turns;
    Sums sums;
} Tile;

/* One tap of channel `first + next`, for the rows in the bit mask. All that a loop's body loads from one
 * tensor lies at constant distances from one offset. */
static void add_step(const Tiler *tiler, Tile *tile, unsigned rows, IrValue *tap, IrValue *first,
                     IrValue *next)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    const ImageAxis *x = &convolution->x;
    IrValue *place =
        scaled_sum(builder, first, tiler->taps.count, ir_subtract(builder, tile->tap_row, tiler->taps.first));
    IrValue *offset =
        scratch_offset(tiler, &tiler->panel, scaled_sum(builder, place, x->taps, tap), tile->lane);
    IrValue *per_channel =
        ir_multiply(builder, ir_multiply(builder, tiler->taps.count, x->taps), tiler->width);
    IrValue *weight = ir_load(builder, tiler->panel.buffer, scaled_sum(builder, next, per_channel, offset));

    const Strided *images = &tiler->source;
    IrValue *column = ir_multiply(builder, tile->first, x->windows.stride);
    IrValue *shift = convolution_source(builder, x, tile->phase->start, tap);
    IrValue *pitch = images->strides[4];
    Index index = {.at = {tiler->image, tiler->is_depthwise ? tile->lane : ir_index(builder, 0), first,
                          tile->source_row, column}};
    offset = scaled_sum(builder, next, images->strides[2], convolution_offset(builder, images, index));
    offset = scaled_sum(builder, shift, pitch, offset);
    for (int i = 0; i < tiler->images * tile->rows; i++) {
        if (!(rows >> i % tile->rows & 1))
            continue;
        shift = ir_multiply(builder, ir_index(builder, i % tile->rows),
                            ir_multiply(builder, x->windows.stride, pitch));
        IrValue *at =
            ir_add(builder, offset,
                   scaled_sum(builder, ir_index(builder, i / tile->rows), images->strides[0], shift));
        IrValue *element = convolution_load(convolution, images, at);
        IrValue **sum = &tile->sums.values.items[i];
        *sum = tiler->per_word == 1 ? ir_add(builder, *sum, ir_multiply(builder, element, weight))
                                    : ir_dot(builder, tiler->per_word == 2 ? IR_DOT_PAIRS : IR_DOT_BYTES,
                                             *sum, element, weight);
    }
}

static bool has_few_channels(const Tiler *tiler)
{
    const IrValue *channels = tiler->channels.count;
    return !tiler->is_depthwise && ir_is_constant(channels) && channels->integer <= LONGEST_UNROLLED;
}

static void enter_tap_rows(const Tiler *tiler, Tile *tile)
{
    const ImageAxis *y = &tiler->convolution->y;
    tile->tap_row = sums_loop_taps(&tile->sums, y, tile->top, tile->tap_rows);
    tile->source_row = convolution_source(tiler->builder, y, tile->top, tile->tap_row);
}

/* Large kernels come from far away, so the tiles of a band take turns to fetch the next panel. */
static void take_turn(const Tiler *tiler, Tile *tile)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    IrValue *rows = ir_index(builder, tiler->rows);
    IrValue *tiles = index_divide_up(builder, tile->phase->count, rows);
    IrValue *turns = ir_multiply(builder, ir_multiply(builder, tiler->band_rows, tiles), convolution->y.taps);
    if (tiler->is_depthwise || tiler->block_taps != convolution->y.taps || !ir_is_constant(turns) ||
        !turns->integer ||
        ir_type_count(convolution->op->operands.items[1]->type) <
            PREFETCHED_BYTES / ir_element_size(convolution->kernels.tensor->type->element))
        return;
    IrValue *turn = scaled_sum(builder, tiler->image, tiler->band_rows, tiler->row);
    turn = scaled_sum(builder, turn, tiles, index_divide_up(builder, tile->first, rows));
    tile->turn = scaled_sum(builder, turn, convolution->y.taps, tile->tap_row);
    tile->turns = turns->integer;
}

/* In step number `step` of the turn's `steps`. Fetching the turn's share all at once would stall the sums. */
static void prefetch_packed(const Tiler *tiler, const Tile *tile, IrValue *step, IrValue *steps)
{
    IrBuilder *builder = tiler->builder;
    if (!tile->turn || !tiler->packed)
        return;
    int64_t panel = tiler->panel.size->integer * tiler->width->integer, share = parts_of(panel, tile->turns);
    IrValue *start = scaled_sum(builder, tile->turn, ir_index(builder, share),
                                ir_add(builder, tiler->panel.base, ir_index(builder, panel)));
    IrValue *pace = index_divide_up(builder, ir_index(builder, share), steps);
    ir_append(builder, IR_PREFETCH, IR_VALUES(tiler->packed, scaled_sum(builder, step, pace, start)),
              (IrTypes){0}, NULL);
}

/* The innermost loop is over channels or, if those are few, over rows of taps. It is never along a row of
 * taps: the C compiler would keep the image's elements for the next tap, and run out of registers. */
static void add_taps(const Tiler *tiler, Tile *tile, unsigned rows, Interval taps)
{
    IrBuilder *builder = tiler->builder;
    int depth = tile->sums.depth;
    IrValue *tap = sums_loop_taps(&tile->sums, &tiler->convolution->x, tile->phase->start, taps);
    IrValue *channels = tiler->channels.count;
    int64_t unrolled = 1;
    if (has_few_channels(tiler)) {
        enter_tap_rows(tiler, tile);
        unrolled = channels->integer;
    }
    IrValue *step = ir_index(builder, unrolled), *zero = ir_index(builder, 0);
    IrValue *steps = ir_binary(builder, IR_DIVIDE, channels, step);
    IrValue *first = sums_loop(&tile->sums, (Interval){zero, steps});
    prefetch_packed(tiler, tile, scaled_sum(builder, tap, steps, first),
                    ir_multiply(builder, tiler->convolution->x.taps, steps));
    for (int64_t i = 0; i < unrolled; i++)
        add_step(tiler, tile, rows, tap, ir_multiply(builder, first, step), ir_index(builder, i));
    sums_leave(&tile->sums, depth);
}

/* Kernels that are packed at run time lie a lane at a time, so each turn fetches a few lanes. */
static void prefetch_lanes(const Tiler *tiler, const Tile *tile)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    const Strided *kernels = &convolution->kernels;
    int per_line = CACHE_LINE / ir_element_size(kernels->tensor->type->element);
    if (!tile->turn || tiler->packed || tiler->per_word > 1 ||
        !ir_is_number(kernels->strides[2], tiler->panel.size->integer / tiler->block_channels->integer))
        return;
    IrValue *each = index_divide_up(builder, tiler->width, ir_index(builder, tile->turns));
    IrValue *first = ir_multiply(builder, tile->turn, each), *zero = ir_index(builder, 0);
    Sums none = sums_begin(builder, convolution->element, 0);
    IrValue *lane = sums_loop(
        &none, (Interval){first, index_minimum(builder, ir_add(builder, first, each), tiler->width)});
    Index next = {
        .at = {tiler->group, ir_add(builder, tiler->output, lane), tiler->channels.first, zero, zero}};
    IrValue **moved = &next.at[tiler->has_one_block ? 1 : 2];
    *moved = ir_add(builder, *moved, tiler->has_one_block ? tiler->width : tiler->block_channels);
    IrValue *start = convolution_offset(builder, kernels, next);
    IrValue *line =
        sums_loop(&none, (Interval){zero, ir_index(builder, parts_of(tiler->panel.size->integer, per_line))});
    ir_append(builder, IR_PREFETCH,
              IR_VALUES(kernels->tensor, scaled_sum(builder, line, ir_index(builder, per_line), start)),
              (IrTypes){0}, NULL);
    sums_leave(&none, 0);
}

/* In the order of the image's columns, so that each element dies before the next is loaded. */
static void add_columns(const Tiler *tiler, Tile *tile)
{
    IrBuilder *builder = tiler->builder;
    IrValue *zero = ir_index(builder, 0);
    IrValue *channel = sums_loop(&tile->sums, (Interval){zero, tiler->channels.count});
    prefetch_packed(tiler, tile, channel, tiler->channels.count);
    int taps = (int)tiler->convolution->x.taps->integer;
    for (int column = 0; column < tile->rows + taps - 1; column++) {
        for (int row = column < taps ? 0 : column - taps + 1; row <= column && row < tile->rows; row++) {
            int tap = column - row;
            if (tile->taps[row].begin->integer <= tap && tap < tile->taps[row].end->integer)
                add_step(tiler, tile, 1U << row, ir_index(builder, tap), channel, zero);
        }
    }
}

/* Runs of taps that the same rows take. */
static void add_runs(const Tiler *tiler, Tile *tile)
{
    IrBuilder *builder = tiler->builder;
    IrValue *taps = tiler->convolution->x.taps;
    if (!ir_is_constant(tile->taps[0].begin) || !ir_is_constant(tile->taps[0].end) || !ir_is_constant(taps)) {
        add_taps(tiler, tile, ~0U, tile->taps[0]);
        return;
    }
    if (tiler->shares_columns && !has_few_channels(tiler)) {
        add_columns(tiler, tile);
        return;
    }
    bool is_short = tiler->is_depthwise && taps->integer <= LONGEST_UNROLLED + 1;
    for (int64_t tap = 0, end = 0; tap < taps->integer; tap = end) {
        unsigned rows = 0;
        end = is_short ? tap + 1 : taps->integer;
        for (int row = 0; row < tile->rows; row++) {
            int64_t own_begin = tile->taps[row].begin->integer, own_end = tile->taps[row].end->integer;
            int64_t change = tap < own_begin ? own_begin : own_end;
            rows |= (unsigned)(own_begin <= tap && tap < own_end) << row;
            end = change > tap && change < end ? change : end;
        }
        if (rows)
            add_taps(tiler, tile, rows, (Interval){ir_index(builder, tap), ir_index(builder, end)});
    }
}

/* Into the band's sums, or the tile's own. */
static void store_sums(const Tiler *tiler, const Tile *tile)
{
    IrBuilder *builder = tiler->builder;
    IrWindows x = tiler->convolution->x.windows;
    IrValue *place = ir_index(builder, 0), *plane = ir_index(builder, tile->rows),
            *step = ir_index(builder, 1);
    if (tiler->waiting == WAIT_FOR_BAND) {
        place = scaled_sum(builder, scaled_sum(builder, tiler->image, tiler->band_rows, tiler->row), x.count,
                           scaled_sum(builder, tile->first, x.spacing, tile->phase->phase));
        plane = ir_multiply(builder, tiler->band_rows, x.count);
        step = x.spacing;
    }
    for (int i = 0; i < tile->rows * tiler->images; i++) {
        IrValue *shift = scaled_sum(builder, ir_index(builder, i / tile->rows), plane,
                                    ir_multiply(builder, ir_index(builder, i % tile->rows), step));
        IrValue *offset =
            scaled_sum(builder, shift, tiler->width, scratch_offset(tiler, &tiler->sums, place, tile->lane));
        IrValue *sum = tile->sums.values.items[i];
        ir_store(builder, tiler->sums.buffer, offset,
                 tiler->has_one_block ? sum
                                      : ir_add(builder, ir_load(builder, tiler->sums.buffer, offset), sum));
    }
}

static void finish_sum(const Tiler *tiler, const Tile *tile, IrValue *image, IrValue *row, IrValue *lane,
                       IrValue *sum)
{
    IrBuilder *builder = tiler->builder;
    Index index = tiler_index(tiler, ir_add(builder, tiler->image, image), lane);
    index.at[3] = ir_add(builder, index.at[3], tiler->row);
    index.at[4] = scaled_sum(builder, ir_add(builder, tile->first, row),
                             tiler->convolution->x.windows.spacing, tile->phase->phase);
    convolution_finish(tiler->convolution, index, NULL, sum);
}

static void finish_in_registers(const Tiler *tiler, const Tile *tile)
{
    IrBuilder *builder = tiler->builder;
    for (int i = 0; i < tile->rows * tiler->images; i++)
        finish_sum(tiler, tile, ir_index(builder, i / tile->rows), ir_index(builder, i % tile->rows),
                   tile->lane, tile->sums.values.items[i]);
}

static void finish_stored_tile(const Tiler *tiler, const Tile *tile)
{
    IrBuilder *builder = tiler->builder;
    IrRegion *outside = builder->region;
    IrValue *rows = ir_index(builder, tile->rows);
    IrValue *image = count_up_to(builder, ir_index(builder, tiler->images), IR_LOOP_SEQUENTIAL);
    IrValue *row = count_up_to(builder, rows, IR_LOOP_SEQUENTIAL);
    IrValue *lane = count_up_to(builder, tiler->used_lanes, IR_LOOP_VECTOR);
    IrValue *offset = scratch_offset(tiler, &tiler->sums, scaled_sum(builder, image, rows, row), lane);
    finish_sum(tiler, tile, image, row, lane, ir_load(builder, tiler->sums.buffer, offset));
    builder->region = outside;
}

/* A tile that is not in the interior has one row, or a constant `first`. */
static void add_tile(const Tiler *tiler, const Phase *phase, IrValue *first, int rows, bool is_interior)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    const ImageAxis *y = &convolution->y, *x = &convolution->x;
    IrValue *zero = ir_index(builder, 0);
    Tile tile = {phase, first, rows, .sums = sums_begin(builder, convolution->element, rows * tiler->images)};
    for (int row = 0; row < rows; row++) {
        IrValue *start =
            scaled_sum(builder, ir_add(builder, first, ir_index(builder, row)), phase->step, phase->start);
        tile.taps[row] = is_interior ? (Interval){zero, x->taps} : convolution_taps(builder, x, start);
    }
    IrValue *top = convolution_start(builder, y, ir_add(builder, tiler->band.first, tiler->row));
    Interval taps = convolution_taps(builder, y, top);
    if (tiler->block_taps != y->taps)
        taps = (Interval){
            index_maximum(builder, taps.begin, tiler->taps.first),
            index_minimum(builder, taps.end, ir_add(builder, tiler->taps.first, tiler->taps.count))};

    tile.lane = ir_for_begin(builder, IR_NO_VALUES)->parameters.items[0];
    tile.top = top;
    tile.tap_rows = taps;
    if (!has_few_channels(tiler)) {
        enter_tap_rows(tiler, &tile);
        take_turn(tiler, &tile);
        prefetch_lanes(tiler, &tile);
    }
    add_runs(tiler, &tile);
    sums_leave(&tile.sums, 0);
    (tiler->waiting == WAIT_NOWHERE ? finish_in_registers : store_sums)(tiler, &tile);
    ir_for_end(builder, zero, tiler->width, IR_NO_VALUES, IR_NO_VALUES,
               &(IrAttributes){.integer = IR_LOOP_VECTOR, .interleave = tiler->vectors});
    if (tiler->waiting == WAIT_FOR_TILE)
        finish_stored_tile(tiler, &tile);
}

static void add_interior(const Tiler *tiler, const Phase *phase, IrValue *first, IrValue *tiles, int rows)
{
    IrBuilder *builder = tiler->builder;
    IrRegion *outside = builder->region;
    if (!ir_is_number(tiles, 0))
        add_tile(tiler, phase,
                 scaled_sum(builder, count_up_to(builder, tiles, IR_LOOP_SEQUENTIAL), ir_index(builder, rows),
                            first),
                 rows, true);
    builder->region = outside;
}

/* Where the sizes are known, whole tiles lie between two that share what is left. */
static bool add_known_phase(const Tiler *tiler, const Phase *phase)
{
    IrBuilder *builder = tiler->builder;
    if (!ir_is_constant(phase->count) || !ir_is_constant(phase->start) || !ir_is_constant(phase->step) ||
        !ir_is_constant(phase->interior.end) || !ir_is_constant(tiler->convolution->x.last) ||
        !ir_is_constant(tiler->convolution->x.taps) ||
        !ir_is_constant(tiler->convolution->x.windows.dilation))
        return false;
    int64_t count = phase->count->integer, tiles = parts_of(count, tiler->rows);
    int64_t before = phase->interior.begin->integer, after = count - phase->interior.end->integer;
    if (!before && !after && count % tiles == 0) {
        add_interior(tiler, phase, ir_index(builder, 0), ir_index(builder, count ? tiles : 0),
                     (int)(count / tiles));
        return true;
    }
    int rows = (int)parts_of(count, tiles);
    int64_t middle = tiles > 2 ? tiles - 2 : 0, left = count - middle * rows;
    int last = tiles > 1 ? (int)left / 2 : 0, first = (int)left - last;
    if (middle && (before > first || after > last))
        return false;
    add_tile(tiler, phase, ir_index(builder, 0), first, false);
    add_interior(tiler, phase, ir_index(builder, first), ir_index(builder, middle), rows);
    if (last)
        add_tile(tiler, phase, ir_index(builder, count - last), last, false);
    return true;
}

/* Otherwise, what whole tiles of the interior leave is taken a position at a time. */
static void add_phase(const Tiler *tiler, IrValue *number)
{
    IrBuilder *builder = tiler->builder;
    Phase phase = convolution_phase(builder, &tiler->convolution->x, number);
    if (add_known_phase(tiler, &phase))
        return;
    IrRegion *outside = builder->region;
    IrValue *rows = ir_index(builder, tiler->rows), *begin = phase.interior.begin;
    IrValue *tiles = ir_binary(builder, IR_DIVIDE, ir_subtract(builder, phase.interior.end, begin), rows);
    IrValue *covered = ir_multiply(builder, tiles, rows);
    add_interior(tiler, &phase, begin, tiles, tiler->rows);
    IrValue *i = count_up_to(builder, ir_subtract(builder, phase.count, covered), IR_LOOP_SEQUENTIAL);
    add_tile(tiler, &phase,
             ir_select(builder, ir_binary(builder, IR_LESS, i, begin), i, ir_add(builder, i, covered)), 1,
             false);
    builder->region = outside;
}

void tiler_add_block(Tiler *tiler)
{
    IrBuilder *builder = tiler->builder;
    IrValue *spacing = tiler->convolution->x.windows.spacing, *images = ir_index(builder, tiler->images);
    IrValue *image =
        count_up_to(builder, ir_binary(builder, IR_DIVIDE, tiler->batch.count, images), IR_LOOP_SEQUENTIAL);
    tiler->image = ir_multiply(builder, image, images);
    tiler->row = count_up_to(builder, tiler->band.count, IR_LOOP_SEQUENTIAL);
    if (ir_is_number(spacing, 2)) {
        add_phase(tiler, ir_index(builder, 0));
        add_phase(tiler, ir_index(builder, 1));
    } else {
        add_phase(tiler, count_up_to(builder, spacing, IR_LOOP_SEQUENTIAL));
    }
}
