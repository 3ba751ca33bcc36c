/* Runs a `map` over small tensors with one turn in each vector lane.
 *
 * A 6×6 factorisation cannot fill a vector, but 32 of them side by side can. So the map becomes one over
 * blocks of turns, and in its body each value that differs between turns gains a last axis of lanes.
 * A map whose turns might loop or index differently from each other is left as it is. */
#ifndef FABER_PASSES_LANES_H
#define FABER_PASSES_LANES_H

#include "ir/ir.h"

void lanes_function(IrModule *module, IrFunction *function);

#endif
