/* The scheduled form of a kernel: what the numbers and operands of its ops mean. */
#ifndef FABER_IR_KERNEL_H
#define FABER_IR_KERNEL_H

#include "ir/ir.h"

typedef enum IrLoopKind {
    IR_LOOP_SEQUENTIAL,
    IR_LOOP_PARALLEL, /* its iterations are independent */
    /* Independent, and the one to run in vector lanes. What it carries are reductions: each yield is an
     * `add`, `multiply`, `minimum` or `maximum` with the carried value first, and terms may be regrouped. */
    IR_LOOP_VECTOR,
    /* The rest are in a device's functions. */
    IR_LOOP_UNROLLED, /* sequential, and written out so that the arrays that it indexes can be registers */
    /* The iterations are shared out, and each lane carries its own values through those that it gets. */
    IR_LOOP_LANES,  /* among the lanes of a group */
    IR_LOOP_GROUPS, /* among the groups */
    IR_LOOP_GRID,   /* among the lanes of all groups */
} IrLoopKind;

typedef enum IrKernelFlags {
    IR_KERNEL_TINY = 1,      /* too little work for a call or a thread */
    IR_KERNEL_FROM_LOOP = 2, /* it was a loop of the program, so it may hold checks, branches and calls */
} IrKernelFlags;

/* On a `prefetch`: of the iterations that run in lockstep, only the first makes it. */
enum { IR_PREFETCH_ONCE = 1 };

/* On a device, a `loop` of at least this many independent iterations becomes one kernel if it can. */
static inline int ir_fewest_launched(const IrOp *loop)
{
    return loop->attributes.integer & IR_LOOP_INDEPENDENT ? 64 : 4096;
}

typedef enum IrTiledFlags {
    IR_TILED_INNER = 1,  /* the tile takes inner products, not outer ones */
    IR_TILED_STORES = 2, /* the first tensor is C; otherwise only the epilogue sees the product */
} IrTiledFlags;

/* The operands of `tiled_matmul` after its tensors. Each batch axis then adds its size, A's stride and B's.
 */
typedef enum IrTiledOperand {
    IR_TILED_A,
    IR_TILED_A_OFFSET,
    IR_TILED_A_ROW_STRIDE,
    IR_TILED_A_COLUMN_STRIDE,
    IR_TILED_B,
    IR_TILED_B_OFFSET,
    IR_TILED_B_ROW_STRIDE,
    IR_TILED_B_COLUMN_STRIDE,
    IR_TILED_M,
    IR_TILED_N,
    IR_TILED_K,
    IR_TILED_BATCH,
} IrTiledOperand;

/* The parameters of an epilogue after its buffers: a finished block of the product. */
typedef enum IrBlockParameter {
    IR_BLOCK_BATCH,
    IR_BLOCK_ROW,
    IR_BLOCK_ROWS,
    IR_BLOCK_COLUMN,
    IR_BLOCK_COLUMNS,
    IR_BLOCK_ELEMENTS,
    IR_BLOCK_ROW_STRIDE,
    IR_BLOCK_PARAMETER_COUNT,
} IrBlockParameter;

/* The tensors that a kernel or a tiled matmul writes, which are its first operands and its first results. */
static inline size_t ir_written_count(const IrOp *op)
{
    return op->code == IR_KERNEL ? op->operands.count - 1 : op->results.count;
}

static inline bool ir_is_shared_out(const IrOp *op)
{
    return op->code == IR_FOR && op->attributes.integer >= IR_LOOP_LANES;
}

static inline int ir_step(const IrOp *loop)
{
    return loop->attributes.step ? loop->attributes.step : 1;
}

/* The iterations of a `for` or a `loop`, or IR_DYNAMIC. A `loop` may end sooner. */
static inline int64_t ir_iterations(const IrOp *loop)
{
    const IrValue *end = loop->operands.items[loop->code == IR_FOR];
    const IrValue *begin = loop->code == IR_FOR ? loop->operands.items[0] : NULL;
    if (!ir_is_constant(end) || end->integer == IR_UNBOUNDED || (begin && !ir_is_constant(begin)))
        return IR_DYNAMIC;
    int64_t length = end->integer - (begin ? begin->integer : 0);
    return length > 0 ? (length - 1) / ir_step(loop) + 1 : 0;
}

/* A tiny kernel with no loop. */
static inline bool ir_is_straight(const IrOp *kernel)
{
    return kernel->attributes.integer == IR_KERNEL_TINY && !ir_holds(kernel->regions[0], IR_FOR);
}

/* A product, or a kernel that is worth a call. */
static inline bool ir_is_launch(const IrOp *op)
{
    return op->code == IR_TILED_MATMUL || (op->code == IR_KERNEL && !op->attributes.integer);
}

#endif
