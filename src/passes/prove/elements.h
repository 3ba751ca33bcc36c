/* Bounds on the elements of tensors that `ir/ranges.h` cannot see: those of constants, of integer products,
 * and of the floats that are computed from these. They prove that a quantised layer's bias cannot overflow
 * its sums, and that no NaN reaches its conversion to bytes. */
#ifndef FABER_PASSES_PROVE_ELEMENTS_H
#define FABER_PASSES_PROVE_ELEMENTS_H

#include "passes/prove/facts.h"

/* Of the op's result, which is a tensor of integers or of `bool`. */
Range elements_range(Facts *facts, const IrOp *op);

#endif
