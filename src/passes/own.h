/* Ownership: says in the IR when each value that holds memory is shared and when it is freed.
 *
 *     %y = put %x, 0, %e            %copy = share %x
 *     %a = load %x, 0         →     %y = put %copy, 0, %e
 *     yield %y, %a                  %a = load %x, 0
 *                                   release %x
 *                                   yield %y, %a
 *
 * Needs:   a scheduled module.
 * Ensures: each such value has one last use, which consumes it or is its `release`. An op that consumes
 *          a value that is still needed gets a `share` of it. So a write to a dead value is in place,
 *          and an emitter can keep both in one variable. Results are owned, and so are the parameters that
 *          are not lent (`passing.h`).
 *
 * An exported module has no counts, so a `share` is a copy. There a reshape or an item of a list only
 * borrows: each use of it is a use of what it looks at. Parameters and constant data are never owned. */
#ifndef FABER_PASSES_OWN_H
#define FABER_PASSES_OWN_H

#include "ir/ir.h"

void own_module(IrModule *module);

#endif
