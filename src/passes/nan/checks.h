/* `--check-nan`: a check after each of the user's operations, that it has made no NaN from numbers.
 *
 *     %y = sqrt %x        →       %y = sqrt %x
 *                                 check (%y is a number, or %x is not) "NaN in `x.sqrt()`, from {0}"
 *
 * A call of `std/` counts as one operation, whose results may hold NaN only if its arguments do. So what
 * `std/` computes and throws away is never seen, while the closures that it calls have checks of their own.
 * The checks go in before anything is inlined, and the differentiate pass adds those of the same operations'
 * derivatives. */
#ifndef FABER_PASSES_NAN_CHECKS_H
#define FABER_PASSES_NAN_CHECKS_H

#include "ir/builder.h"

void nan_checks_insert(IrModule *module);

/* Is the derivative of this op to be checked? If it is a call, it must stay one until that is taken. */
bool nan_checks_watch(const IrModule *module, const IrOp *op);
/* Builds a check that what the derivative of `op` has `made` holds no NaN, unless what it was `given` does.
 */
void nan_checks_derivative(IrBuilder *builder, const IrOp *op, IrValues given, IrValues made);

#endif
