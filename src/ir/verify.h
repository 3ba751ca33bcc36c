/* Checks the IR's invariants: each value is defined before its uses, each op is legal, and types and shapes
 * agree. */
#ifndef FABER_IR_VERIFY_H
#define FABER_IR_VERIFY_H

#include "ir/ir.h"

/* How far the passes have come, which decides the ops that are legal. */
typedef enum IrLevel {
    IR_LEVEL_LOWERED,
    IR_LEVEL_DIFFERENTIATED,
    IR_LEVEL_EXPANDED,
    IR_LEVEL_SCHEDULED,
    IR_LEVEL_VECTORIZED,
    IR_LEVEL_OWNED,
    IR_LEVEL_ON_GRID, /* of a device's function, not of a module */
} IrLevel;

/* NULL, or the first fault. */
const char *ir_verify(const IrModule *module, IrLevel level);

#endif
