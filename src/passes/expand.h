/* Rewrites the ops that scheduling has no form for in terms of others, so that they fuse too. */
#ifndef FABER_PASSES_EXPAND_H
#define FABER_PASSES_EXPAND_H

#include "ir/ir.h"

/* Afterwards there is no `stop` and no `map`, and each `matmul` is one for register tiles. */
void expand_module(IrModule *module);

#endif
