/* Which ops can make a NaN from numbers. */
#ifndef FABER_PASSES_NAN_SOURCES_H
#define FABER_PASSES_NAN_SOURCES_H

#include "passes/call_graph.h"

/* Is it a float, a tensor of them, or a list of those? */
bool nan_holds_floats(const IrType *type);
/* Is each result a sum or a product of some elements of the operands? */
bool nan_combines_elements(const IrOp *op);
/* Is it that, or elementwise arithmetic on floats? */
bool nan_is_arithmetic(const IrOp *op);

/* By function id: how a NaN can come out of each function. */
const uint8_t *nan_find_reach(const IrModule *module, const CallGraph *graph);
/* Is it a derivative, or a call of `std/` or of C, that can make a NaN and cannot bring one from elsewhere?
 * It is checked as a whole, by its arguments and results. `known` is what `nan_find_reach` gave. */
bool nan_is_opaque(const uint8_t *known, const IrOp *op);

#endif
