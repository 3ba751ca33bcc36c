/* Unrolling, which makes the offsets into small tensors constants, so that `promote` can follow their
 * elements.
 *
 *     %y = loop 2, %x (%i, %t) {               %a = load %x, 0
 *       %e = load %t, %i                       %t = put %x, 0, %a * %a
 *       yield true, put %t, %i, %e * %e   →    %b = load %t, 1
 *     }                                        %y = put %t, 1, %b * %b
 *
 * The bounds of an inner loop may become constants only on the way, so the size of the result is not
 * predicted. A nest is unrolled on trial, and left as it was if that passes a limit. */
#include "ir/kernel.h"
#include "ir/rewrite.h"
#include "passes/cleanup.h"
#include "passes/vectorize/registers.h"

/* The limits count values. The C compiler takes about a millisecond for five of them. */
enum {
    LONGEST_LOOP = 16,
    LARGEST_NEST = 1400,  /* a Cholesky factorisation of order 9 */
    LARGEST_KERNEL = 450, /* a product of order 6 and a sum; a larger kernel runs no slower as a function */
    LARGEST_WHEN_CROWDED = 48,
    CROWD = 6000, /* all that one function gains */
    LARGEST_MAP = 9000,
    SHORT_AXIS = 16,
    DEEPEST_CALL = 8,
};

typedef enum Goal { GOAL_LOOPS, GOAL_KERNELS, GOAL_EVERYTHING } Goal;

typedef struct Unroller {
    Goal goal;
    uint32_t limit; /* on the function's count of values, during a trial; otherwise 0 */
    bool has_failed;
    bool is_in_vector_loop;
    uint32_t growth;
    int call_depth;
} Unroller;

static bool indexes_small_tensor(const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        bool accesses = op->code == IR_LOAD || op->code == IR_STORE || op->code == IR_PUT;
        if (accesses && is_promotable(op->operands.items[0]->type) &&
            !ir_is_constant(op->operands.items[1]) && op->operands.items[0]->type->element != IR_BOOL)
            return true;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            if (!ir_ends_in_trap(op->regions[i]) && indexes_small_tensor(op->regions[i]))
                return true;
    }
    return false;
}

