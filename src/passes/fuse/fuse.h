/* Fusion: decides which tensors exist in memory, and which are computed together. In a softmax:
 *
 *     %m = max %x                  kernel 1, by rows
 *     %d = subtract %x, %m         inlined: its reader computes each element
 *     %e = exp %d                  kernel 1; a row of it stays on the stack
 *     %s = sum %e                  kernel 1
 *     %y = divide %e, %s           kernel 1, stored
 *
 * Needs:   an expanded module.
 * Ensures: each tensor op has its `fusion` set. Nothing else changes, but that a value may be computed twice.
 */
#ifndef FABER_PASSES_FUSE_FUSE_H
#define FABER_PASSES_FUSE_FUSE_H

#include "ir/ir.h"

/* Without `merge`, each op is a kernel of its own. */
void fuse_module(IrModule *module, bool merge);

#endif
