/* slopes.h: the local derivatives that both modes use. */
#pragma once

#include "ir/builder.h"

/* Gives a value of the source function, in the function being built. */
typedef struct Primals {
    IrValue *(*fetch)(void *context, IrValue *value);
    void *context;
} Primals;

/* `g`, times the slope of an elementwise op by one of its operands. */
IrValue *slope_times(IrBuilder *builder, const IrOp *op, size_t operand, IrValue *g, Primals primals);
/* The slope of a product, a max or a min by each element of its operand `x`. */
IrValue *slopes_of_reduction(IrBuilder *builder, const IrOp *op, IrValue *x, IrValue *result);
