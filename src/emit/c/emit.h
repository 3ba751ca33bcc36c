/* Prints a module that has been through all the passes as one C file, which includes only
 * "faber_runtime.h" and defines `main`. */
#ifndef FABER_EMIT_C_EMIT_H
#define FABER_EMIT_C_EMIT_H

#include "ir/ir.h"

void emit_c(Buffer *out, IrModule *module);

#endif
