/* A tiny kernel costs a device a launch and next to nothing more. So each is put off until something needs
 * its result, and those that have gathered by then become one kernel, which one workgroup runs with barriers
 * between its parts. The updates of all a network's biases are then one launch. A check is not put off: it
 * ends its kernel. */
#include "ir/kernel.h"
#include "passes/device/steady.h"

/* These leave room under the limits of runtime/devices/device.h. */
enum { MOST_TENSORS = 24, MOST_SCALARS = 48 };

typedef struct Merger {
    VECTOR(const IrOp *) waiting;
    IrValues tensors; /* that they read or give */
    size_t scalar_count;
} Merger;

static bool is_among(IrValues values, const IrValue *value)
{
    for (size_t i = 0; i < values.count; i++)
        if (values.items[i] == value)
            return true;
    return false;
}

static void build_waiting(IrRewriter *rewriter, Merger *merger)
{
    IrBuilder *builder = rewriter->builder;
    if (!merger->waiting.count)
        return;
    IrValues written = {0};
    IrValues results = {0};
    for (size_t i = 0; i < merger->waiting.count; i++) {
        const IrOp *op = merger->waiting.items[i];
        ir_values_extend(builder->arena, &written, ir_values_part(op->operands, 0, op->results.count));
        ir_values_extend(builder->arena, &results, op->results);
    }
    IrValues tensors = ir_mapped_all(rewriter, written);
    IrValues buffers = ir_kernel_begin(builder, tensors)->parameters;
    for (size_t i = 0, next = 0; i < merger->waiting.count; i++) {
        const IrOp *op = merger->waiting.items[i];
        IrValues arguments = ir_values_part(buffers, next, op->results.count);
        ir_bind(rewriter, op->results, arguments);
        VECTOR_PUSH(builder->arena, &arguments, ir_index(builder, 0));
        ir_copy_region(rewriter, op->regions[0], arguments);
        next += op->results.count;
    }
    builder->span = VECTOR_LAST(&merger->waiting)->span;
    ir_bind(rewriter, results,
            ir_kernel_end(builder, tensors, ir_index(builder, 1), IR_NO_VALUES, IR_KERNEL_TINY));
    *merger = (Merger){0};
}

static bool can_wait(const IrOp *op, IrValues uses)
{
    bool can = op->code == IR_KERNEL && op->attributes.integer == IR_KERNEL_TINY;
    for (size_t i = 0; can && i < uses.count; i++)
        can = !ir_type_is_small(uses.items[i]->type);
    for (size_t i = 0; can && i < op->results.count; i++)
        can = ir_type_count(op->results.items[i]->type) != IR_DYNAMIC;
    return can;
}

/* Writing a tensor that a waiting kernel reads would force a copy of it. */
static bool takes_over_tensor(const Merger *merger, const IrOp *op)
{
    size_t count = op->code == IR_KERNEL || op->code == IR_TILED_MATMUL ? ir_written_count(op)
                   : op->code == IR_LOAD || op->code == IR_DIM          ? 0
                                                                        : op->operands.count;
    for (size_t i = 0; i < count; i++)
        if (is_among(merger->tensors, op->operands.items[i]))
            return true;
    return false;
}

static bool needs_waiting(const Merger *merger, IrValues uses)
{
    for (size_t i = 0; i < merger->waiting.count; i++)
        for (size_t j = 0; j < uses.count; j++)
            if (uses.items[j]->op == merger->waiting.items[i])
                return true;
    return false;
}

/* False if the kernel would be too many for those that wait. */
static bool try_to_add(Arena *arena, Merger *merger, const IrOp *op)
{
    IrValues values = ir_captures(arena, op);
    ir_values_extend(arena, &values, op->results);
    Merger grown = *merger;
    for (size_t i = 0; i < values.count; i++) {
        grown.scalar_count += !values.items[i]->type->rank;
        if (values.items[i]->type->rank && !is_among(grown.tensors, values.items[i]))
            VECTOR_PUSH(arena, &grown.tensors, values.items[i]);
    }
    if (merger->waiting.count && (grown.tensors.count > MOST_TENSORS || grown.scalar_count > MOST_SCALARS))
        return false;
    VECTOR_PUSH(arena, &grown.waiting, op);
    *merger = grown;
    return true;
}

static void place_op(IrRewriter *rewriter, const IrRegion *region, const IrOp *op, Merger *merger)
{
    Arena *arena = rewriter->builder->arena;
    IrValues uses = steady_runs_on_host(op) ? IR_NO_VALUES : ir_uses(arena, op);
    bool waits = region->runs_often && can_wait(op, uses);
    bool is_barrier = steady_runs_on_host(op) || op->code == IR_CALL || op->code == IR_RUNTIME;
    bool (*hook)(IrRewriter *, const IrOp *) = rewriter->hook;
    rewriter->hook = NULL;
    if (is_barrier || takes_over_tensor(merger, op) || (!waits && needs_waiting(merger, uses)))
        build_waiting(rewriter, merger);
    while (waits && !try_to_add(arena, merger, op))
        build_waiting(rewriter, merger);
    if (!waits) {
        rewriter->hook = steady_runs_on_host(op) ? hook : NULL;
        ir_copy_op(rewriter, op);
        rewriter->hook = NULL;
    }
    if (op == VECTOR_LAST(&region->ops) || (waits && ir_holds(op->regions[0], IR_CHECK)))
        build_waiting(rewriter, merger);
    rewriter->hook = hook;
}

typedef struct Walk {
    Map regions; /* by op */
    Merger merger;
} Walk;

static bool merge_op(IrRewriter *rewriter, const IrOp *op)
{
    Walk *walk = rewriter->context;
    place_op(rewriter, map_get_pointer(&walk->regions, op), op, &walk->merger);
    return true;
}

static void note_regions(Walk *walk, Arena *arena, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        map_put_pointer(arena, &walk->regions, op, region);
        for (int i = 0; steady_runs_on_host(op) && i < 2 && op->regions[i]; i++)
            note_regions(walk, arena, op->regions[i]);
    }
}

void steady_merge_kernels(IrModule *module, IrFunction *function)
{
    Walk walk = {0};
    note_regions(&walk, module->arena, function->body);
    ir_rewrite_function(module, function, merge_op, &walk);
}
