/* Bounds on the integers of a function. They follow from its arithmetic, and from the checks and branches
 * that control has passed.
 *
 * `passes/prove` cannot serve here. It answers yes or no about one inequality, before scheduling, and is
 * linear. A workspace needs a formula that the caller evaluates, with products and maxima of sizes, for the
 * buffers that scheduling makes. */
#ifndef FABER_PASSES_EXPORT_RANGES_H
#define FABER_PASSES_EXPORT_RANGES_H

#include "ir/export.h"

/* Both are upper bounds, of x and of -x, so that every formula rises with its parts. */
typedef struct Interval {
    const IrBound *up, *down;
} Interval;

typedef struct Fact {
    const IrValue *value;
    Interval interval;
} Fact;

typedef struct Ranges {
    IrBounds *bounds;
    Span span;         /* of the op being looked at, to blame for what is unknown */
    Interval *given;   /* by id: of the values that are not arithmetic */
    Interval *assumed; /* by id; either side may be NULL */
    Interval *computed;
    uint32_t *computed_in, epoch; /* what was computed holds until the facts change */
    VECTOR(Fact) facts;           /* what was assumed before each change */
} Ranges;

Ranges ranges_create(IrBounds *bounds, const IrFunction *function);
Interval ranges_of(Ranges *ranges, const IrValue *value);
void ranges_assume(Ranges *ranges, const IrValue *condition, bool truth);
/* Forgets all but the first `count` facts. */
void ranges_forget(Ranges *ranges, size_t count);

#endif