/* Does an offset into a small tensor depend on the loop's own index? `derived` gathers what does. */
static bool index_reaches_offset(Arena *arena, const IrRegion *region, Map *derived)
{
    IR_EACH_OP (op, region) {
        bool accesses = op->code == IR_LOAD || op->code == IR_STORE || op->code == IR_PUT;
        if (accesses && is_promotable(op->operands.items[0]->type) &&
            map_get_pointer(derived, op->operands.items[1]))
            return true;
        bool depends = false;
        for (size_t i = 0; i < op->operands.count; i++)
            depends |= map_get_pointer(derived, op->operands.items[i]) != NULL;
        if (depends && ir_op_has(op, IR_TRAIT_ELEMENTWISE))
            map_put_pointer(arena, derived, op->results.items[0], op);
        if (depends && (op->code == IR_LOOP || op->code == IR_FOR))
            map_put_pointer(arena, derived, op->regions[0]->parameters.items[0], op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            if (index_reaches_offset(arena, op->regions[i], derived))
                return true;
    }
    return false;
}

static bool walks_small_tensor(Arena *arena, const IrOp *loop)
{
    Map derived = {0};
    map_put_pointer(arena, &derived, loop->regions[0]->parameters.items[0], loop);
    return index_reaches_offset(arena, loop->regions[0], &derived);
}

static bool is_over_limit(const IrRewriter *rewriter)
{
    Unroller *unroller = rewriter->context;
    unroller->has_failed |= unroller->limit && rewriter->builder->function->value_count > unroller->limit;
    return unroller->has_failed;
}

static int64_t iterations_now(const IrRewriter *rewriter, const IrOp *loop)
{
    return ir_iterations(&(IrOp){.code = loop->code,
                                 .operands = ir_mapped_all(rewriter, loop->operands),
                                 .attributes = loop->attributes});
}

static void unroll_loop(IrRewriter *rewriter, const IrOp *loop, int64_t iterations)
{
    IrBuilder *builder = rewriter->builder;
    IrValues operands = ir_mapped_all(rewriter, loop->operands);
    IrValues carried = ir_values_from(operands, operands.count - loop->results.count);
    IrTypes types = ir_types_of(builder->arena, loop->results);
    int64_t first = loop->code == IR_FOR ? operands.items[0]->integer : 0;
    for (int64_t i = 0; i < iterations && !is_over_limit(rewriter); i++) {
        IrValues arguments = IR_VALUES(ir_index(builder, first + i * ir_step(loop)));
        ir_values_extend(builder->arena, &arguments, carried);
        IrValues yields = ir_copy_region(rewriter, loop->regions[0], arguments);
        carried = ir_cast_all(builder, ir_values_from(yields, loop->code == IR_LOOP), types);
    }
    ir_bind(rewriter, loop->results, carried);
}

/* Builds the op again, unrolled, in a region of its own. That stays only if it fits. */
static bool try_to_unroll(IrRewriter *rewriter, const IrOp *op, uint32_t room)
{
    Unroller *unroller = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    uint32_t before = builder->function->value_count;
    unroller->limit = before + (unroller->growth < CROWD ? room : LARGEST_WHEN_CROWDED);
    ir_region_begin(builder);
    if (op->code == IR_KERNEL)
        ir_copy_op(rewriter, op);
    else
        unroll_loop(rewriter, op, iterations_now(rewriter, op));
    bool fits = !is_over_limit(rewriter);
    if (fits) {
        ir_region_dissolve(builder);
        unroller->growth += builder->function->value_count - before;
    } else {
        ir_region_end(builder, IR_NO_VALUES);
    }
    unroller->limit = 0;
    unroller->has_failed = false;
    return fits;
}

static bool visit_loop(IrRewriter *rewriter, const IrOp *op)
{
    Unroller *unroller = rewriter->context;
    const IrRegion *body = op->regions[0];
    if (unroller->goal == GOAL_KERNELS || (!unroller->limit && !body->parent->runs_often))
        return false;
    int64_t iterations = iterations_now(rewriter, op);
    bool is_short = iterations != IR_DYNAMIC && ir_is_number(body->yields.items[0], 1) &&
                    iterations <= (unroller->goal == GOAL_EVERYTHING ? MOST_PROMOTED : LONGEST_LOOP);
    if (unroller->goal == GOAL_EVERYTHING && (op->attributes.integer & IR_LOOP_INDEPENDENT) &&
        !body->parent->parent && !unroller->call_depth)
        return false;
    if (!is_short || !walks_small_tensor(rewriter->builder->arena, op)) {
        /* A nest around a loop that stays gains little. */
        unroller->has_failed |= unroller->goal == GOAL_LOOPS && unroller->limit && indexes_small_tensor(body);
        return false;
    }
    if (!unroller->limit)
        return try_to_unroll(rewriter, op, LARGEST_NEST);
    unroll_loop(rewriter, op, iterations);
    return true;
}

static bool visit_for(IrRewriter *rewriter, const IrOp *op)
{
    Unroller *unroller = rewriter->context;
    int64_t iterations = iterations_now(rewriter, op);
    if (unroller->goal != GOAL_LOOPS) {
        unroller->has_failed |= unroller->goal == GOAL_KERNELS && unroller->limit && iterations == IR_DYNAMIC;
        if (!unroller->limit || iterations == IR_DYNAMIC || iterations > LARGEST_MAP)
            return false;
    } else if (!unroller->is_in_vector_loop ||
               (op->results.count && op->attributes.integer != IR_LOOP_VECTOR) || iterations == IR_DYNAMIC ||
               iterations > SHORT_AXIS) {
        bool was_in_vector_loop = unroller->is_in_vector_loop;
        unroller->is_in_vector_loop |= op->attributes.integer == IR_LOOP_VECTOR && op->regions[0]->runs_often;
        ir_copy_op(rewriter, op);
        unroller->is_in_vector_loop = was_in_vector_loop;
        return true;
    }
    unroll_loop(rewriter, op, iterations);
    return true;
}

static bool visit_call(IrRewriter *rewriter, const IrOp *op)
{
    Unroller *unroller = rewriter->context;
    unroller->has_failed |= unroller->call_depth == DEEPEST_CALL;
    if (unroller->has_failed)
        return false;
    unroller->call_depth++;
    ir_bind(rewriter, op->results,
            ir_inline_call(rewriter, op->attributes.callee, ir_mapped_all(rewriter, op->operands)));
    unroller->call_depth--;
    return true;
}

/* Otherwise a call is as quick, and equal kernels share their code. */
static bool touches_small_tensor(Arena *arena, const IrOp *kernel)
{
    IrValues values = ir_captures(arena, kernel);
    ir_values_extend(arena, &values, kernel->results);
    for (size_t i = 0; i < values.count; i++)
        if (is_promotable(values.items[i]->type))
            return true;
    return false;
}

static bool unroll_op(IrRewriter *rewriter, const IrOp *op)
{
    Unroller *unroller = rewriter->context;
    if (unroller->goal == GOAL_LOOPS && unroller->limit)
        unroller->has_failed |= ir_is_launch(op) || (op->code == IR_RUNTIME && ir_op_has_effect(op));
    if (unroller->goal == GOAL_EVERYTHING)
        unroller->has_failed |= op->code == IR_RUNTIME || op->code == IR_TILED_MATMUL;
    if (is_over_limit(rewriter))
        return false;
    switch (op->code) {
    case IR_LOOP: return visit_loop(rewriter, op);
    case IR_FOR: return visit_for(rewriter, op);
    case IR_CALL: return unroller->goal == GOAL_EVERYTHING && visit_call(rewriter, op);
    case IR_KERNEL:
        return unroller->goal == GOAL_KERNELS && op->attributes.integer == IR_KERNEL_TINY &&
               op->regions[0]->runs_often && !op->regions[0]->parent->only_launches &&
               touches_small_tensor(rewriter->builder->arena, op) &&
               try_to_unroll(rewriter, op, LARGEST_KERNEL);
    default: return false;
    }
}

static bool unroll(IrModule *module, IrFunction *function, Unroller unroller)
{
    ir_rewrite_function(module, function, unroll_op, &unroller);
    prune_function(module, function);
    return !unroller.has_failed;
}

void unroll_loops(IrModule *module, IrFunction *function)
{
    unroll(module, function, (Unroller){.goal = GOAL_LOOPS});
}

void unroll_kernels(IrModule *module, IrFunction *function)
{
    unroll(module, function, (Unroller){.goal = GOAL_KERNELS});
}

bool unroll_everything(IrModule *module, IrFunction *function)
{
    return unroll(module, function, (Unroller){.goal = GOAL_EVERYTHING, .limit = LARGEST_MAP});
}
