/* What the files of this folder share. */
#ifndef FABER_EMIT_EXPORT_LIBRARY_H
#define FABER_EMIT_EXPORT_LIBRARY_H

#include "emit/c/emitter.h"
#include "emit/export/export.h"

/* A function that stays a call. One that can fail returns its error code. */
typedef struct Callee {
    const char *name;
    bool can_fail;
} Callee;

typedef struct Library {
    const char *name;   /* of its files */
    const char *prefix; /* of its symbols; a private one has two underscores after it */
    const char *halves; /* the text of values/halves.h */
    Buffer support;
    Map supported;               /* name → itself */
    VECTOR(const char *) errors; /* the text of each code, from 1 */
    Map error_codes, callees;
    Buffer declarations, linked; /* of the user's C functions, and the names of their libraries */
    Map foreigns;                /* a declaration → our name for it; a symbol or a library → itself */
    size_t constant_count;       /* all forms share the constants */
    bool has_words;              /* whether one is written as a wide string */

    /* Of the function being printed. */
    const IrExport *exported;
    VECTOR(const IrBound *) layout; /* what it reads from its `layout` array, after the total */
    struct IndexRange *ranges;      /* by value id: see `indices.c` */
    const char **outputs;           /* the pointer for each result */
    bool can_fail;
} Library;

/* names.c */

/* A valid C identifier. Distinct names stay distinct, but for their punctuation. */
const char *export_identifier(Arena *arena, const char *name);
bool export_is_reserved(Arena *arena, const char *symbol);
/* `name` has no `.h`. */
bool export_is_system_header(Arena *arena, const char *name);
/* So that the C is the same wherever it is built. */
const char *export_without_folder(const char *path);
/* Text that can stand inside a C comment. */
const char *export_comment(Arena *arena, const char *text, size_t length);

/* header.c */

const char *export_function_name(Arena *arena, const Library *library, const IrExport *exported);
const char *export_port_declaration(Arena *arena, const IrPort *port, const char *name);
void export_print_header(Buffer *out, const Library *library, LibraryForms forms);

/* layout.c */

/* An expression for an offset or a stride. */
const char *export_layout_entry(Emitter *emitter, const IrBound *bound);
/* Prints NAME_f_workspace and, if there are sizes, the function that fills `layout`. */
void export_print_layout(Unit *unit, const char *name);

/* support.c: prints a helper function once, and gives its name. */
const char *export_support(Unit *unit, const char *name);
/* The expression that converts `value` to or from a 16-bit float, by such a helper. */
const char *export_converted(Unit *unit, IrElement from, IrElement to, const char *value);

/* numbers.c */

const char *export_constant(Emitter *emitter, const IrValue *constant);
void export_data(Emitter *emitter, const IrOp *op);

/* arithmetic.c */
const char *export_form(Emitter *emitter, const IrOp *op);

/* calls.c */

int export_error_code(Unit *unit, const char *text);
void export_check(Emitter *emitter, const IrOp *op);
/* A statement of a call that, if it `can_fail`, gives an error code to pass on. */
void export_call_text(Emitter *emitter, const char *call, bool can_fail);
void export_call(Emitter *emitter, const IrOp *op);
void export_print_callee(Unit *unit, const IrFunction *function);

/* foreign.c */

void export_foreign(Emitter *emitter, const IrOp *op);
/* What the source and the header say of the C functions that were called. */
void export_print_declarations(Buffer *out, const Library *library);
void export_print_linked(Buffer *out, const Library *library);

/* storage.c */

/* False if the op makes no tensor or list, and does not look into one but by a plain access. */
bool export_memory_op(Emitter *emitter, const IrOp *op);
/* Gives the pointer to the elements of a new small tensor. */
const char *export_make(Emitter *emitter, const IrValue *tensor);
/* At the end of a function: writes to its outputs what is not there yet. */
void export_give_results(Emitter *emitter, IrValues results);
/* As in `Dialect`. */
void export_join(Emitter *emitter, const IrOp *op, size_t result, Buffer arms[2]);
void export_carry(Emitter *emitter, const IrValue *carried, const IrValue *initial);
void export_carry_on(Emitter *emitter, const IrRegion *body);

/* tidy.c: finds the values that need no variable. */
void export_choose_placings(Emitter *emitter, const IrFunction *function);

/* indices.c: the integers that fit 32 bits, among them constants. */

void export_find_narrow(Unit *unit, const IrFunction *function);
bool export_is_narrow(const Emitter *emitter, const IrValue *value);

/* dialect.c */

Emitter export_emitter(Unit *unit, const IrFunction *function, Buffer *out);

#endif
