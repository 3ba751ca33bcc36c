/* Prints a module that has been through all the passes as C, which includes only "faber_runtime.h" and
 * defines `main`. */
#ifndef FABER_EMIT_C_EMIT_H
#define FABER_EMIT_C_EMIT_H

#include "ir/ir.h"

typedef struct CPiece {
    const char *text;
    size_t cost; /* of compiling it, in proportion to the others' */
} CPiece;

/* What is kept out of the main file of a program that is being built, so that an edit changes less. */
typedef struct CPieces {
    VECTOR(CPiece) list; /* further C files; a small program has none */
    const char *places;  /* C that goes before the main file, with every line number in the program */
} CPieces;

/* Prints the main file. Without `pieces` that is the whole program, for people to read. */
void emit_c(Buffer *out, IrModule *module, CPieces *pieces);

#endif
