#include "passes/export/ranges.h"

/* A constant limit above LARGEST_USEFUL is the check that any size passes, and says nothing of this one. */
enum { DEEPEST = 200, LARGEST_USEFUL = 1 << 24 };

Ranges ranges_create(IrBounds *bounds, const IrFunction *function)
{
    Arena *arena = bounds->arena;
    return (Ranges){.bounds = bounds,
                    .span = function->span,
                    .given = ARENA_ARRAY(arena, Interval, function->value_count),
                    .assumed = ARENA_ARRAY(arena, Interval, function->value_count),
                    .computed = ARENA_ARRAY(arena, Interval, function->value_count),
                    .computed_in = ARENA_ARRAY(arena, uint32_t, function->value_count),
                    .epoch = 1};
}

static Interval between(Ranges *ranges, int64_t least, int64_t greatest)
{
    return (Interval){ir_bound_constant(ranges->bounds, greatest),
                      ir_bound_constant(ranges->bounds, least == INT64_MIN ? INT64_MAX : -least)};
}

static Interval any_value(Ranges *ranges, IrElement element)
{
    int bits = element == IR_BOOL ? 1 : 8 * ir_element_size(element);
    if (bits <= 16 && ir_element_is_signed(element))
        return between(ranges, -(1 << (bits - 1)), (1 << (bits - 1)) - 1);
    if (bits <= 16)
        return between(ranges, 0, (1 << bits) - 1);
    const IrBound *unknown = ir_bound_unknown(ranges->bounds, IR_CAUSE_DATA, ranges->span);
    return (Interval){unknown, unknown};
}

static Interval negated(Interval x)
{
    return (Interval){x.down, x.up};
}

static Interval combine(Ranges *ranges, IrBoundKind up, IrBoundKind down, Interval a, Interval b)
{
    return (Interval){ir_bound_combine(ranges->bounds, up, a.up, b.up),
                      ir_bound_combine(ranges->bounds, down, a.down, b.down)};
}

static Interval hull(Ranges *ranges, Interval a, Interval b)
{
    return combine(ranges, IR_BOUND_MAXIMUM, IR_BOUND_MAXIMUM, a, b);
}

static Interval with_zero(Ranges *ranges, Interval x)
{
    return hull(ranges, x, between(ranges, 0, 0));
}

static bool is_one_number(Interval x)
{
    return x.up->kind == IR_BOUND_CONSTANT && x.down->kind == IR_BOUND_CONSTANT &&
           x.up->number == -x.down->number;
}

static Interval product(Ranges *ranges, Interval a, Interval b)
{
    if (is_one_number(a) && !is_one_number(b))
        return product(ranges, b, a);
    if (is_one_number(b) && b.up->number < 0)
        return product(ranges, negated(a), negated(b));
    if (is_one_number(b))
        return combine(ranges, IR_BOUND_MULTIPLY, IR_BOUND_MULTIPLY, a, (Interval){b.up, b.up});
    a = with_zero(ranges, a);
    b = with_zero(ranges, b);
    Interval same = combine(ranges, IR_BOUND_MULTIPLY, IR_BOUND_MULTIPLY, a, b);
    Interval opposite = combine(ranges, IR_BOUND_MULTIPLY, IR_BOUND_MULTIPLY, a, negated(b));
    return (Interval){hull(ranges, same, negated(same)).up, hull(ranges, opposite, negated(opposite)).up};
}

static Interval quotient(Ranges *ranges, Interval a, Interval b)
{
    a = with_zero(ranges, a);
    if (b.down->greatest > 0)
        return hull(ranges, a, negated(a));
    const IrBound *divisor = ir_bound_constant(ranges->bounds, b.down->greatest ? -b.down->greatest : 1);
    return combine(ranges, IR_BOUND_DIVIDE, IR_BOUND_DIVIDE, a, (Interval){divisor, divisor});
}

/* It has the sign of `a`, and is smaller than both. */
static Interval remainder_of(Ranges *ranges, Interval a, Interval b)
{
    const IrBound *below = ir_bound_with(ranges->bounds, IR_BOUND_ADD, hull(ranges, b, negated(b)).up, -1);
    return with_zero(ranges,
                     combine(ranges, IR_BOUND_MINIMUM, IR_BOUND_MINIMUM, a, (Interval){below, below}));
}

