/* differentiate.h: differentiation in both modes, from IR to IR.
 *
 * Needs:   verified IR; best after inlining (with rules kept) and simplification.
 * Ensures: no `gradient` or `tangent` op remains. What replaces one is ordinary IR, so they nest.
 * Refuses: a selected value that reaches the result through text, a box or a `runtime` op. */
#pragma once

#include "base/diagnostics.h"
#include "ir/ir.h"

/* Returns false after reporting an error; the module is then fit only to be dropped. */
bool differentiate_module(IrModule *module, Diagnostics *diagnostics);
