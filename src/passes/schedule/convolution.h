/* What the two forms of a convolution share. `ir/convolution.h` defines the op. */
#ifndef FABER_PASSES_SCHEDULE_CONVOLUTION_H
#define FABER_PASSES_SCHEDULE_CONVOLUTION_H

#include "ir/convolution.h"
#include "passes/schedule/scheduler.h"

/* Places along an axis are counted before the division by the spacing. */
typedef struct ImageAxis {
    IrWindows windows;
    IrValue *length, *taps;
    IrValue *last; /* the place of the image's last element */
} ImageAxis;

typedef struct Convolution {
    Scheduler *scheduler;
    IrBuilder *builder;
    Members members;
    const IrOp *op;
    IrElement element;
    IrValue *batch, *groups, *inputs, *outputs; /* the channels are those of one group */
    ImageAxis y, x;
    Strided images, kernels;
    bool has_channels_last; /* in the result */
} Convolution;

typedef struct Interval {
    IrValue *begin, *end;
} Interval;

/* The positions `phase`, `phase + spacing`, … of a row. The same taps meet whole places at each of them. */
typedef struct Phase {
    IrValue *phase, *count;
    IrValue *start, *step; /* the place of the first window, and the distance to the next */
    Interval interior;     /* those whose windows lie wholly inside */
} Phase;

/* Sums on their way through nested loops and tests. */
typedef struct Sums {
    IrBuilder *builder;
    IrValues values;
    int depth;
    struct {
        IrValues before;
        Interval loop;
        IrValue *condition;
    } levels[IR_MAX_RANK];
} Sums;

Sums sums_begin(IrBuilder *builder, IrElement element, int count);
/* Enters a sequential loop, and gives its index. */
IrValue *sums_loop(Sums *sums, Interval loop);
/* Enters a loop over these taps of the window at `start`, which passes over those that meet a fraction. */
IrValue *sums_loop_taps(Sums *sums, const ImageAxis *axis, IrValue *start, Interval taps);
void sums_add(Sums *sums, int which, IrValue *term);
/* Leaves all that was entered since `depth`. */
void sums_leave(Sums *sums, int depth);

IrValue *convolution_start(IrBuilder *builder, const ImageAxis *axis, IrValue *position);
/* The taps of the window at `start` that lie inside the image. */
Interval convolution_taps(IrBuilder *builder, const ImageAxis *axis, IrValue *start);
/* The index in the image that a tap meets. */
IrValue *convolution_source(IrBuilder *builder, const ImageAxis *axis, IrValue *start, IrValue *tap);
Phase convolution_phase(IrBuilder *builder, const ImageAxis *axis, IrValue *phase);
/* Of an element of the images or the kernels. */
IrValue *convolution_offset(IrBuilder *builder, const Strided *operand, Index index);
IrValue *convolution_load(const Convolution *convolution, const Strided *operand, IrValue *offset);
/* Applies the rest of the group to the sum that lies `further` positions after `index`, which is along the
 * axes [B, G, O, H', W']. Those positions may run on into later rows; with NULL there are none. */
void convolution_finish(const Convolution *convolution, Index index, IrValue *further, IrValue *sum);

/* In the tiles of `tiler.h`, with output channels in the lanes of vectors, or else groups. */
void convolution_in_tiles(const Convolution *convolution, bool has_groups_in_lanes);
/* convolution_rows.c: for integers in plain C. False, with nothing built, unless the sizes along a row are
 * known and modest. */
bool convolution_by_rows(const Convolution *convolution);

#endif
