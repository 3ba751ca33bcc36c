/* Every op is first copied as it is, which gives the shapes. A sink, and the simple ops that follow it, then
 * wait for the other sinks of their family, so that one loop serves as many as it can. The loop's results
 * take the place of the first copies, and the wide values are left dead. */
#include "passes/device/blocks.h"

#include "ir/rewrite.h"
#include "passes/cleanup.h"
#include "passes/device/wide.h"

enum { DEEPEST_RECOMPUTED = 64 }; /* ops of a mask */

typedef struct Blocker {
    const WideFacts *facts;
    bool *is_waiting; /* by id */
    VECTOR(const IrOp *) sinks, followers;
} Blocker;

typedef struct Block {
    IrRewriter *rewriter;
    const Blocker *blocker;
    IrValue *start, *size;
    Map built[IR_MAX_RANK]; /* by axis, then by old value */
} Block;

static const WideFacts *facts_of(const Blocker *blocker, const IrOp *op)
{
    return &blocker->facts[op->results.items[0]->id];
}

static IrSlice rows_of(const Block *block, IrValue *x, int axis)
{
    IrSlice slice = ir_slice_whole(block->rewriter->builder, x);
    slice.starts[axis] = block->start;
    slice.sizes[axis] = block->size;
    return slice;
}

static IrValue *sliced(const Block *block, IrValue *old, int axis)
{
    IrValue *whole = ir_mapped(block->rewriter, old);
    IrSlice slice = rows_of(block, whole, axis);
    return ir_slice(block->rewriter->builder, whole, &slice);
}

static IrValue *block_of(Block *block, IrValue *old, int axis, int depth);

static IrValue *block_of_product(Block *block, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    const WideFacts *facts = facts_of(block->blocker, op);
    IrValue *sides[2] = {ir_mapped(block->rewriter, operands[0]), ir_mapped(block->rewriter, operands[1])};
    size_t wide = facts->operand, other = 1 - wide;
    int rank = operands[0]->type->rank;
    sides[wide] = facts->is_sink
                      ? block_of(block, operands[wide], block->blocker->facts[operands[wide]->id].axis, 0)
                      : sliced(block, operands[0], facts->axis);
    if (facts->axis < rank - 2)
        sides[other] =
            sliced(block, operands[other], facts->axis == ACROSS_ROWS ? rank - 1 - (int)other : facts->axis);
    return ir_matmul(block->rewriter->builder, sides[0], sides[1]);
}

static IrValue *compute_block(Block *block, const IrOp *op, int axis, int depth)
{
    IrRewriter *rewriter = block->rewriter;
    if (op->code == IR_MATMUL)
        return block_of_product(block, op);
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    for (size_t i = 0; i < operands.count; i++) {
        IrValue *old = op->operands.items[i];
        int own_axis = axis - op->results.items[0]->type->rank + old->type->rank;
        if (wide_reads_in_blocks(block->blocker->facts, op, i))
            operands.items[i] = block_of(block, old, block->blocker->facts[old->id].axis, depth);
        else if (old->type->rank && own_axis >= 0 && old->type->dims[own_axis] != 1)
            operands.items[i] = block_of(block, old, own_axis, depth + 1);
    }
    if (op->code != IR_BROADCAST && op->code != IR_RESHAPE)
        return ir_rebuild(rewriter->builder, op, operands).items[0];
    IrShape shape = ir_shape(rewriter->builder, ir_mapped(rewriter, op->results.items[0]));
    shape.sizes[axis] = block->size;
    return (op->code == IR_BROADCAST ? ir_broadcast : ir_reshape)(rewriter->builder, operands.items[0],
                                                                  shape);
}

/* A mask is computed for each block too: a loop that only sliced it would have it stored. */
static IrValue *block_of(Block *block, IrValue *old, int axis, int depth)
{
    IrValue *built = map_get_pointer(&block->built[axis], old);
    if (built)
        return built;
    const WideFacts *facts = &block->blocker->facts[old->id];
    bool is_computed =
        facts->follows
            ? axis == facts->axis && (!facts->is_needed_whole || block->blocker->is_waiting[old->id])
            : old->op && old->type->rank > 1 && depth < DEEPEST_RECOMPUTED &&
                  (ir_op_has(old->op, IR_TRAIT_ELEMENTWISE) || old->op->code == IR_BROADCAST);
    built = is_computed ? compute_block(block, old->op, axis, depth) : sliced(block, old, axis);
    map_put_pointer(block->rewriter->builder->arena, &block->built[axis], old, built);
    return built;
}

static IrOpcode reduction_of(const IrOp *sink)
{
    return sink->code == IR_MATMUL ? IR_SUM : sink->code;
}

static IrValue *before_first_block(IrRewriter *rewriter, const IrOp *sink)
{
    IrBuilder *builder = rewriter->builder;
    IrElement element = sink->results.items[0]->type->element;
    IrShape shape = ir_shape(builder, ir_mapped(rewriter, sink->results.items[0]));
    /* Rows that are only written start from it too: the host would upload a tensor that it had just
     * allocated. */
    return ir_broadcast(builder, ir_identity(builder, reduction_of(sink), element), shape);
}

static IrValue *with_block(Block *block, const IrOp *sink, IrValue *so_far)
{
    IrBuilder *builder = block->rewriter->builder;
    int axis = facts_of(block->blocker, sink)->axis;
    builder->span = sink->span;
    IrValue *part = compute_block(block, sink, axis, 0);
    if (axis == ACROSS_ROWS)
        return ir_combine(builder, reduction_of(sink), so_far, part);
    IrSlice slice = rows_of(block, so_far, axis);
    return ir_update(builder, IR_UPDATE, so_far, part, &slice);
}

