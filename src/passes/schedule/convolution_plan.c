/* The sizes of a tiled convolution's parts: see `tiler.h`. */
#include <math.h>

#include "ir/ranges.h"
#include "passes/schedule/tiler.h"

enum {
    MOST_DEPTHWISE_ROWS = 7,
    LATENCY = 9,            /* sums that keep two multiply-add units of four cycles busy: 8 just fail to */
    PANEL_BYTES = 24 << 10, /* with the rows of the image under a tile, it stays in the first-level cache */
    PACKED_POSITIONS = 800, /* that use a panel, so that packing it costs under 2% */
    SHORT_BAND = 128,       /* positions, where one packed panel serves all bands */
    DEPTHWISE_BAND = 1024,  /* elements of the image, of which two rows are transposed twice */
    PACKING_COST = 7,       /* of one vector, in multiply-adds */
    LEAST_EXPORTED_SCRATCH = 7 << 10, /* bytes; or about a tenth of what the layer reads and writes */
    CACHED_WEIGHTS = 128 << 10, /* bytes that stay in the second-level cache from one band to the next */
    MOST_DEPTHWISE_LANES = 256,
    LONGEST_EPILOGUE_IN_TILE = 10, /* ops; it is written out for each sum */
    MOST_SHARING_TAPS = 5,
    FEWEST_SHARING_ROWS = 7,
    FEWEST_SHARING_CHANNELS = 8,
    ASSUMED_SIZE = 64,
};

