/* The values of sizes: polynomials over the variables in scope. */
#ifndef FABER_LOWER_SIZES_H
#define FABER_LOWER_SIZES_H

#include "lower/state.h"

/* False if the size is `_`, depends on a variable that is not a constant, or overflows. */
bool size_evaluate(const Scope *scope, const Size *size, int64_t *value);

/* Traps on overflow and on division by zero. */
IrValue *size_checked(Body *body, const Size *size);

/* The size of an axis of a tensor that exists, and so needs no check. */
IrValue *size_of_axis(Body *body, const Type *type, IrValue *tensor, int axis);

#endif
