#include "passes/differentiate/map_rows.h"

#include "passes/cleanup.h"
#include "passes/differentiate/survey.h"

typedef struct Promoter {
    Arena *arena;
    Map rows; /* by the op that reads a part of a row: that row, in the new body */
} Promoter;

static bool reads_row(const IrOp *op, const IrValue *index)
{
    if (op->code == IR_SLICE)
        return op->operands.items[1] == index && op->results.items[0]->type->dims[0] == 1;
    return op->code == IR_EXTRACT && op->operands.items[1] == index;
}

static bool is_yielded(const IrRegion *region, const IrValue *value)
{
    for (size_t i = 0; region && i < region->yields.count; i++)
        if (region->yields.items[i] == value)
            return true;
    return false;
}

/* The ops that read the capture, if each stays within the map's own row of it; else none. */
static Ops row_readers(Arena *arena, const IrOp *map, Ops ops, const IrValue *capture)
{
    Ops readers = {0};
    if (capture->type->kind != IR_TYPE_TENSOR || !ir_type_is_differentiable(capture->type) ||
        is_yielded(map->regions[0], capture))
        return readers;
    for (size_t i = 0; i < ops.count; i++) {
        IrOp *op = ops.items[i];
        if (is_yielded(op->regions[0], capture) || is_yielded(op->regions[1], capture))
            return (Ops){0};
        for (size_t j = 0; op->code != IR_DIM && j < op->operands.count; j++) {
            if (op->operands.items[j] != capture)
                continue;
            if (!reads_row(op, map->regions[0]->parameters.items[0]))
                return (Ops){0};
            VECTOR_PUSH(arena, &readers, op);
        }
    }
    return readers;
}

/* `tensor` with exactly `count` rows. It nearly always has them, though that may not be provable. */
static IrValue *with_rows(IrBuilder *builder, IrValue *tensor, IrValue *count)
{
    IrShape shape = ir_shape(builder, tensor);
    IrValue *rows = shape.sizes[0];
    if (rows == count)
        return tensor;
    shape.sizes[0] = count;
    IrRegion *same = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(ir_reshape(builder, tensor, shape)));
    IrRegion *other = ir_region_begin(builder);
    IrSlice common = ir_slice_whole(builder, tensor);
    common.sizes[0] = ir_binary(builder, IR_MINIMUM, rows, count);
    IrValue *zeros = ir_zeros(builder, tensor->type->element, shape);
    ir_region_end(builder, IR_VALUES(ir_update(builder, IR_UPDATE, zeros, ir_slice(builder, tensor, &common),
                                               &common)));
    return ir_if(builder, ir_binary(builder, IR_EQUAL, rows, count), same, other).items[0];
}

static IrValue *read_from_row(IrRewriter *rewriter, const IrOp *op, IrValue *row)
{
    IrBuilder *builder = rewriter->builder;
    IrOp copy = *op;
    copy.operands = ir_mapped_all(rewriter, op->operands);
    if (op->code == IR_EXTRACT)
        return ir_extract(builder, row, ir_values_from(copy.operands, 2));
    IrSlice slice = ir_slice_of(builder, &copy);
    slice.starts[0] = ir_index(builder, 0);
    return ir_slice(builder, ir_unsqueeze(builder, row, 0), &slice);
}

static void promote_map(IrRewriter *rewriter, const IrOp *op)
{
    Promoter *promoter = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    Span span = builder->span;
    IrValues operands = ir_mapped_all(rewriter, op->operands), captures = ir_captures(promoter->arena, op);
    VECTOR(Ops) readers = {0};
    Ops ops = {0};
    survey_list_ops(promoter->arena, op->regions[0], &ops);
    for (size_t i = 0; i < captures.count; i++) {
        Ops found = row_readers(promoter->arena, op, ops, captures.items[i]);
        if (!found.count)
            continue;
        VECTOR_PUSH(promoter->arena, &readers, found);
        VECTOR_PUSH(promoter->arena, &operands,
                    with_rows(builder, ir_mapped(rewriter, captures.items[i]), operands.items[0]));
    }
    IrRegion *body = ir_map_begin(builder, ir_values_from(operands, 1));
    for (size_t i = 0; i < readers.count; i++)
        for (size_t j = 0; j < readers.items[i].count; j++)
            map_put_pointer(promoter->arena, &promoter->rows, readers.items[i].items[j],
                            body->parameters.items[op->operands.count + i]);
    ir_region_end(builder, ir_copy_region(rewriter, op->regions[0],
                                          ir_values_part(body->parameters, 0, op->operands.count)));
    builder->span = span;
    ir_bind(rewriter, op->results, ir_map(builder, operands.items[0], ir_values_from(operands, 1), body));
}

static bool promote(IrRewriter *rewriter, const IrOp *op)
{
    Promoter *promoter = rewriter->context;
    IrValue *row = map_get_pointer(&promoter->rows, op);
    if (row)
        ir_bind(rewriter, op->results, IR_VALUES(read_from_row(rewriter, op, row)));
    else if (op->code == IR_MAP)
        promote_map(rewriter, op);
    return row || op->code == IR_MAP;
}

void map_rows_promote(IrModule *module, IrFunction *function)
{
    Ops ops = {0};
    survey_list_ops(module->arena, function->body, &ops);
    for (size_t i = 0; i < ops.count; i++) {
        if (ops.items[i]->code == IR_MAP) {
            ir_rewrite_function(module, function, promote, &(Promoter){.arena = module->arena});
            simplify_function(module, function);
            return;
        }
    }
}
