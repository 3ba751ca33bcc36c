/* map_rows.h: prepares maps for differentiation.
 *
 * A map that captures a tensor only to read row `index` of it gets that tensor as an operand. Then
 * the rows' adjoints are stacked by a map in turn, where a capture's would have to be summed. */
#pragma once

#include "ir/ir.h"

void map_rows_promote(IrModule *module, IrFunction *function);
