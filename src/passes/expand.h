/* Rewrites the ops that scheduling has no form for in terms of others, so that they fuse too.
 *
 *     %y = map %n, %x (%i, %row) {          %y = loop %n, (allocate %n, 3) (%i, %stack) {
 *       yield f(%row)                  →      yield true, update %stack, f(%x[%i]), %i
 *     }                                     }
 *
 *     %c = matmul %a, %b               →    %c = sum over k of %a[m, k, 1] * %b[1, k, n]       if it is tiny
 */
#ifndef FABER_PASSES_EXPAND_H
#define FABER_PASSES_EXPAND_H

#include "ir/ir.h"

/* Afterwards there is no `stop` and no `map`, and each `matmul` is one for register tiles. A loop that
 * was a `map` or a lane loop is IR_LOOP_INDEPENDENT if its iterations may run side by side. */
void expand_module(IrModule *module);

#endif
