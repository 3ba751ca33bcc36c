/* Checks the IR's invariants: each value is defined before its uses, and types agree. */
#ifndef FABER_IR_VERIFY_H
#define FABER_IR_VERIFY_H

#include "ir/ir.h"

/* NULL, or the first fault. */
const char *ir_verify(const IrModule *module);

#endif
