/* Elementwise ops on vectors, in terms of the few that `ir/vectors.h` lists.
 *
 * An operand is a vector, or a scalar that stands for every lane. A vector of `bool` is a mask of any width.
 * With one lane, all of these work on plain scalars. */
#ifndef FABER_PASSES_VECTORIZE_LANEWISE_H
#define FABER_PASSES_VECTORIZE_LANEWISE_H

#include "ir/vectors.h"

/* Does the op have a form on whole vectors? Any other is computed a lane at a time. */
bool lanewise_is_direct(const IrOp *op);
/* `op` is such an op, or any if `lanes` is 1. It gives the code and the elements. */
IrValue *lanewise_apply(IrBuilder *builder, const IrOp *op, IrValue **operands, int lanes);
/* An op that gives the `element` that it takes. */
IrValue *lanewise_binary(IrBuilder *builder, IrOpcode code, IrElement element, IrValue *a, IrValue *b);
IrValue *lanewise_select(IrBuilder *builder, IrValue *mask, IrElement element, IrValue *a, IrValue *b);
/* Combines all the lanes into a scalar, as a tree. */
IrValue *lanewise_reduce(IrBuilder *builder, IrOpcode code, IrElement element, IrValue *vector);
/* The vector first, first + stride, … */
IrValue *lanewise_ramp(IrBuilder *builder, IrValue *first, int64_t stride, int lanes);

/* A mask of `bytes` in each lane, from a mask or a `bool`. */
IrValue *mask_of(IrBuilder *builder, IrValue *condition, int lanes, int bytes);
/* Between a mask and the bytes of 0 and 1 that stand for it in memory. */
IrValue *mask_from_bytes(IrBuilder *builder, IrValue *bytes);
IrValue *mask_to_bytes(IrBuilder *builder, IrValue *mask);

#endif
