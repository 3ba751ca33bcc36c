/* The entry of a module that is one function of a C library (`ir/export.h`).
 *
 * It takes the sizes and the leaves of the parameters, computes the top-level constants that the function
 * needs, and calls it. A thrown error becomes a failed check. */
#ifndef FABER_LOWER_EXPORTS_H
#define FABER_LOWER_EXPORTS_H

#include "lower/state.h"

/* NULL after an error: a signature that C cannot spell, or a use of a top-level variable. */
IrFunction *export_entry_lower(Lowering *lowering, const Function *function);

#endif
