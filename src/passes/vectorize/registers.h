/* The passes that turn small tensors and the program's own loops into code that registers and vectors can
 * hold. Each needs a scheduled module, and changes only code that runs often. */
#ifndef FABER_PASSES_VECTORIZE_REGISTERS_H
#define FABER_PASSES_VECTORIZE_REGISTERS_H

#include "ir/ir.h"

/* The elements of a tensor that `promote` can keep track of: a matrix of order 12, with a column beside it.
 */
enum { MOST_PROMOTED = 160 };

static inline bool is_promotable(const IrType *type)
{
    return type->kind == IR_TYPE_TENSOR && ir_type_count(type) > 0 && ir_type_count(type) <= MOST_PROMOTED;
}

/* unroll.c */

/* The program's short loops over small tensors, and the short loops inside a vector loop. */
void unroll_loops(IrModule *module, IrFunction *function);
/* Tiny kernels, once they are in vectors. */
void unroll_kernels(IrModule *module, IrFunction *function);
/* For a `map` in a function of its own: both, and every call, as far as a generous limit allows. False if it
 * does not. */
bool unroll_everything(IrModule *module, IrFunction *function);

/* promote.c */

void promote_function(IrModule *module, IrFunction *function);

/* enclose.c */

/* Before `vectorize`: makes a kernel of each loop that only writes elements of large tensors, and marks the
 * loops in it whose iterations are independent. */
void enclose_for_vectors(IrModule *module, IrFunction *function);
/* After `promote`: the same for the loops that have become such. */
void enclose_remaining(IrModule *module, IrFunction *function);
/* For a function that is one loop of a `map`: the loop's kernel, or NULL. */
const IrOp *enclose_map(IrModule *module, IrFunction *function);

/* lanes.c */

void lanes_function(IrModule *module, IrFunction *function);

#endif
