/* The integers that plain C can count in 32 bits, which on a microcontroller take one register and no call to
 * divide: the index of a loop with fixed bounds, and arithmetic on such indices that stays in range. */
#include "emit/export/library.h"
#include "ir/kernel.h"
#include "ir/ranges.h"

/* It leaves room for a loop's last step. */
enum { LIMIT = 1 << 30 };

/* The range means something only if `is_narrow`. */
typedef struct IndexRange {
    bool is_narrow;
    Range range;
} IndexRange;

static IndexRange index_range(Range range)
{
    return (IndexRange){range.least >= -LIMIT && range.greatest <= LIMIT, range};
}

static IndexRange range_of(const IndexRange *ranges, const IrValue *value)
{
    if (value->type->element != IR_I64 || value->type->kind != IR_TYPE_SCALAR)
        return (IndexRange){0};
    return ir_is_constant(value) ? index_range(range_of_constant(value)) : ranges[value->id];
}

static Range operand_range(void *ranges, const IrValue *operand)
{
    return range_of(ranges, operand).range;
}

/* Its C form is right in any integer type that holds its operands and its result. */
static bool is_plain_arithmetic(IrOpcode code)
{
    return code == IR_ADD || code == IR_SUBTRACT || code == IR_MULTIPLY || code == IR_DIVIDE ||
           code == IR_REMAINDER || code == IR_MINIMUM || code == IR_MAXIMUM;
}

static void find_ranges(IndexRange *ranges, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        IrValue *const *operands = op->operands.items;
        bool is_binary = op->operands.count == 2 && ir_op_has(op, IR_TRAIT_ELEMENTWISE);
        if (is_binary || op->code == IR_FOR || op->code == IR_LOOP) {
            IndexRange a = op->code == IR_LOOP ? index_range((Range){0}) : range_of(ranges, operands[0]);
            IndexRange b = range_of(ranges, operands[op->code != IR_LOOP]);
            if (a.is_narrow && b.is_narrow && is_plain_arithmetic(op->code))
                ranges[op->results.items[0]->id] =
                    index_range(range_of_op(op, IR_I64, operand_range, ranges));
            else if (a.is_narrow && b.is_narrow && !is_binary)
                ranges[op->regions[0]->parameters.items[0]->id] = index_range(
                    (Range){.least = a.range.least, .greatest = range_hull(a.range, b.range).greatest});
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
    IndexRange *ranges = unit->library->ranges = ARENA_ARRAY(unit->arena, IndexRange, function->value_count);
    if (!unit->target.vector_bytes)
        find_ranges(ranges, function->body);
}

bool export_is_narrow(const Emitter *emitter, const IrValue *value)
{
    return range_of(emitter->unit->library->ranges, value).is_narrow;
}
