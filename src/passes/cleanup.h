/* The passes that make IR smaller without changing what it does. Differentiation uses them too. */
#ifndef FABER_PASSES_CLEANUP_H
#define FABER_PASSES_CLEANUP_H

#include "ir/ir.h"

/* Inlines small and once-called functions, callees first, and drops functions that nothing reaches.
 * While `keep_rules` holds, functions with a rule or with `recompute` stay calls. */
void inline_module(IrModule *module, bool keep_rules);

/* Removes the ops, carried values and results of `if` that nothing needs. */
void prune_function(IrModule *module, IrFunction *function);
/* The same everywhere, with the parameters and results that no call needs; so it runs only after
 * differentiation. */
void prune_module(IrModule *module);

/* Prunes, and rebuilds so that the builder folds what that has exposed. */
void simplify_function(IrModule *module, IrFunction *function);
void simplify_module(IrModule *module);

#endif
