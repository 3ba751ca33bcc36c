/* The entry of a module that a host, such as Python, loads and calls again and again.
 *
 * The host keeps the top-level variables that public functions use, the *state*. One module, the start, runs
 * the top-level statements and gives the state's leaves. Each other module calls one function: it takes
 * the leaves of the function's formals, and gives what its instance does (`instances.h`). Every leaf of
 * an entry is a scalar or a counted value, and the tensors inside a list have dynamic axes. */
#ifndef FABER_LOWER_HOSTED_H
#define FABER_LOWER_HOSTED_H

#include "lower/state.h"

typedef struct HostedEntry {
    const Function *function; /* NULL for the start */
    const int64_t *sizes;     /* a constant for each size parameter; NULL to leave them to run time */
    Variables state;          /* of the start; none holds a function value */
} HostedEntry;

IrFunction *hosted_entry_lower(Lowering *lowering, const HostedEntry *hosted);

/* The leaves of a type that holds no function value. */
IrTypes hosted_leaves(Arena *arena, const Type *type);

#endif
