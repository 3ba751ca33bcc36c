/* Prints a module that has been through all the passes as one C file, which includes only
 * "faber_runtime.h" and defines `main`. */
#ifndef FABER_EMIT_C_EMIT_H
#define FABER_EMIT_C_EMIT_H

#include "ir/ir.h"

/* Gives the number of parts that can be compiled apart: see `parts.c`. */
int emit_c(Buffer *out, IrModule *module);

#endif
