#include "passes/expand.h"

#include "base/diagnostics.h"
#include "ir/rewrite.h"
#include "passes/call_graph.h"
#include "passes/cleanup.h"
#include "passes/device/blocks.h"
#include "passes/device/scans.h"
#include "passes/device/split.h"
#include "passes/expand_convolution.h"
#include "passes/fuse/access.h"
#include "passes/narrow.h"
#include "passes/padding.h"

/* Up to this many multiplications, a short sum that fuses with what is around it beats a tile. On a device it
 * also saves a launch. */
enum { TINY_PRODUCT = 256, TINY_DEVICE_PRODUCT = 1024 };

static bool suits_tiles(const IrTarget *target, const IrValue *left, const IrValue *right)
{
    int rank = left->type->rank;
    int64_t m = left->type->dims[rank - 2];
    int64_t k = left->type->dims[rank - 1];
    int64_t n = right->type->dims[rank - 1];
    bool has_tiles = ir_element_is_float(left->type->element) ||
                     narrow_has_integer_tiles(target, left->type->element, left, right);
    if (!has_tiles || k == 1 || (m == 1 && n == 1))
        return false;
    bool is_fixed = m != IR_DYNAMIC && n != IR_DYNAMIC && k != IR_DYNAMIC;
    double volume = (double)m * (double)n * (double)k;
    if (target->is_device)
        return !is_fixed || volume > TINY_DEVICE_PRODUCT;
    return !is_fixed || volume > TINY_PRODUCT || k > ACCESS_LONGEST_WRITTEN_OUT;
}

static IrValue *with_one_batch_axis(IrBuilder *builder, IrValue *x)
{
    IrShape batch = ir_shape(builder, x);
    batch.rank -= 2;
    IrShape shape = {3,
                     {ir_shape_count(builder, batch), batch.sizes[batch.rank], batch.sizes[batch.rank + 1]}};
    return ir_reshape(builder, x, shape);
}

/* The sum over k of a[m, k, 1] * b[1, k, n]. */
static IrValue *product_as_sum(IrBuilder *builder, IrValue *left, IrValue *right)
{
    IrShape shape = ir_shape(builder, left);
    shape.sizes[shape.rank - 1] = ir_dim(builder, right, shape.rank - 1);
    if (shape.rank == IR_MAX_RANK) {
        left = with_one_batch_axis(builder, left);
        right = with_one_batch_axis(builder, right);
    }
    int rank = left->type->rank;
    IrValue *terms =
        ir_multiply(builder, ir_unsqueeze(builder, left, rank), ir_unsqueeze(builder, right, rank - 2));
    return ir_reshape(builder, ir_reduce(builder, IR_SUM, terms, 1U << (rank - 1)), shape);
}

/* Sizes that only the body of the map knows are 0 until the first row shows them. */
static IrValue *allocate_stack(IrRewriter *rewriter, const IrValue *old, bool *is_complete)
{
    IrBuilder *builder = rewriter->builder;
    IrShape shape = {.rank = old->type->rank};
    *is_complete = true;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t fixed = old->type->dims[axis];
        bool is_known = fixed != IR_DYNAMIC || old->sizes[axis];
        *is_complete &= is_known;
        if (fixed == IR_DYNAMIC && is_known)
            shape.sizes[axis] = ir_mapped(rewriter, old->sizes[axis]);
        else
            shape.sizes[axis] = ir_index(builder, is_known ? fixed : 0);
    }
    return ir_cast(builder, ir_allocate(builder, old->type->element, shape), old->type);
}

static IrValue *fit_stack_to_row(IrBuilder *builder, IrValue *stack, IrValue *index, IrValue *row)
{
    IrValue *is_first = ir_binary(builder, IR_EQUAL, index, ir_index(builder, 0));
    IrShape shape = ir_shape_with(ir_shape(builder, row), 0, ir_dim(builder, stack, 0));
    IrRegion *first = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(ir_allocate(builder, row->type->element, shape)));
    IrRegion *later = ir_region_begin(builder);
    for (int axis = 1; axis < shape.rank; axis++) {
        IrValue *expected = ir_dim(builder, stack, axis);
        ir_check(builder, ir_binary(builder, IR_EQUAL, shape.sizes[axis], expected),
                 message_text(builder->arena, MESSAGE(MESSAGE_ROWS_DIFFER)),
                 IR_VALUES(index, shape.sizes[axis], expected));
    }
    ir_region_end(builder, IR_VALUES(stack));
    return ir_if(builder, is_first, first, later).items[0];
}

/* The position among the operands of a vector whose memory `result` can take, or 0. Rows of more axes get new
 * memory, since they may be read after the first of their elements is written. */
