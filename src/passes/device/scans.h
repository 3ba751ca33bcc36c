/* A running sum is one lane's work for each column, so a few long columns would leave a GPU idle. Such a one
 * is cut into runs, which are summed side by side. Each then adds the running sum of the totals before it,
 * which is found in the same way (Blelloch, "Prefix sums and their applications", 1990):
 *
 *                              %runs: [n / 64, 64] = scan <1> (reshape %x)
 *     %y: [n] = scan %x   →    %totals = scan %runs[_, 63]
 *                              %y = %runs[i] + (i < 64 ? 0 : %totals[i / 64 - 1])
 *
 * The order of the sums depends on the shape alone. */
#ifndef FABER_PASSES_DEVICE_SCANS_H
#define FABER_PASSES_DEVICE_SCANS_H

#include "ir/ir.h"

void scans_function(IrModule *module, IrFunction *function);

#endif
