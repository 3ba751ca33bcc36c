/* Scheduling: turns each group that fusion made into a kernel, a tree of loops over loads and stores.
 *
 *     %t = multiply %x, %x    inlined          %y = kernel (allocate %n) (%buffer) {
 *     %y = add %t, 1          stored      →      for vector 0, %n (%i) {
 *                                                  %e = load %x, %i
 *                                                  store %buffer, %i, %e * %e + 1
 *                                              } }
 *
 * Needs:   a fused module.
 * Ensures: no tensor op is left but `data`, `pack`, `dim`, a `reshape` that is a view, and those that
 *          `ops.def` marks as scheduled. Loop and chunk boundaries depend on shapes alone, so the bits
 *          of a result never depend on the number of threads. */
#ifndef FABER_PASSES_SCHEDULE_SCHEDULE_H
#define FABER_PASSES_SCHEDULE_SCHEDULE_H

#include "ir/ir.h"

void schedule_module(IrModule *module);

#endif
