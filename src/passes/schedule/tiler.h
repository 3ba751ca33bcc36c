/* A convolution in register tiles, after Zhang, Franchetti and Low, "High performance zero-memory overhead
 * direct convolutions" (2018). The lanes of a vector are output channels, and the rows of a tile are
 * positions along one row of the result. Each step loads one tap's weights, and broadcasts the elements of
 * the image that meet it.
 *
 *     for each panel of channels, and each band of rows:
 *         for each block of input channels:
 *             pack the block's weights, with the panel's channels side by side
 *             for each row of the band, and each tile: add its sums to the band's
 *         for each channel and position: apply the epilogue          (`tile` transposes this in blocks)
 *
 * A tile at the end of a row leaves out the taps that would fall outside. Where the result has its channels
 * last, and one block holds all the terms, the epilogue follows each tile.
 *
 * A depthwise convolution has groups in the lanes instead. Each lane then needs an element of its own image,
 * so unless the channels are last, the rows under a band are first *staged*: transposed, as the weights are.
 *
 * Narrow integers are staged and packed as *words* of several channels, for the instructions that
 * `integer_product.c` describes. The tiles then take a word for a channel. */
#ifndef FABER_PASSES_SCHEDULE_TILER_H
#define FABER_PASSES_SCHEDULE_TILER_H

#include "passes/schedule/convolution.h"

enum { MOST_ROWS = 14 };

/* Memory that is private to a chunk. */
typedef struct Scratch {
    IrValue *size, *buffer, *base;
} Scratch;

/* Part of an axis. */
typedef struct Stretch {
    IrValue *first, *count;
} Stretch;

/* How long a sum waits in `sums` for the epilogue. */
typedef enum Waiting { WAIT_FOR_BAND, WAIT_FOR_TILE, WAIT_NOWHERE } Waiting;

typedef struct Tiler {
    const Convolution *convolution;
    IrBuilder *builder;
    bool is_depthwise;
    bool has_constant_kernels; /* that are to be packed while compiling */
    bool stages;
    Waiting waiting;
    int per_word;    /* Word w holds the channels w, w + inputs, … */
    IrValue *inputs; /* in words */
    /* A tile is `images` × `rows` positions by `vectors`, which hold `width` lanes. */
    int images, rows, vectors;
    bool shares_columns; /* a step takes a whole row of taps, and loads each element of the image once */
    IrValue *width;
    IrValue *block_channels, *block_taps, *band_images, *band_rows; /* the most in one; taps count by rows */
    IrValue *band_positions, *staged_rows;
    IrValue *bands_per_image, *bands, *run; /* a run of bands is long enough to repay packing */
    bool has_one_block;
    bool shares_staging; /* among all the panels, whose loop is then inside that over bands */
    IrValue *packed;     /* all the panels, where the kernels are constant; or NULL */
    Scratch panel, sums, staged;

    /* Where the loops are. The lanes are channels of one group, or groups for one channel. */
    IrValue *group, *output, *used_lanes;
    Stretch batch, band, channels, taps;
    IrValue *image, *row;
    Strided source; /* of the images. Its index counts from the band's image, the panel's group and the
                       block's channel. */
} Tiler;

static inline int64_t parts_of(int64_t count, int64_t most)
{
    return count > most ? (count + most - 1) / most : 1;
}

static inline IrValue *scaled_sum(IrBuilder *builder, IrValue *major, IrValue *size, IrValue *minor)
{
    return ir_add(builder, ir_multiply(builder, major, size), minor);
}

static inline IrValue *count_up_to(IrBuilder *builder, IrValue *count, IrLoopKind kind)
{
    return loop_begin(builder, ir_index(builder, 0), count, kind);
}

static inline IrValue *scratch_offset(const Tiler *tiler, const Scratch *scratch, IrValue *place,
                                      IrValue *lane)
{
    return ir_add(tiler->builder, scaled_sum(tiler->builder, place, tiler->width, scratch->base), lane);
}

/* The axis that is cut into panels. */
static inline IrValue *tiler_across(const Tiler *tiler)
{
    return tiler->is_depthwise ? tiler->convolution->groups : tiler->convolution->outputs;
}

/* Of the first result of the band, in one of its images and one lane of the panel. */
static inline Index tiler_index(const Tiler *tiler, IrValue *image, IrValue *lane)
{
    IrBuilder *builder = tiler->builder;
    Index index = {.at = {ir_add(builder, tiler->batch.first, image), tiler->group, tiler->output,
                          tiler->band.first, ir_index(builder, 0)}};
    IrValue **channel = &index.at[tiler->is_depthwise ? 1 : 2];
    *channel = ir_add(builder, *channel, lane);
    return index;
}

/* convolution_plan.c: sets the sizes of tiles, blocks and bands. */
void tiler_plan(Tiler *tiler);
/* convolution_packing.c: `packed`, and then the present block's `panel` and `source`. */
bool tiler_can_pack_constants(const Convolution *convolution);
IrValue *tiler_pack_constants(const Tiler *tiler);
void tiler_pack_weights(Tiler *tiler);
void tiler_find_source(Tiler *tiler);
/* convolution_tiles.c: adds the present block's terms to the sums of the band. */
void tiler_add_block(Tiler *tiler);

#endif
