/* A product far larger than its operands, whose rows are only reduced or multiplied again, is never held
 * whole. A loop computes it a block of rows at a time. Attention is the usual case:
 *
 *     %s: [T, S] = matmul %q, %k           %o = loop T / B {
 *     %p = softmax of each row of %s   →       %s: [B, S] = matmul %q[rows], %k
 *     %o = matmul %p, %v                       %o[rows] = matmul (softmax of each row of %s), %v
 *                                          }
 *
 * Such a product is a *source*, and what is computed row by row from it is *wide*. A *sink* is a product or a
 * reduction of a wide value. It writes each block's rows of its result or, if it runs across the rows, adds
 * up the blocks. A sink that needs another's result, as a gradient does, gets a loop of its own, which
 * computes the wide values again. If anything else needs one of them whole, nothing is changed.
 *
 * See Rabe and Staats, "Self-attention does not need O(n²) memory", 2021. */
#ifndef FABER_PASSES_DEVICE_BLOCKS_H
#define FABER_PASSES_DEVICE_BLOCKS_H

#include "ir/ir.h"

void blocks_function(IrModule *module, IrFunction *function);

#endif
