#include "lower/ranges.h"

enum { SEARCH_DEPTH = 16 };

static Wide least_of(Wide first, Wide second)
{
    return first < second ? first : second;
}

static Wide greatest_of(Wide first, Wide second)
{
    return first > second ? first : second;
}

static Range between(Wide least, Wide greatest)
{
    return (Range){.least = least, .greatest = greatest};
}

Range range_of_element(IrElement element)
{
    if (element == IR_BOOL)
        return between(0, 1);
    Wide count = (Wide)1 << (8 * ir_element_size(element));
    return ir_element_is_signed(element) ? between(-count / 2, count / 2 - 1) : between(0, count - 1);
}

bool range_fits(Range range, IrElement element)
{
    Range all = range_of_element(element);
    return range.least >= all.least && range.greatest <= all.greatest;
}

bool range_holds(Range range, Wide number)
{
    return range.least <= number && number <= range.greatest;
}

/* Only two large `u64`s overflow, and then anything too large for them will do. */
static Wide product(Wide first, Wide second)
{
    Wide limit = (Wide)1 << 63;
    return first >= limit && second >= limit ? limit * limit : first * second;
}

/* Of a shift count, which is checked or masked to be below 64. */
static Wide power_of_two(Wide count)
{
    return (Wide)1 << (int)least_of(greatest_of(count, 0), 63);
}

Range range_combine(IrOpcode code, Range left, Range right)
{
    if (code == IR_ADD)
        return between(left.least + right.least, left.greatest + right.greatest);
    if (code == IR_SUBTRACT)
        return between(left.least - right.greatest, left.greatest - right.least);
    if (code == IR_SHIFT_LEFT)
        right = between(power_of_two(right.least), power_of_two(right.greatest));
    Wide corners[] = {product(left.least, right.least), product(left.least, right.greatest),
                      product(left.greatest, right.least), product(left.greatest, right.greatest)};
    return between(least_of(least_of(corners[0], corners[1]), least_of(corners[2], corners[3])),
                   greatest_of(greatest_of(corners[0], corners[1]), greatest_of(corners[2], corners[3])));
}

void range_assume(Body *body, const IrValue *value, Range range)
{
    if (ir_is_constant(value))
        return;
    Range *kept = map_get_pointer(&body->ranges, value);
    if (!kept) {
        kept = ARENA_NEW(body->arena, Range);
        map_put_pointer(body->arena, &body->ranges, value, kept);
    }
    *kept = range;
}

static Range search(Body *body, const IrValue *value, int depth);

static Range range_of_binary(IrOpcode code, Range left, Range right, Range any)
{
    switch (code) {
    case IR_ADD:
    case IR_SUBTRACT:
    case IR_SHIFT_LEFT:
    case IR_MULTIPLY: return range_combine(code, left, right);
    case IR_MINIMUM:
        return between(least_of(left.least, right.least), least_of(left.greatest, right.greatest));
    case IR_MAXIMUM:
        return between(greatest_of(left.least, right.least), greatest_of(left.greatest, right.greatest));
    case IR_DIVIDE:
        if (right.least <= 0)
            return any;
        return between(least_of(left.least / right.least, 0), greatest_of(left.greatest / right.least, 0));
    case IR_REMAINDER:
        return right.least > 0 ? between(left.least < 0 ? 1 - right.greatest : 0, right.greatest - 1) : any;
    case IR_AND:
        if (left.least >= 0 && right.least >= 0)
            return between(0, least_of(left.greatest, right.greatest));
        return right.least >= 0 ? between(0, right.greatest) : any;
    case IR_SHIFT_RIGHT: return between(least_of(left.least, 0), greatest_of(left.greatest, 0));
    default: return any;
    }
}

static Range range_of_op(Body *body, const IrOp *op, Range any, int depth)
{
    IrValue *const *operands = op->operands.items;
    if (op->code == IR_DIM || op->code == IR_LIST_LENGTH)
        return between(0, LARGEST_SIZE);
    if (op->code == IR_IOTA)
        return (Range){0, search(body, operands[0], depth).greatest - 1, operands[0]};
    if (ir_op_has(op, IR_TRAIT_LAYOUT) || op->code == IR_EXTRACT ||
        (op->code == IR_CONVERT && !ir_element_is_float(operands[0]->type->element)))
        return search(body, operands[0], depth);
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE) && !ir_op_has(op, IR_TRAIT_TESTS) && op->operands.count == 2)
        return range_of_binary(op->code, search(body, operands[0], depth), search(body, operands[1], depth),
                               any);
    return any;
}

static Range search(Body *body, const IrValue *value, int depth)
{
    IrElement element = value->type->element;
    if (ir_is_constant(value)) {
        Wide number = element == IR_U64 ? (Wide)(uint64_t)value->integer : value->integer;
        return between(number, number);
    }
    const Range *known = map_get_pointer(&body->ranges, value);
    if (known)
        return *known;
    Range any = range_of_element(element);
    if (!value->op || depth == SEARCH_DEPTH)
        return any;
    Range range = range_of_op(body, value->op, any, depth + 1);
    if (!range_fits(range, element))
        range = any;
    range_assume(body, value, range);
    return range;
}

Range range_of(Body *body, const IrValue *value)
{
    return search(body, value, 0);
}
