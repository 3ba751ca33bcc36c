/* The scalars that are the same in every iteration of a loop, and computing them before it. */
#include "passes/loops/loops.h"
#include "passes/vectorize/variation.h"

enum { MOST_INVARIANT_OPS = 64 };

static bool is_inside(const IrOp *loop, const IrValue *value)
{
    return !ir_is_constant(value) && ir_region_within(value->region, loop->regions[0]);
}

static bool are_invariant(const IrOp *loop, IrValues values, int *budget);

/* `a and b` is an `if`. */
static bool can_move(const IrOp *loop, const IrOp *op, int *budget)
{
    bool is_harmless = op->code == IR_IF || op->code == IR_DIM ||
                       (!op_may_fault(op) && op->results.items[0]->type->kind == IR_TYPE_SCALAR);
    bool moves = --*budget > 0 && is_harmless && are_invariant(loop, op->operands, budget);
    for (int arm = 0; moves && op->code == IR_IF && arm < 2; arm++) {
        moves = are_invariant(loop, op->regions[arm]->yields, budget);
        IR_EACH_OP (inner, op->regions[arm])
            moves = moves && can_move(loop, inner, budget);
    }
    return moves;
}

static bool are_invariant(const IrOp *loop, IrValues values, int *budget)
{
    for (size_t i = 0; i < values.count; i++) {
        const IrValue *value = values.items[i];
        if (is_inside(loop, value) && !(value->op && can_move(loop, value->op, budget)))
            return false;
    }
    return true;
}

bool loops_is_invariant(const IrOp *loop, const IrValue *value)
{
    return !is_inside(loop, value) || (value->op && can_move(loop, value->op, &(int){MOST_INVARIANT_OPS}));
}

IrValue *loops_hoist(IrRewriter *rewriter, const IrOp *loop, IrValue *value)
{
    if (!is_inside(loop, value))
        return ir_mapped(rewriter, value);
    IrValues inputs = ir_uses(rewriter->builder->arena, value->op);
    for (size_t i = 0; i < inputs.count; i++)
        loops_hoist(rewriter, loop, inputs.items[i]);
    ir_copy_op(rewriter, value->op);
    return ir_mapped(rewriter, value);
}
