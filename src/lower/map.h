/* `primitive.map`: a closure's results for each index, stacked. */
#ifndef FABER_LOWER_MAP_H
#define FABER_LOWER_MAP_H

#include "lower/state.h"

IrValues lower_map(Body *body, const Expression *expression, IrValue *count, IrValues operands);

#endif
