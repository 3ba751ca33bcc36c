/* policy.c: decides whether the backward function recomputes a value or has it saved.
 *
 * A cheap value is recomputed if what it is made from takes no more room than it does. A part read
 * from a large value that may be written in a loop is always saved: keeping the whole would make
 * each write copy it. */
#include "passes/differentiate/sweep.h"

enum {
    CONE_LIMIT = 48,    /* the most ops looked at, which also bounds how deep recomputing recurses */
    TYPICAL_SIZE = 256, /* stands for a size known only at run time */
};

static double weight(const IrType *type)
{
    if (type->kind == IR_TYPE_LIST)
        return TYPICAL_SIZE * weight(type->item);
    double elements = 1;
    for (int axis = 0; axis < type->rank; axis++)
        elements *= type->dims[axis] == IR_DYNAMIC ? TYPICAL_SIZE : (double)type->dims[axis];
    return elements;
}

static bool reads_a_part(const IrOp *op)
{
    return op->code == IR_EXTRACT || op->code == IR_SLICE || op->code == IR_GATHER || op->code == IR_LIST_GET;
}

/* Does the op fill a new tensor, so that one copy of it more changes the cost by a constant factor? */
static bool computes_afresh(const IrOp *op)
{
    return ir_op_has(op, IR_TRAIT_ELEMENTWISE) || ir_op_has(op, IR_TRAIT_REDUCES) ||
           ir_is_product(op->code) || op->code == IR_SCAN || op->code == IR_FOLD || op->code == IR_ARGSORT ||
           op->code == IR_DATA || op->code == IR_IOTA || op->code == IR_PACK;
}

static const IrValue *viewed_value(const IrValue *value)
{
    while (value->op && (ir_op_has(value->op, IR_TRAIT_LAYOUT) || value->op->code == IR_LIST_GET))
        value = value->op->operands.items[0];
    return value;
}

bool policy_is_stable(Sweep *sweep, const IrValue *value)
{
    value = viewed_value(value);
    if (ir_is_constant(value) || ir_defined_by(value, IR_DATA))
        return true;
    const Request *request = &sweep->derivative->request;
    const Frame *frame = frame_of(sweep, value);
    if (frame->iteration != sweep->root)
        return false;
    if (request->once)
        return true;
    return value->op ? computes_afresh(value->op) : request->stable[value->index];
}

static bool is_at_hand(Sweep *sweep, const IrValue *value)
{
    return facts_of(sweep, value)->primal || rewind_restored(sweep, value);
}

static bool may_read_again(Sweep *sweep, const IrOp *op)
{
    const IrValue *whole = op->operands.items[0];
    return is_cheap_to_copy(whole->type) || is_at_hand(sweep, whole) || policy_is_stable(sweep, whole);
}

/* Is the value the same each time that `iteration`, the frame of a loop's body, runs? */
static bool is_invariant(Sweep *sweep, const Frame *iteration, const IrValue *value, int *budget)
{
    if (ir_is_constant(value) || frame_of(sweep, value)->iteration != iteration)
        return true;
    const IrOp *op = value->op;
    if (!op || --*budget < 0 || !(computes_afresh(op) || ir_op_has(op, IR_TRAIT_LAYOUT) || reads_a_part(op)))
        return false;
    if (reads_a_part(op) && !may_read_again(sweep, op))
        return false;
    for (size_t i = 0; i < op->operands.count; i++)
        if (!is_invariant(sweep, iteration, op->operands.items[i], budget))
            return false;
    return true;
}

bool policy_is_invariant(Sweep *sweep, const Frame *loop, const IrValue *value)
{
    int budget = CONE_LIMIT;
    return is_invariant(sweep, loop, value, &budget);
}

static bool is_cheap(Sweep *sweep, const Frame *iteration, const IrValue *value)
{
    const IrOp *op = value->op;
    if (!op)
        return false;
    if (reads_a_part(op))
        return may_read_again(sweep, op);
    if (op->code == IR_PACK || op->code == IR_IOTA || op->code == IR_DATA || op->code == IR_TEXT ||
        op->code == IR_UNDEFINED || op->code == IR_LIST_NEW || ir_op_has(op, IR_TRAIT_LAYOUT))
        return true;
    /* A few numbers are read from a tape sooner than a maths function gives them. */
    bool is_slow = ir_op_has(op, IR_TRAIT_COSTLY) && op->code != IR_DIVIDE && is_cheap_to_copy(value->type);
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE) && !is_slow)
        return true;
    return iteration != sweep->root && policy_is_invariant(sweep, iteration, value);
}

/* Would fetching this value, for one of weight `limit`, save nothing that is not saved anyway? */
static bool is_free(Sweep *sweep, const Frame *iteration, const IrValue *value, double limit)
{
    if (ir_is_constant(value) || ir_defined_by(value, IR_DIM))
        return true;
    if (is_at_hand(sweep, value) || frame_of(sweep, value)->iteration != iteration)
        return true;
    return !value->op &&
           (weight(value->type) <= limit || (iteration == sweep->root && policy_is_stable(sweep, value)));
}

bool policy_recomputes(Sweep *sweep, IrValue *value)
{
    const Frame *iteration = frame_of(sweep, value)->iteration;
    if (!is_cheap(sweep, iteration, value))
        return false;
    const IrValue *cone[CONE_LIMIT] = {value};
    size_t count = 1;
    double limit = weight(value->type), saved = 0;
    for (size_t next = 0; next < count; next++) {
        if (!is_cheap(sweep, iteration, cone[next])) {
            saved += weight(cone[next]->type);
            continue;
        }
        const IrValues *operands = &cone[next]->op->operands;
        for (size_t i = 0; i < operands->count; i++) {
            const IrValue *operand = operands->items[i];
            size_t seen = 0;
            while (seen < count && cone[seen] != operand)
                seen++;
            if (seen < count || is_free(sweep, iteration, operand, limit))
                continue;
            if (count == CONE_LIMIT)
                return false;
            cone[count++] = operand;
        }
    }
    /* The slack lets a tensor be rebuilt from one of its size, with its row sums and a few scalars. */
    return saved <= 1.5 * limit;
}