/* A whole number of the products' tiles. */
static IrValue *count_block_rows(IrBuilder *builder, IrShape source)
{
    IrValue *one = ir_index(builder, 1), *fewest = ir_index(builder, FEWEST_BLOCK_ROWS);
    source.sizes[source.rank - 2] = fewest;
    IrValue *least = ir_binary(builder, IR_MAXIMUM, ir_shape_count(builder, source), one);
    IrValue *tiles = ir_binary(builder, IR_DIVIDE, ir_index(builder, BLOCK_ELEMENTS), least);
    return ir_multiply(builder, ir_binary(builder, IR_MAXIMUM, tiles, one), fewest);
}

static IrValues build_loop(IrRewriter *rewriter, const Blocker *blocker)
{
    IrBuilder *builder = rewriter->builder;
    IrShape source =
        ir_shape(builder, ir_mapped(rewriter, facts_of(blocker, blocker->sinks.items[0])->family->source));
    IrValue *rows = source.sizes[source.rank - 2];
    IrValue *length = count_block_rows(builder, source);
    IrValue *count = ir_add(builder, rows, ir_subtract(builder, length, ir_index(builder, 1)));
    count = ir_binary(builder, IR_DIVIDE, count, length);
    IrValues initial = {0};
    for (size_t i = 0; i < blocker->sinks.count; i++)
        VECTOR_PUSH(builder->arena, &initial, before_first_block(rewriter, blocker->sinks.items[i]));

    IrRegion *body = ir_loop_begin(builder, initial);
    Block block = {rewriter, blocker, ir_multiply(builder, body->parameters.items[0], length),
                   .size = length};
    if (!ir_is_number(ir_binary(builder, IR_REMAINDER, rows, length), 0))
        block.size = ir_binary(builder, IR_MINIMUM, length, ir_subtract(builder, rows, block.start));
    IrValues yields = {0};
    VECTOR_PUSH(builder->arena, &yields, ir_bool(builder, true));
    for (size_t i = 0; i < blocker->sinks.count; i++)
        VECTOR_PUSH(builder->arena, &yields,
                    with_block(&block, blocker->sinks.items[i], body->parameters.items[i + 1]));
    ir_region_end(builder, yields);
    return ir_loop(builder, count, initial, body);
}

static void build_waiting(IrRewriter *rewriter, Blocker *blocker)
{
    if (!blocker->sinks.count)
        return;
    IrBuilder *builder = rewriter->builder;
    Span span = builder->span;
    IrValues results = build_loop(rewriter, blocker);
    for (size_t i = 0; i < blocker->sinks.count; i++) {
        IrValue *old = blocker->sinks.items[i]->results.items[0];
        IrShape shape = ir_shape(builder, ir_mapped(rewriter, old));
        ir_bind(rewriter, IR_VALUES(old), IR_VALUES(ir_reshape(builder, results.items[i], shape)));
        blocker->is_waiting[old->id] = false;
    }
    for (size_t i = 0; i < blocker->followers.count; i++) {
        builder->span = blocker->followers.items[i]->span;
        ir_copy_op(rewriter, blocker->followers.items[i]);
        blocker->is_waiting[blocker->followers.items[i]->results.items[0]->id] = false;
    }
    blocker->sinks.count = blocker->followers.count = 0;
    builder->span = span;
}

static bool can_wait(const IrOp *op)
{
    return ir_op_has(op, IR_TRAIT_ELEMENTWISE | IR_TRAIT_LAYOUT | IR_TRAIT_REDUCES) &&
           op->results.items[0]->type->rank;
}

static bool place_op(IrRewriter *rewriter, const IrOp *op)
{
    Blocker *blocker = rewriter->context;
    const WideFacts *facts = op->results.count ? facts_of(blocker, op) : &(WideFacts){0};
    bool follows_waiting = false;
    bool ends_wait = op->regions[0] || (facts->is_sink && blocker->sinks.count &&
                                        facts_of(blocker, blocker->sinks.items[0])->family != facts->family);
    for (size_t i = 0; i < op->operands.count; i++) {
        const IrValue *operand = op->operands.items[i];
        bool waits = !ir_is_constant(operand) && blocker->is_waiting[operand->id];
        follows_waiting |= waits;
        ends_wait |= waits && (facts->family ? !wide_reads_in_blocks(blocker->facts, op, i) : !can_wait(op));
    }
    if (ends_wait)
        build_waiting(rewriter, blocker);
    ir_copy_op(rewriter, op);
    if (facts->is_sink) {
        VECTOR_PUSH(rewriter->builder->arena, &blocker->sinks, op);
        blocker->is_waiting[op->results.items[0]->id] = true;
        if (!--facts->family->sink_count)
            build_waiting(rewriter, blocker);
    } else if (follows_waiting && !ends_wait) {
        VECTOR_PUSH(rewriter->builder->arena, &blocker->followers, op);
        blocker->is_waiting[op->results.items[0]->id] = true;
    }
    return true;
}

void blocks_function(IrModule *module, IrFunction *function)
{
    const WideFacts *facts =
        ir_holds(function->body, IR_MATMUL) ? wide_survey(module->arena, function) : NULL;
    if (!facts)
        return;
    Blocker blocker = {facts, .is_waiting = ARENA_ARRAY(module->arena, bool, function->value_count)};
    ir_rewrite_function(module, function, place_op, &blocker);
    prune_function(module, function);
}
