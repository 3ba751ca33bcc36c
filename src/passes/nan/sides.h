/* The values that matter only where a `select` chooses them. */
#ifndef FABER_PASSES_NAN_SIDES_H
#define FABER_PASSES_NAN_SIDES_H

#include "ir/ir.h"

/* One side of a `select`. */
typedef struct Side {
    const IrOp *select;
    size_t operand;
} Side;

/* By value id: the side that all its uses lead to, element by element and within its region, if there is one.
 */
const Side *nan_find_sides(Arena *arena, const IrFunction *function);

#endif
