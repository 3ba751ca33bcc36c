/* The bodies of instances. */
#ifndef FABER_LOWER_FUNCTIONS_H
#define FABER_LOWER_FUNCTIONS_H

#include "lower/state.h"

/* Starts the body of `function`. `instance` is what its calls are said to come from, and may be NULL. */
Body *body_begin(Lowering *lowering, IrFunction *function, const Instance *instance);

/* Builds its body and, if it has a `@ gradient`, its rule. */
void lower_instance(Lowering *lowering, const Instance *instance);

#endif