/* A `u64` is bounded as the `i64` with its bits. It may wrap, and orders as that does only below 2^63. */
static Interval compute_unsigned(Ranges *ranges, IrOpcode code, Interval a, Interval b)
{
    Interval any = any_value(ranges, IR_U64);
    bool is_b_plain = b.down->greatest <= 0;
    bool are_plain = is_b_plain && a.down->greatest <= 0;
    const IrBound *zero = ir_bound_constant(ranges->bounds, 0);
    switch (code) {
    case IR_REMAINDER:
        return is_b_plain ? (Interval){ir_bound_with(ranges->bounds, IR_BOUND_ADD, b.up, -1), zero} : any;
    case IR_MINIMUM:
        return is_b_plain ? (Interval){b.up, zero} : a.down->greatest <= 0 ? (Interval){a.up, zero} : any;
    case IR_DIVIDE: return are_plain ? quotient(ranges, a, b) : any;
    case IR_MAXIMUM: return are_plain ? hull(ranges, a, b) : any;
    default: return any;
    }
}

static Interval interval_of(Ranges *ranges, const IrValue *value, int depth);

static Interval compute(Ranges *ranges, const IrValue *value, int depth)
{
    const IrOp *op = value->op;
    IrElement element = value->type->element;
    /* A narrower integer may wrap at numbers that sizes reach. */
    if (!op || !ir_op_has(op, IR_TRAIT_ELEMENTWISE) || ir_element_size(element) != 8 || depth > DEEPEST ||
        ir_element_is_float(VECTOR_LAST(&op->operands)->type->element))
        return any_value(ranges, element);
    Interval a = interval_of(ranges, op->operands.items[op->code == IR_SELECT], depth + 1);
    Interval b = interval_of(ranges, VECTOR_LAST(&op->operands), depth + 1);
    if (element == IR_U64 && op->code != IR_CONVERT && op->code != IR_SELECT)
        return compute_unsigned(ranges, op->code, a, b);
    switch (op->code) {
    case IR_CONVERT: return a;
    case IR_NEGATE: return negated(a);
    case IR_ADD: return combine(ranges, IR_BOUND_ADD, IR_BOUND_ADD, a, b);
    case IR_SUBTRACT: return combine(ranges, IR_BOUND_ADD, IR_BOUND_ADD, a, negated(b));
    case IR_MULTIPLY: return product(ranges, a, b);
    case IR_DIVIDE: return quotient(ranges, a, b);
    case IR_REMAINDER: return remainder_of(ranges, a, b);
    case IR_MINIMUM: return combine(ranges, IR_BOUND_MINIMUM, IR_BOUND_MAXIMUM, a, b);
    case IR_MAXIMUM: return combine(ranges, IR_BOUND_MAXIMUM, IR_BOUND_MINIMUM, a, b);
    case IR_ABS: return (Interval){hull(ranges, a, negated(a)).up, ir_bound_constant(ranges->bounds, 0)};
    case IR_SIGN: return between(ranges, a.down->greatest > 0 ? -1 : 0, 1);
    case IR_SELECT: return hull(ranges, a, b);
    default: return any_value(ranges, element);
    }
}

/* A bound that the sizes already give is left alone, to keep the formulas short. */
static const IrBound *narrowed(Ranges *ranges, const IrBound *bound, const IrBound *fact)
{
    if (!fact || (fact->greatest > bound->least && !bound->has_variables))
        return bound;
    return ir_bound_combine(ranges->bounds, IR_BOUND_MINIMUM, fact, bound);
}

static Interval interval_of(Ranges *ranges, const IrValue *value, int depth)
{
    if (ir_is_constant(value))
        return between(ranges, value->integer, value->integer);
    uint32_t id = value->id;
    if (ranges->computed_in[id] != ranges->epoch) {
        Interval plain = ranges->given[id].up ? ranges->given[id] : compute(ranges, value, depth);
        ranges->computed[id] = (Interval){narrowed(ranges, plain.up, ranges->assumed[id].up),
                                          narrowed(ranges, plain.down, ranges->assumed[id].down)};
        ranges->computed_in[id] = ranges->epoch;
    }
    return ranges->computed[id];
}

Interval ranges_of(Ranges *ranges, const IrValue *value)
{
    return interval_of(ranges, value, 0);
}

static const IrBound *tighter(Ranges *ranges, const IrBound *known, const IrBound *fact)
{
    if (!fact || fact->kind == IR_BOUND_UNKNOWN || fact->least > LARGEST_USEFUL)
        return known;
    return known ? ir_bound_combine(ranges->bounds, IR_BOUND_MINIMUM, known, fact) : fact;
}

static Interval shifted(Ranges *ranges, Interval fact, Interval by)
{
    return (Interval){fact.up ? ir_bound_combine(ranges->bounds, IR_BOUND_ADD, fact.up, by.up) : NULL,
                      fact.down ? ir_bound_combine(ranges->bounds, IR_BOUND_ADD, fact.down, by.down) : NULL};
}