static int64_t size_or_assumed(const IrValue *size)
{
    return ir_is_constant(size) ? size->integer : ASSUMED_SIZE;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The most taps in a panel of this many lanes, positions in a band, and staged words. */
typedef struct Room {
    int64_t taps, positions, staged;
} Room;

/* Firmware has little memory beside its activations, so an export keeps its scratch in proportion to those.
 */
static Room room_for(const Tiler *tiler, int64_t width)
{
    const Convolution *convolution = tiler->convolution;
    int64_t size = ir_element_size(convolution->element);
    Room room = {PANEL_BYTES / (width * size), PACKED_POSITIONS, PANEL_BYTES / size};
    int64_t images = ir_type_count(convolution->op->operands.items[0]->type);
    int64_t results = ir_type_count(convolution->op->results.items[0]->type);
    if (convolution->builder->module->target.has_runtime || images == IR_DYNAMIC || results == IR_DYNAMIC)
        return room;
    int64_t vectors =
        larger((images + results + ir_type_count(convolution->op->operands.items[1]->type) / 2) / 10,
               LEAST_EXPORTED_SCRATCH / size) /
        width;
    if (!tiler->has_constant_kernels) {
        room.taps = smaller(room.taps, 2 * vectors / 3);
        vectors -= room.taps;
    }
    room.positions = smaller(room.positions, vectors);
    room.staged = vectors * width / 2;
    return room;
}

/* For one vector of channels and one row of positions. A panel that holds all its taps is packed only once.
 */
static double packing_cost(const Tiler *tiler, int64_t width, int64_t count)
{
    const Convolution *convolution = tiler->convolution;
    Room room = room_for(tiler, width);
    double taps = (double)size_or_assumed(tiler->inputs) * (double)size_or_assumed(convolution->y.taps) *
                  (double)size_or_assumed(convolution->x.taps);
    return tiler->has_constant_kernels || taps <= (double)room.taps
               ? 0
               : PACKING_COST / (double)larger(room.positions / count, 1);
}

/* A step of a tile takes a slot for each multiply-add, unless loads or latency take longer, and one for
 * its share of the loops around it. */
static double step_cost(int64_t positions, int vectors)
{
    return fmax(fmax((double)positions * vectors, (double)positions + vectors), LATENCY) + 1;
}

/* Overlapping windows let a tile of one vector use each element of the image for a whole row of taps. That
 * takes 1.6 instructions for each multiply-add, where 6 × 2 takes 2, and is 20% quicker on a core that
 * another thread shares. With 32 registers the plain tiles take as few. */
static bool choose_sharing_tile(Tiler *tiler, int lanes)
{
    const Convolution *convolution = tiler->convolution;
    const ImageAxis *x = &convolution->x;
    int registers = tiler->builder->module->target.registers;
    if (tiler->is_depthwise || tiler->per_word > 1 || registers > 16 || !ir_is_number(x->windows.stride, 1) ||
        !ir_is_number(x->windows.dilation, 1) || !ir_is_number(x->windows.spacing, 1) ||
        !ir_is_constant(x->taps) || x->taps->integer < 3 || x->taps->integer > MOST_SHARING_TAPS ||
        size_or_assumed(x->windows.count) < FEWEST_SHARING_ROWS ||
        size_or_assumed(convolution->inputs) < FEWEST_SHARING_CHANNELS)
        return false;
    tiler->shares_columns = true;
    tiler->images = tiler->vectors = 1;
    tiler->rows = registers - (int)x->taps->integer - 3;
    tiler->width = ir_index(tiler->builder, lanes);
    return true;
}

static void choose_tile(Tiler *tiler, int lanes)
{
    const Convolution *convolution = tiler->convolution;
    int64_t count = parts_of(
        size_or_assumed(convolution->x.windows.count),
        ir_is_constant(convolution->x.windows.spacing) ? convolution->x.windows.spacing->integer : 1);
    tiler->images = tiler->vectors = 1;
    tiler->rows = MOST_DEPTHWISE_ROWS;
    IrValue *plane = ir_multiply(tiler->builder, convolution->y.windows.count, convolution->x.windows.count);
    bool joins_images = !tiler->stages && ir_is_constant(convolution->batch) && ir_is_constant(plane) &&
                        plane->integer <= SHORT_BAND;
    double least = INFINITY;
    for (int vectors = 1; !tiler->is_depthwise && vectors <= 4; vectors++) {
        /* Beside the sums, the registers hold a tap's weights and an element of the image. With none to
         * spare, gcc loads several vectors of weights again for each row, and 4 × 3 is 30% slower than 6 × 2.
         */
        int most = (tiler->builder->module->target.registers - vectors - 1 - (vectors > 1)) / vectors;
        most = most < MOST_ROWS ? most : MOST_ROWS;
        for (int images = 1; images <= (joins_images ? most : 1); images++) {
            int rows = most / images;
            int64_t tiles = parts_of(count, rows), longer = count % tiles;
            double cost = (double)longer * step_cost((count / tiles + 1) * images, vectors) +
                          (double)(tiles - longer) * step_cost(count / tiles * images, vectors);
            cost += images * vectors * packing_cost(tiler, (int64_t)vectors * lanes, count);
            cost *=
                (double)parts_of(size_or_assumed(convolution->outputs), (int64_t)vectors * lanes) / images;
            if (cost < least && convolution->batch->integer % images == 0) {
                least = cost;
                tiler->images = images;
                tiler->rows = rows;
                tiler->vectors = vectors;
            }
        }
    }
    tiler->width = ir_index(tiler->builder, (int64_t)tiler->vectors * lanes);
}

/* How many of `count` items, each of size `each`, go into `room`: at least one, and a divisor if one is near.
 */
static IrValue *fitting(IrBuilder *builder, IrValue *count, IrValue *each, int64_t room)
{
    IrValue *one = ir_index(builder, 1);
    IrValue *most = ir_binary(builder, IR_DIVIDE, ir_index(builder, room), index_maximum(builder, each, one));
    most = index_maximum(builder, index_minimum(builder, most, count), one);
    for (int64_t part = most->integer; ir_is_constant(most) && 3 * part >= most->integer; part--)
        if (count->integer % part == 0)
            return ir_index(builder, part);
    return most;
}

/* Of an op and all that is computed inside it, until there are more than `most`. */
static int count_arithmetic(const IrOp *op, int most)
{
    int count = ir_op_has(op, IR_TRAIT_COSTLY) ? most + 1 : ir_op_has(op, IR_TRAIT_ELEMENTWISE);
    for (size_t i = 0; op->code != IR_CONVOLVE && count <= most && i < op->operands.count; i++) {
        const IrOp *source = op->operands.items[i]->op;
        if (source && source->fusion.inlined)
            count += count_arithmetic(source, most - count);
    }
    return count;
}

/* A depthwise sum has so few terms that storing it would add a third to its time. Other tiles fill the
 * registers, and have none for the epilogue's operands. */
static Waiting choose_waiting(const Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    if (!convolution->has_channels_last || !tiler->has_one_block)
        return WAIT_FOR_BAND;
    int ops = 0;
    for (size_t i = 0; i < convolution->members.count; i++)
        ops += count_arithmetic(convolution->members.items[i], LONGEST_EPILOGUE_IN_TILE);
    IrValue *left_over = ir_binary(tiler->builder, IR_REMAINDER, tiler_across(tiler), tiler->width);
    return ops <= LONGEST_EPILOGUE_IN_TILE && ir_is_number(left_over, 0) && tiler->is_depthwise
               ? WAIT_NOWHERE
               : WAIT_FOR_TILE;
}

static void choose_blocks(Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    const ImageAxis *y = &convolution->y, *x = &convolution->x;
    IrValue *one = ir_index(builder, 1);
    Room room = room_for(tiler, tiler->width->integer);
    tiler->block_taps = fitting(builder, y->taps, x->taps, room.taps);
    IrValue *taps = ir_multiply(builder, tiler->block_taps, x->taps);
    tiler->block_channels = tiler->is_depthwise ? one : fitting(builder, tiler->inputs, taps, room.taps);
    tiler->has_one_block = tiler->block_channels == tiler->inputs && tiler->block_taps == y->taps;
    tiler->panel.size = ir_multiply(builder, tiler->block_channels, taps);

    int64_t positions = tiler->has_one_block ? smaller(SHORT_BAND, room.positions) : room.positions;
    IrValue *under_row = ir_multiply(builder, x->length, y->windows.stride);
    tiler->waiting = choose_waiting(tiler);
    /* With nothing staged or waiting, a band is only a share for a thread. */
    int64_t under_band = tiler->stages || tiler->waiting == WAIT_FOR_BAND ? DEPTHWISE_BAND : 1;
    tiler->band_rows = tiler->is_depthwise ? fitting(builder, y->windows.count, under_row, under_band)
                                           : fitting(builder, y->windows.count, x->windows.count, positions);
    if (tiler->per_word > 1)
        tiler->band_rows =
            index_minimum(builder, tiler->band_rows,
                          fitting(builder, y->windows.count,
                                  ir_multiply(builder, under_row, tiler->block_channels), room.staged));
    IrValue *plane = ir_multiply(builder, tiler->band_rows, x->windows.count),
            *images = ir_index(builder, tiler->images);
    tiler->band_images = images;
    if (!tiler->is_depthwise && !tiler->stages && !tiler->has_one_block && ir_is_constant(plane))
        tiler->band_images =
            ir_multiply(builder, images,
                        fitting(builder, ir_binary(builder, IR_DIVIDE, convolution->batch, images),
                                ir_multiply(builder, plane, images), positions));
    tiler->band_positions = ir_multiply(builder, tiler->band_images, plane);
    tiler->sums.size = tiler->waiting == WAIT_FOR_TILE
                           ? ir_index(builder, (int64_t)tiler->images * tiler->rows)
                           : tiler->band_positions;

    IrValue *span =
        scaled_sum(builder, ir_subtract(builder, tiler->band_rows, one), y->windows.stride,
                   ir_multiply(builder, ir_subtract(builder, tiler->block_taps, one), y->windows.dilation));
    tiler->staged_rows = index_minimum(
        builder, ir_add(builder, index_divide_up(builder, span, y->windows.spacing), one), y->length);
    IrValue *staged = ir_multiply(builder, tiler->staged_rows, x->length);
    tiler->staged.size =
        tiler->is_depthwise
            ? staged
            : index_divide_up(builder, ir_multiply(builder, staged, tiler->block_channels), tiler->width);
}

static void choose_words(Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    IrElement images = convolution->images.tensor->type->element,
              kernels = convolution->kernels.tensor->type->element;
    tiler->per_word = 1;
    if (!tiler->is_depthwise && convolution->element == IR_I32 && ir_is_constant(convolution->inputs) &&
        range_fits(range_of_element(images), IR_I16) && range_fits(range_of_element(kernels), IR_I16))
        tiler->per_word =
            images == IR_I8 && kernels == IR_I8 && ir_multiplies_bytes(&tiler->builder->module->target) ? 4
                                                                                                        : 2;
    tiler->inputs =
        index_divide_up(tiler->builder, convolution->inputs, ir_index(tiler->builder, tiler->per_word));
}

/* Groups that are neighbours in the images are read where they lie. If they are so in the result too, a tile
 * runs through many vectors of them before the next begins, and so takes whole lines of the cache. */
static void choose_depthwise_width(Tiler *tiler, int lanes)
{
    const Convolution *convolution = tiler->convolution;
    if (!ir_is_constant(convolution->groups) || !ir_is_number(convolution->images.strides[1], 1))
        return;
    int64_t groups = convolution->groups->integer, unit = groups % lanes ? 1 : lanes;
    int64_t taps = size_or_assumed(convolution->y.taps) * size_or_assumed(convolution->x.taps);
    int64_t width =
        smaller(smaller(groups, MOST_DEPTHWISE_LANES), room_for(tiler, 1).taps / larger(taps, 1)) / unit *
        unit;
    while (width > lanes && groups % width)
        width -= unit;
    if (convolution->has_channels_last && width > lanes)
        tiler->width = ir_index(tiler->builder, width);
    tiler->stages = groups % tiler->width->integer != 0;
}

void tiler_plan(Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    int lanes = builder->module->target.vector_bytes / ir_element_size(convolution->element);
    choose_words(tiler);
    tiler->stages = tiler->is_depthwise || tiler->per_word > 1;
    if (!choose_sharing_tile(tiler, lanes))
        choose_tile(tiler, lanes);
    if (tiler->is_depthwise)
        choose_depthwise_width(tiler, lanes);
    choose_blocks(tiler);
    bool keeps_weights = tiler->has_constant_kernels && tiler->has_one_block &&
                         ir_type_count(convolution->op->operands.items[1]->type) / tiler->per_word <=
                             CACHED_WEIGHTS / ir_element_size(convolution->element);
    tiler->shares_staging = keeps_weights && tiler->per_word > 1;
    IrValue *per_image = index_divide_up(builder, convolution->y.windows.count, tiler->band_rows);
    tiler->bands_per_image = index_maximum(builder, per_image, ir_index(builder, 1));
    tiler->bands =
        ir_multiply(builder, index_divide_up(builder, convolution->batch, tiler->band_images), per_image);
    tiler->run = tiler->has_one_block && !keeps_weights
                     ? fitting(builder, tiler->bands, tiler->band_positions, 2 * (int64_t)PACKED_POSITIONS)
                     : ir_index(builder, 1);
}
