/* Bounds on integers, by which checks that cannot fail are left out. The range of a tensor holds for each
 * of its elements, and a range holds wherever its value can be used. */
#ifndef FABER_LOWER_RANGES_H
#define FABER_LOWER_RANGES_H

#include "lower/state.h"

/* No axis, list or tensor has more elements or bytes than this. */
#define LARGEST_SIZE ((int64_t)1 << 40)

typedef __int128 Wide;

typedef struct Range {
    Wide least, greatest;
    const IrValue *below; /* a value that it is known to be less than, or NULL */
} Range;

Range range_of_element(IrElement element);
Range range_of(Body *body, const IrValue *value);
/* Of the exact result of IR_ADD, IR_SUBTRACT, IR_MULTIPLY or IR_SHIFT_LEFT, which its type may not hold. */
Range range_combine(IrOpcode code, Range left, Range right);
bool range_fits(Range range, IrElement element);
bool range_holds(Range range, Wide number);
void range_assume(Body *body, const IrValue *value, Range range);

#endif