/* What holds of a sum also says something of its terms, `depth` levels down. */
static void learn(Ranges *ranges, const IrValue *value, Interval fact, int depth)
{
    if (ir_is_constant(value))
        return;
    Interval *assumed = &ranges->assumed[value->id];
    VECTOR_PUSH(ranges->bounds->arena, &ranges->facts, ((Fact){value, *assumed}));
    *assumed = (Interval){tighter(ranges, assumed->up, fact.up), tighter(ranges, assumed->down, fact.down)};
    ranges->epoch++;
    const IrOp *op = value->op;
    if (!op || !depth)
        return;
    if (op->code == IR_CONVERT && op->operands.items[0]->type->element == IR_I64)
        learn(ranges, op->operands.items[0], fact, depth);
    if ((op->code != IR_ADD && op->code != IR_SUBTRACT) || value->type->element != IR_I64)
        return;
    Interval left = ranges_of(ranges, op->operands.items[0]);
    Interval right = ranges_of(ranges, op->operands.items[1]);
    Interval rest = shifted(ranges, fact, negated(left));
    learn(ranges, op->operands.items[0], shifted(ranges, fact, op->code == IR_ADD ? negated(right) : right),
          depth - 1);
    learn(ranges, op->operands.items[1], op->code == IR_ADD ? rest : negated(rest), depth - 1);
}

/* low + gap ≤ high. Indices are checked as `u64`s. */
static void assume_order(Ranges *ranges, const IrValue *low, const IrValue *high, int64_t gap)
{
    IrElement element = low->type->element;
    if (element != IR_I64 && element != IR_U64)
        return;
    Interval upper = ranges_of(ranges, high);
    Interval fact = {ir_bound_with(ranges->bounds, IR_BOUND_ADD, upper.up, -gap), NULL};
    if (element == IR_I64) {
        const IrBound *down = ir_bound_with(ranges->bounds, IR_BOUND_ADD, ranges_of(ranges, low).down, -gap);
        learn(ranges, high, (Interval){NULL, down}, 2);
    } else if (upper.down->greatest <= 0) {
        fact.down = ir_bound_constant(ranges->bounds, 0);
    } else {
        return;
    }
    learn(ranges, low, fact, 2);
}

static void assume(Ranges *ranges, const IrValue *condition, bool truth, int depth);

/* One of the two operands has this truth, so only what follows from each of them holds. */
static void assume_either(Ranges *ranges, const IrOp *op, bool truth, int depth)
{
    size_t known = ranges->facts.count;
    assume(ranges, op->operands.items[0], truth, depth + 1);
    size_t count = ranges->facts.count - known;
    Fact *found = ARENA_ARRAY(ranges->bounds->arena, Fact, count);
    for (size_t i = 0; i < count; i++) {
        const IrValue *value = ranges->facts.items[known + i].value;
        found[i] = (Fact){value, ranges_of(ranges, value)};
    }
    ranges_forget(ranges, known);
    assume(ranges, op->operands.items[1], truth, depth + 1);
    for (size_t i = 0; i < count; i++)
        found[i].interval = hull(ranges, found[i].interval, ranges_of(ranges, found[i].value));
    ranges_forget(ranges, known);
    for (size_t i = 0; i < count; i++)
        learn(ranges, found[i].value, found[i].interval, 0);
}

static void assume(Ranges *ranges, const IrValue *condition, bool truth, int depth)
{
    enum { DEEPEST_CONDITION = 8 };
    const IrOp *op = condition->op;
    if (!op || op->operands.count != 2 || depth > DEEPEST_CONDITION)
        return;
    const IrValue *left = op->operands.items[0];
    const IrValue *right = op->operands.items[1];
    if (op->code == (truth ? IR_AND : IR_OR)) {
        assume(ranges, left, truth, depth + 1);
        assume(ranges, right, truth, depth + 1);
    } else if (op->code == IR_AND || op->code == IR_OR) {
        assume_either(ranges, op, truth, depth);
    } else if (op->code == IR_XOR && (ir_is_number(left, 1) || ir_is_number(right, 1))) {
        assume(ranges, ir_is_constant(left) ? right : left, !truth, depth + 1);
    } else if (op->code == IR_LESS || op->code == IR_LESS_EQUAL) {
        assume_order(ranges, truth ? left : right, truth ? right : left, (op->code == IR_LESS) == truth);
    } else if (op->code == (truth ? IR_EQUAL : IR_NOT_EQUAL)) {
        assume_order(ranges, left, right, 0);
        assume_order(ranges, right, left, 0);
    }
}

void ranges_assume(Ranges *ranges, const IrValue *condition, bool truth)
{
    assume(ranges, condition, truth, 0);
}

void ranges_forget(Ranges *ranges, size_t count)
{
    while (ranges->facts.count > count) {
        Fact fact = ranges->facts.items[--ranges->facts.count];
        ranges->assumed[fact.value->id] = fact.interval;
        ranges->epoch++;
    }
}