static size_t overwritten_operand(const IrOp *map, const IrValue *result, size_t first)
{
    for (size_t i = first; map->attributes.integer == IR_MAP_OVERWRITES && i < map->operands.count; i++)
        if (map->operands.items[i]->type == result->type && result->type->rank == 1)
            return i;
    return 0;
}

static IrValues map_as_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    Span span = builder->span;
    IrValues arguments = ir_mapped_all(rewriter, op->operands);
    IrValue *count = arguments.items[0];
    bool *is_complete = ARENA_ARRAY(builder->arena, bool, op->results.count);
    IrValues stacks = {0};
    size_t *taken_by = ARENA_ARRAY(builder->arena, size_t, arguments.count); /* a carried position, or 0 */
    for (size_t i = 0, first = 1; i < op->results.count; i++) {
        size_t taken = overwritten_operand(op, op->results.items[i], first);
        if (taken) {
            taken_by[taken] = i + 1;
            first = taken + 1;
            is_complete[i] = true;
        }
        VECTOR_PUSH(builder->arena, &stacks,
                    taken ? arguments.items[taken]
                          : allocate_stack(rewriter, op->results.items[i], &is_complete[i]));
    }

    IrRegion *body = ir_loop_begin(builder, stacks);
    IrValue *index = arguments.items[0] = body->parameters.items[0];
    for (size_t i = 1; i < arguments.count; i++)
        arguments.items[i] =
            ir_row(builder, taken_by[i] ? body->parameters.items[taken_by[i]] : arguments.items[i], index);
    IrValues rows = ir_copy_region(rewriter, op->regions[0], arguments);
    builder->span = span;
    IrValues yields = {0};
    VECTOR_PUSH(builder->arena, &yields, ir_bool(builder, true));
    bool is_independent = !call_graph_region_is_ordered(rewriter->context, op->regions[0]);
    for (size_t i = 0; i < rows.count; i++) {
        IrValue *stack = body->parameters.items[i + 1];
        is_independent &= is_complete[i];
        if (!is_complete[i])
            stack = fit_stack_to_row(builder, stack, index, rows.items[i]);
        VECTOR_PUSH(builder->arena, &yields, ir_update_row(builder, IR_UPDATE, stack, index, rows.items[i]));
    }
    ir_region_end(builder, yields);
    IrValues results = ir_loop(builder, count, stacks, body);
    if (is_independent)
        VECTOR_LAST(&builder->region->ops)->attributes.integer = IR_LOOP_INDEPENDENT;
    return results;
}

static bool expand_map(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code == IR_MAP)
        ir_bind(rewriter, op->results, map_as_loop(rewriter, op));
    return op->code == IR_MAP;
}

static bool only_writes_tensors(const CallGraph *graph, const IrOp *loop)
{
    for (size_t i = 0; i < loop->results.count; i++)
        if (loop->results.items[i]->type->kind != IR_TYPE_TENSOR)
            return false;
    return loop->results.count && ir_is_number(loop->regions[0]->yields.items[0], 1) &&
           !call_graph_region_is_ordered(graph, loop->regions[0]);
}

static void settle_lane_loops(const CallGraph *graph, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        if (op->code == IR_LOOP && op->attributes.integer == IR_LOOP_OF_LANES)
            op->attributes.integer = only_writes_tensors(graph, op) ? IR_LOOP_INDEPENDENT : 0;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            settle_lane_loops(graph, op->regions[i]);
    }
}

static bool expand_arithmetic(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code != IR_STOP && op->code != IR_MATMUL)
        return padding_fill_gaps_only(rewriter, op);
    IrValue **operands = ir_mapped_all(rewriter, op->operands).items;
    IrBuilder *builder = rewriter->builder;
    const IrTarget *target = &builder->module->target;
    IrValue *result = operands[0];
    if (op->code == IR_MATMUL && suits_tiles(target, operands[0], operands[1])) {
        IrValue *split = target->is_device ? split_product(builder, operands[0], operands[1]) : NULL;
        result = split ? split : narrow_product(builder, operands[0], operands[1]);
    } else if (op->code == IR_MATMUL) {
        result = product_as_sum(builder, operands[0], operands[1]);
    }
    ir_bind(rewriter, op->results, IR_VALUES(result));
    return true;
}

void expand_module(IrModule *module)
{
    expand_convolutions(module);
    for (size_t i = 0; module->target.is_device && i < module->functions.count; i++) {
        blocks_function(module, module->functions.items[i]);
        scans_function(module, module->functions.items[i]);
    }
    CallGraph graph = call_graph_build(module);
    for (size_t i = 0; i < module->functions.count; i++)
        ir_rewrite_function(module, module->functions.items[i], expand_arithmetic, NULL);
    for (size_t i = 0; i < module->functions.count; i++) {
        ir_rewrite_function(module, module->functions.items[i], expand_map, &graph);
        settle_lane_loops(&graph, module->functions.items[i]->body);
    }
    simplify_module(module);
}
