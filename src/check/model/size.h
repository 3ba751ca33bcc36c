/* Sizes: polynomials with integer coefficients over symbols, interned in a normal form, so that provably
 * equal sizes are the same pointer.
 *
 * A NULL size is `_`: not known to the type, but held by the value. Arithmetic on NULL gives NULL, as does
 * arithmetic that overflows or passes the limits below. */
#ifndef FABER_CHECK_MODEL_SIZE_H
#define FABER_CHECK_MODEL_SIZE_H

#include "base/buffer.h"
#include "base/map.h"
#include "base/source.h"

#define SIZE_TERM_LIMIT 32
#define SIZE_DEGREE_LIMIT 12
#define SIZE_WEIGHT_LIMIT 512

typedef struct Size Size;
struct Variable;

typedef enum SymbolKind {
    SYMBOL_PARAMETER, /* a size parameter: a mismatch with it is a compile error */
    SYMBOL_RUN_TIME,  /* any other integer: a mismatch with it is checked when the program runs */
    SYMBOL_QUOTIENT,  /* dividend / divisor, rounded down */
} SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    uint32_t id; /* in order of creation */
    const char *name;
    Span span;
    struct Variable *variable;      /* the `int` that holds it, written once; NULL for a quotient */
    const Size *dividend, *divisor; /* of a quotient */
} Symbol;

typedef struct SizeTerm {
    int64_t coefficient;          /* never 0 */
    size_t degree;                /* 0 for the constant term, which is last */
    const Symbol *const *factors; /* by rising id; a power repeats its symbol */
} SizeTerm;

struct Size {
    size_t term_count; /* 0 for zero */
    const SizeTerm *terms;
    bool is_run_time; /* some symbol in it is SYMBOL_RUN_TIME */
    size_t weight;    /* how many terms and factors it has, those inside quotients included */
};

/* Start one as `SizeTable sizes = {.arena = arena}`. */
typedef struct SizeTable {
    Arena *arena;
    Map sizes, quotients;
    uint32_t symbol_count;
} SizeTable;

Symbol *size_new_symbol(SizeTable *table, SymbolKind kind, const char *name, Span span);

const Size *size_constant(SizeTable *table, int64_t value);
const Size *size_of_symbol(SizeTable *table, const Symbol *symbol);
const Size *size_add(SizeTable *table, const Size *left, const Size *right);
const Size *size_subtract(SizeTable *table, const Size *left, const Size *right);
const Size *size_multiply(SizeTable *table, const Size *left, const Size *right);
/* Rounds down. NULL for a divisor of zero. */
const Size *size_divide(SizeTable *table, const Size *dividend, const Size *divisor);

/* `value` may be NULL. */
bool size_is_constant(const Size *size, int64_t *value);
/* The symbol that is the whole of `size`, or NULL. */
const Symbol *size_as_symbol(const Size *size);

/* Gives what stands for a symbol (never a quotient): size_of_symbol to keep it, or NULL for `_`. */
typedef const Size *SizeReplacer(void *context, const Symbol *symbol);
const Size *size_substitute(SizeTable *table, const Size *size, SizeReplacer *replace, void *context);

/* Visits each occurrence of a symbol, looking inside quotients. */
typedef void SymbolVisitor(void *context, const Symbol *symbol);
void size_visit_symbols(const Size *size, SymbolVisitor *visit, void *context);

void size_print(Buffer *out, const Size *size);

#endif
