/* The integers that plain C can count in 32 bits, which on a microcontroller take one register and no call to
 * divide: the index of a loop with fixed bounds, and arithmetic on such indices that stays in range. */
#include "emit/export/library.h"
#include "ir/kernel.h"

/* It leaves room for a loop's last step, and the product of two fits 64 bits. */
enum { LIMIT = 1 << 30 };

typedef struct Range {
    bool is_narrow;
    int64_t least, greatest;
} Range;

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static Range between(int64_t least, int64_t greatest)
{
    return (Range){least >= -LIMIT && greatest <= LIMIT, least, greatest};
}

static Range range_of(const Range *ranges, const IrValue *value)
{
    if (value->type->element != IR_I64 || value->type->kind != IR_TYPE_SCALAR)
        return (Range){0};
    return ir_is_constant(value) ? between(value->integer, value->integer) : ranges[value->id];
}

static Range combined(IrOpcode code, Range a, Range b)
{
    bool divides = a.least >= 0 && b.least > 0;
    int64_t low[] = {a.least * b.least, a.least * b.greatest};
    int64_t high[] = {a.greatest * b.least, a.greatest * b.greatest};
    switch (code) {
    case IR_ADD: return between(a.least + b.least, a.greatest + b.greatest);
    case IR_SUBTRACT: return between(a.least - b.greatest, a.greatest - b.least);
    case IR_MULTIPLY:
        return between(smaller(smaller(low[0], low[1]), smaller(high[0], high[1])),
                       larger(larger(low[0], low[1]), larger(high[0], high[1])));
    case IR_MINIMUM: return between(smaller(a.least, b.least), smaller(a.greatest, b.greatest));
    case IR_MAXIMUM: return between(larger(a.least, b.least), larger(a.greatest, b.greatest));
    case IR_DIVIDE: return divides ? between(0, a.greatest / b.least) : (Range){0};
    case IR_REMAINDER: return divides ? between(0, b.greatest - 1) : (Range){0};
    default: return (Range){0};
    }
}

static void find_ranges(Range *ranges, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        IrValue *const *operands = op->operands.items;
        bool is_binary = op->operands.count == 2 && ir_op_has(op, IR_TRAIT_ELEMENTWISE);
        if (is_binary || op->code == IR_FOR || op->code == IR_LOOP) {
            Range a = op->code == IR_LOOP ? between(0, 0) : range_of(ranges, operands[0]);
            Range b = range_of(ranges, operands[op->code != IR_LOOP]);
            if (a.is_narrow && b.is_narrow && is_binary)
                ranges[op->results.items[0]->id] = combined(op->code, a, b);
            else if (a.is_narrow && b.is_narrow)
                ranges[op->regions[0]->parameters.items[0]->id] =
                    between(a.least, larger(a.greatest, b.greatest));
            /* C compilers warn of a comparison that the type decides. */
            for (int i = 0; i < 2 && op->code != IR_LOOP; i++)
                if (ir_is_constant(operands[i]) && !(i ? b : a).is_narrow && !ir_is_constant(operands[!i]))
                    ranges[operands[!i]->id].is_narrow = false;
        }
        for (int i = 0; i < 2 && op->regions[i]; i++)
            find_ranges(ranges, op->regions[i]);
    }
}

void export_find_narrow(Unit *unit, const IrFunction *function)
{
    Range *ranges = unit->library->ranges = ARENA_ARRAY(unit->arena, Range, function->value_count);
    if (!unit->target.vector_bytes)
        find_ranges(ranges, function->body);
}

bool export_is_narrow(const Emitter *emitter, const IrValue *value)
{
    return range_of(emitter->unit->library->ranges, value).is_narrow;
}
