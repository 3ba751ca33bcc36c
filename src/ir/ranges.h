/* Interval arithmetic on the integers of the IR, for lowering (`lower/ranges.h`) and for the pass that proves
 * checks (`passes/prove`). The range of a tensor holds for each of its elements. */
#ifndef FABER_IR_RANGES_H
#define FABER_IR_RANGES_H

#include "ir/ir.h"

/* No axis, list or tensor has more elements or bytes than this. */
#define LARGEST_SIZE ((int64_t)1 << 40)

typedef __int128 Wide;

typedef struct Range {
    Wide least, greatest;
    const IrValue *below; /* a value that it is known to be less than, or NULL */
} Range;

typedef Range RangeSource(void *context, const IrValue *operand);

Range range_of_element(IrElement element);
Range range_of_constant(const IrValue *constant);
/* Of a result with this element. One that may wrap can be anything. */
Range range_of_op(const IrOp *op, IrElement element, RangeSource *source, void *context);
/* Of the exact result of IR_ADD, IR_SUBTRACT, IR_MULTIPLY or IR_SHIFT_LEFT, which its type may not hold. */
Range range_combine(IrOpcode code, Range left, Range right);
/* IR_ADD for IR_ADD_OVERFLOWS, and so on. */
IrOpcode range_tested_op(IrOpcode test);
Range range_hull(Range first, Range second);
/* No range is empty: two that do not meet, as in code that cannot run, give the first. */
Range range_intersect(Range first, Range second);
bool range_fits(Range range, IrElement element);
bool range_holds(Range range, Wide number);

#endif
