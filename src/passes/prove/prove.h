#ifndef FABER_PASSES_PROVE_PROVE_H
#define FABER_PASSES_PROVE_PROVE_H

#include "ir/ir.h"

/* Removes the checks that cannot fail, and folds the comparisons and choices of integers that are certain. */
void prove_module(IrModule *module);

#endif
