/* A kernel as a device runs it: one function, which every lane of every group calls. The `grid` stage gives
 * one to each `kernel`, `tiled_matmul` and independent `loop` of the host's code. The op itself stays, for
 * the host to run instead.
 *
 * The function holds only scalars, buffers and structured control. Its `for`s say how lanes share the work.
 */
#ifndef FABER_IR_GRID_H
#define FABER_IR_GRID_H

#include "ir/ir.h"

enum {
    IR_GROUP_LANES = 256,   /* the most in a group. A device may give fewer, but always a power of two. */
    IR_SUBGROUP_LANES = 32, /* that can `exchange`, where the device has subgroups */
    IR_MOST_SHOWN = 5,      /* values, by the message of a check */
};

/* What a `place` gives: an `i64`, but for the last. */
#define IR_PLACES(X) X(LANE) X(LANES) X(GROUP) X(GROUPS) X(HAS_SUBGROUPS)

typedef enum IrPlace {
#define X(name) IR_PLACE_##name,
    IR_PLACES(X)
#undef X
} IrPlace;

/* Who has a `local` of its own: each lane, or each group. */
typedef enum IrMemory { IR_MEMORY_PRIVATE, IR_MEMORY_SHARED } IrMemory;

typedef struct IrArgument {
    IrValue *value; /* the host's, or NULL for scratch memory */
    IrMemory scratch;
    int64_t scratch_bytes; /* for each lane, or each group */
} IrArgument;

/* The operands of `tile`. A and B are both taken as lines (rows of A, columns of B) that run along k. */
typedef enum IrTileOperand {
    IR_TILE_SUMS,
    IR_TILE_K,
    IR_TILE_SIDES, /* the IrSideOperands of A, then those of B */
} IrTileOperand;

typedef enum IrSideOperand {
    IR_SIDE_TENSOR,
    IR_SIDE_START,
    IR_SIDE_LINE_STRIDE,
    IR_SIDE_STEP_STRIDE,
    IR_SIDE_LINES,
    IR_SIDE_FIRST, /* the tile's first line */
    IR_SIDE_OPERAND_COUNT,
} IrSideOperand;

/* The constants of `runtime/devices/dialects/products.h`, which explains them. */
typedef struct IrTileSide {
    int block, run, aligned;
    bool is_along_k, is_full;
} IrTileSide;

typedef struct IrTile {
    IrTileSide sides[2];
    int k_multiple;
    bool is_narrow; /* its offsets fit 32 bits */
    bool is_half;   /* both operands are `f16`, or both `bf16`, which tensor cores multiply */
} IrTile;

struct IrGrid {
    const char *refusal; /* why the host must run the op. The rest is then not set. */
    IrFunction *function;
    /* Optional: `function` needs all IR_GROUP_LANES, and this does the same work with any number. */
    IrFunction *plain;
    VECTOR(IrArgument) arguments; /* of both. The tensors that are written come first. */
    IrValue *items;               /* the host's count of the lanes, or the groups, that would have work */
    int lanes;
    bool item_is_group, uses_f64;
    const IrTile *tile; /* if the function has that op */
};

#endif
