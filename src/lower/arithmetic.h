/* Elementwise operations on scalars and tensors, with the checks that integers need. Each gives NULL if
 * one of them is certain to fail. */
#ifndef FABER_LOWER_ARITHMETIC_H
#define FABER_LOWER_ARITHMETIC_H

#include "lower/state.h"

/* `code` is an elementwise op of one or two operands; `right` is NULL for the former. */
IrValue *arithmetic_apply(Body *body, IrOpcode code, IrValue *left, IrValue *right, bool wraps);
IrValue *arithmetic_convert(Body *body, IrValue *x, IrElement element);

/* Checks integer sums or products that were computed with wrapping against the same computed in floats. */
IrValue *arithmetic_check_total(Body *body, IrValue *wrapped, IrValue *approximate);
/* That check of a matrix product is blind to an overflow that hides in the rounding of far larger terms which
 * cancel. This one traps on such terms, given the operands in floats, and reads each operand once. */
bool arithmetic_check_terms(Body *body, IrElement element, IrValue *left, IrValue *right);

#endif
