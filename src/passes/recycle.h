/* Lets a loop use the same memory for its tensors in each iteration.
 *
 *     loop %n, %p0 (%i, %p) {                     loop %n, %p0, allocate (%i, %p, %spare) {
 *       %q = kernel (allocate) { reads %p }   →     %q = kernel %spare { reads %p }
 *       yield true, %q                              yield true, %q, %p
 *     }                                           }
 *
 * Taking a tensor from the pool and giving it back costs about 10 ns, a third of a product of order 9. So
 * each modest tensor of fixed shape that a loop's body allocates is paired with one that dies there, and the
 * loop carries that to its next iteration. Needs a scheduled module. */
#ifndef FABER_PASSES_RECYCLE_H
#define FABER_PASSES_RECYCLE_H

#include "ir/ir.h"

void recycle_function(IrModule *module, IrFunction *function);

#endif
