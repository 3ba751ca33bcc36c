/* A test that is the same in every iteration, such as that of a stencil's row, is made once, before the loop.
 *
 *     loop %n (%j) {                              if 0 < %i { loop %n (%j) { y[%i, %j] = x[%i - 1, %j] } }
 *       if 0 < %i { y[%i, %j] = x[%i - 1, %j] }  →  else { loop %n (%j) { } }
 *     }
 */
#include "passes/loops/loops.h"

enum { LARGEST_BODY = 150 /* ops: beside more, a branch costs nothing */ };

/* The first `if` whose condition is invariant, and which could not move out as a whole. */
static const IrOp *find_switch(const IrOp *loop)
{
    IR_EACH_OP (op, loop->regions[0])
        if (op->code == IR_IF && loops_is_invariant(loop, op->operands.items[0]) &&
            !(op->results.count && loops_is_invariant(loop, op->results.items[0])))
            return op;
    return NULL;
}

static IrValues run_arm(IrRewriter *rewriter, const IrOp *loop, const IrOp *choice, int arm)
{
    IrBuilder *builder = rewriter->builder;
    const IrRegion *body = loop->regions[0];
    IrValues initial = loops_initial(rewriter, loop);
    ir_bind(rewriter, body->parameters, ir_loop_begin(builder, initial)->parameters);
    IR_EACH_OP (op, body) {
        if (op == choice)
            ir_bind(rewriter, op->results, ir_copy_region(rewriter, op->regions[arm], IR_NO_VALUES));
        else
            ir_copy_op(rewriter, op);
    }
    return loops_end(builder, loop, ir_mapped(rewriter, loop->operands.items[0]), initial,
                     ir_mapped_all(rewriter, ir_values_from(body->yields, 1)), IR_LOOP_INDEPENDENT);
}

bool unswitch_loop(IrRewriter *rewriter, const IrOp *op)
{
    const IrOp *choice = loops_is_for_vectors(op, LARGEST_BODY) ? find_switch(op) : NULL;
    if (!choice)
        return false;
    IrValue *condition = loops_hoist(rewriter, op, choice->operands.items[0]);
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(rewriter->builder);
        ir_region_end(rewriter->builder, run_arm(rewriter, op, choice, arm));
    }
    ir_bind(rewriter, op->results, ir_if(rewriter->builder, condition, arms[0], arms[1]));
    *(bool *)rewriter->context = true;
    return true;
}
