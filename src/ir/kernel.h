/* The scheduled form of a kernel: what the numbers and operands of its ops mean. */
#ifndef FABER_IR_KERNEL_H
#define FABER_IR_KERNEL_H

#include "ir/ir.h"

typedef enum IrLoopKind {
    IR_LOOP_SEQUENTIAL,
    IR_LOOP_PARALLEL, /* its iterations are independent */
    IR_LOOP_VECTOR,   /* independent, and innermost: one for each lane */
} IrLoopKind;

typedef enum IrKernelFlags {
    IR_KERNEL_TINY = 1, /* too little work for a call or a thread */
} IrKernelFlags;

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

/* A product, or a kernel that is worth a call. */
static inline bool ir_is_launch(const IrOp *op)
{
    return op->code == IR_TILED_MATMUL ||
           (op->code == IR_KERNEL && !(op->attributes.integer & IR_KERNEL_TINY));
}

#endif
