/* short_loops.h: unrolls short inner loops over the elements of small tensors, before they are reversed.
 *
 *     loop %n (…) {                                  loop %n (…) {
 *       loop 2, %s, 1.0 (%j, %t, %sign) {      →       %s + %x[0] - %x[1]
 *         yield %t + %sign * %x[%j], -%sign }        }
 *     }
 *
 * Each iteration of a loop would write to a tape and add to an adjoint in memory. Unrolled, many of
 * those values are constants or equal to each other, and an element's adjoint is summed before it is stored.
 */
#pragma once

#include "ir/ir.h"

void short_loops_unroll(IrModule *module, IrFunction *function);
