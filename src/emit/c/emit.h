/* Prints a module that has been through all the passes as C, which includes only "faber_runtime.h" and
 * defines `main`. */
#ifndef FABER_EMIT_C_EMIT_H
#define FABER_EMIT_C_EMIT_H

#include "ir/ir.h"

typedef struct CPiece {
    const char *text;
    size_t cost; /* of compiling it, in proportion to the others' */
} CPiece;

typedef struct CData {
    const char *bytes;
    size_t size;
} CData;

/* What is kept out of the main file of a program that is being built, so that an edit changes less. */
typedef struct CPieces {
    VECTOR(CPiece) list; /* further C files; a small program has none */
    const char *places;  /* C that goes before the main file, with every line number in the program */
    bool takes_data;     /* set by the caller: large constants may be left out of the C */
    VECTOR(CData) data;  /* those, which end to end are the array `faber_data`, aligned to 64 bytes */
    size_t data_size;
} CPieces;

/* Prints the main file. Without `pieces` that is the whole program, for people to read. */
void emit_c(Buffer *out, IrModule *module, CPieces *pieces);

#endif
