/* The ranges of integers while a function is being built, found on demand. Each holds wherever its value can
 * be used. They spare the plainest checks before inlining measures a function and a derivative copies it;
 * what depends on the caller, or on the path taken, is left to `passes/prove`. */
#ifndef FABER_LOWER_RANGES_H
#define FABER_LOWER_RANGES_H

#include "ir/ranges.h"
#include "lower/state.h"

Range range_of(Body *body, const IrValue *value);
void range_assume(Body *body, const IrValue *value, Range range);

#endif
