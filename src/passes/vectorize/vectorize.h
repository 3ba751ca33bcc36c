/* The passes that put a kernel's loops in registers and vectors. Each needs a scheduled module, and changes
 * only code that runs often. */
#ifndef FABER_PASSES_VECTORIZE_VECTORIZE_H
#define FABER_PASSES_VECTORIZE_VECTORIZE_H

#include "ir/ir.h"

void tile_function(IrModule *module, IrFunction *function);
void vectorize_function(IrModule *module, IrFunction *function);

/* The vectors that `iterations` take, when the last few are one vector that overlaps the one before. */
static inline int64_t vectors_for(int64_t iterations, int lanes)
{
    return (iterations + lanes - 1) / lanes;
}

#endif
