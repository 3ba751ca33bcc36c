/* What the parts of the `grid` stage share. They are listed in the order in which they run. */
#ifndef FABER_PASSES_GRID_LAUNCH_H
#define FABER_PASSES_GRID_LAUNCH_H

#include "ir/grid.h"
#include "ir/kernel.h"
#include "ir/ranges.h"
#include "ir/rewrite.h"

enum {
    GRID_ENOUGH_GROUPS = 132, /* the multiprocessors of an H100 */
    GRID_FEWEST_LANES = 64,
    GRID_ACCESS_BYTES = 16,     /* the most that a lane moves at once. Every tensor is aligned to this. */
    GRID_MOST_NARROW = 1 << 30, /* up to here an index has 32 bits, with room to step past the end */
};

/* An op of the host's, on its way to the device. */
typedef struct Launch {
    IrModule *module;
    IrBuilder *host; /* what it builds comes just before the op */
    const IrOp *op;
    IrGrid *grid;
    /* From the host's function into the one that is being outlined. */
    IrRewriter rewriter;
    IrBuilder builder;
    int64_t op_count;
} Launch;

/* launch.c: what all parts build with. */

void grid_refuse(Launch *launch, bool condition, const char *reason);
/* Gives the new parameter of the function that is being built. */
IrValue *grid_add_argument(Launch *launch, IrBuilder *builder, IrArgument argument, const IrType *type);
IrValue *grid_place(IrBuilder *builder, IrPlace place);
void grid_barrier(IrBuilder *builder);
IrValue *grid_shared(IrBuilder *builder, IrElement element, int64_t count);
bool grid_is_shared(const IrValue *buffer);
/* Is it a `local` that each lane has for itself? */
bool grid_is_private(const IrValue *buffer);
/* A `for` that carries nothing. The first gives its index. */
IrValue *grid_for_begin(IrBuilder *builder);
void grid_for_end(IrBuilder *builder, IrValue *begin, IrValue *end, IrLoopKind kind);
/* Ends the current region, as the only arm of an `if`. */
void grid_if_end(IrBuilder *builder, IrValue *condition);
/* The iterations of the `for`s in a region, at any depth. `unknown` stands for a count that is no constant.
 */
double grid_count_steps(const IrRegion *region, double unknown);

/* outline.c: the op's code moves to a function of its own, and its tensors become buffers. */

/* Starts such a function, and gives the buffers of the tensors that the op writes. */
IrValues outline_begin(Launch *launch);
IrFunction *outline_end(Launch *launch);
/* Its body is one parallel `for`, over the chunks. */
void outline_kernel(Launch *launch);

/* iterations.c: a lane for each iteration of a `loop`. */

bool iterations_are_independent(Arena *arena, const IrOp *loop);
void iterations_outline(Launch *launch);

/* product.c */

void product_outline(Launch *launch);
/* A small product within a lane, into these buffers. */
void product_in_lane(Launch *launch, IrRewriter *rewriter, const IrOp *op, IrValues buffers);

/* share.c: shares an outlined kernel's parallel loops among groups and lanes. */
void share_loops(Launch *launch);

/* combine.c: every lane of the group gets the combination of their totals. `code` is an elementwise op. It
 * ends by reading shared memory, so a barrier must come before it runs again. */
IrValue *combine_lanes(IrBuilder *builder, IrOpcode code, IrValue *total);

/* widen.c: a lane takes neighbouring iterations together, and moves their elements at once. */
void widen_loops(Launch *launch);

/* memory.c: moves to buffers the arrays that do not fit a lane's or a group's own memory. */
void memory_place(Launch *launch);

/* indices.c */

/* The integer is `rest` more than a multiple of `modulus`, which is a power of two. */
typedef struct Residue {
    int64_t modulus, rest;
} Residue;

/* Optional knowledge for `indices_residue`. */
typedef struct Premises {
    const IrGrid *grid;   /* the value is in its function, whose parameters are the host's values */
    const IrValue *index; /* a multiple of `width` */
    int width;
} Premises;

Residue indices_residue(const IrValue *value, Premises premises);
/* The largest power of two, up to 128, that is known to divide the value. */
int indices_multiple(const IrValue *value, Premises premises);
/* Of each integer of a function, by id. */
const Range *indices_ranges(Arena *arena, const IrFunction *function);
Range indices_range(const Range *ranges, const IrValue *value);
/* Computes in 32 bits the indices that fit them. */
void indices_narrow(IrModule *module, IrFunction *function);

#endif
