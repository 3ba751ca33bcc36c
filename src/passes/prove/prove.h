#ifndef FABER_PASSES_PROVE_PROVE_H
#define FABER_PASSES_PROVE_PROVE_H

#include "ir/ir.h"

/* Removes the checks that cannot fail, and folds the comparisons and choices of integers that are certain.
 * A remainder, or an index that went through `i32`, becomes the sum that it is known to equal. */
void prove_module(IrModule *module);

#endif
