/* Runs a `map` over small tensors with one row in each vector lane. A 6×6 factorisation cannot fill a vector,
 * but eight of them side by side can.
 *
 *     %y = loop %n, %stack (%i, %s) {            %y = loop %n / 256, %stack (%block, %s) {
 *       %row = kernel { copy of %x[%i] }           yield true, kernel %s {
 *       %r = call @solve %row                →       for vector 0, 256 (%j) { loads, arithmetic and stores of
 *       yield true, kernel %s { copy of %r }           row 256 * %block + %j, all of them scalar }
 *     }                                          } }
 *
 * On trial, in a function of its own, the body is unrolled and its tensors promoted to scalars. If nothing
 * else is left, it is a vector loop like any other, whose loads and stores `vectorize` transposes. A map
 * whose rows might loop or index differently from each other stays as it is. */
#include "ir/rewrite.h"
#include "ir/runs.h"
#include "passes/loops/loops.h"
#include "passes/vectorize/registers.h"
#include "passes/vectorize/variation.h"

enum {
    FEWEST_ROWS = 4,
    BLOCK_ROWS = 256,        /* that a thread takes at a time */
    INNER_BLOCK_ROWS = 8192, /* the same, inside a loop that is likely to have the threads itself */
    FEW_TRANSPOSED = 32,     /* elements of a row, in and out. A longer row fills vectors by itself, … */
    OPS_PER_TRANSPOSED = 2   /* … so transposing it must be repaid by arithmetic. */
};

typedef struct Widener {
    uint32_t value_count; /* of the old function */
    int64_t block_rows;
} Widener;

/* A function of (first row, count, stacks…, captures…) that runs the loop over those rows. */
static IrFunction *outline(IrModule *module, const IrOp *loop, IrValues captures, uint32_t value_count)
{
    Arena *arena = module->arena;
    IrValues inputs = IR_VALUES(loop->operands.items[0]);
    ir_values_extend(arena, &inputs, loop->operands);
    ir_values_extend(arena, &inputs, captures);
    IrFunction *function = ir_function_create(module, "rows", loop->span, ir_types_of(arena, inputs),
                                              ir_types_of(arena, loop->results));
    module->functions.count--;
    IrBuilder builder = ir_function_begin(module, function);
    IrRewriter rewriter = ir_rewriter(&builder, value_count);
    IrValues parameters = function->body->parameters;
    IrValues stacks = ir_values_part(parameters, 2, loop->results.count);
    ir_bind(&rewriter, captures, ir_values_from(parameters, 2 + stacks.count));
    IrRegion *body = ir_loop_begin(&builder, stacks);
    IrValues arguments = IR_VALUES(ir_add(&builder, parameters.items[0], body->parameters.items[0]));
    ir_values_extend(arena, &arguments, ir_values_from(body->parameters, 1));
    ir_region_end(&builder, ir_copy_region(&rewriter, loop->regions[0], arguments));
    builder.span = loop->span;
    IrValues results = ir_loop(&builder, parameters.items[1], stacks, body);
    VECTOR_LAST(&function->body->ops)->attributes = loop->attributes;
    ir_function_end(&builder, results);
    return function;
}

static bool put_in_lanes(IrModule *module, IrFunction *rows, int64_t count)
{
    if (!unroll_everything(module, rows))
        return false;
    ir_mark_often(rows->body);
    promote_function(module, rows);
    const IrOp *kernel = enclose_map(module, rows);
    const IrOp *loop = kernel && kernel->regions[0]->ops.count ? VECTOR_LAST(&kernel->regions[0]->ops) : NULL;
    if (!loop || loop->code != IR_FOR || loop->attributes.integer != IR_LOOP_VECTOR)
        return false;
    Survey survey = survey_loop(module->arena, loop);
    bool is_repaid = survey.strided <= FEW_TRANSPOSED || survey.has_loop ||
                     survey.ops - survey.strided >= OPS_PER_TRANSPOSED * survey.strided;
    return is_repaid && survey_lanes(&survey, &module->target, count) > 1;
}

static IrValues run_rows(IrBuilder *builder, const IrFunction *rows, IrValue *first, IrValue *count,
                         IrValues stacks, IrValues captures)
{
    IrValues arguments = IR_VALUES(first, count);
    ir_values_extend(builder->arena, &arguments, stacks);
    ir_values_extend(builder->arena, &arguments, captures);
    return ir_inline_call(&(IrRewriter){.builder = builder}, rows, arguments);
}

static IrValues run_blocks(IrBuilder *builder, const IrFunction *rows, IrValues operands, IrValues captures,
                           int64_t block_rows)
{
    IrValue *count = operands.items[0];
    IrValues stacks = ir_values_from(operands, 1);
    if (!builder->module->target.has_threads || (ir_is_constant(count) && count->integer < 2 * block_rows))
        return run_rows(builder, rows, ir_index(builder, 0), count, stacks, captures);
    Span span = builder->span;
    IrValue *size = ir_index(builder, block_rows);
    IrValue *blocks =
        ir_binary(builder, IR_DIVIDE, ir_add(builder, count, ir_index(builder, block_rows - 1)), size);
    IrRegion *body = ir_loop_begin(builder, stacks);
    IrValue *first = ir_multiply(builder, body->parameters.items[0], size);
    if (!ir_is_constant(count) || count->integer % block_rows)
        size = ir_binary(builder, IR_MINIMUM, ir_subtract(builder, count, first), size);
    IrValues yields = IR_VALUES(ir_bool(builder, true));
    ir_values_extend(builder->arena, &yields,
                     run_rows(builder, rows, first, size, ir_values_from(body->parameters, 1), captures));
    ir_region_end(builder, yields);
    builder->span = span;
    IrValues results = ir_loop(builder, blocks, stacks, body);
    VECTOR_LAST(&builder->region->ops)->attributes.integer = IR_LOOP_INDEPENDENT;
    return results;
}

static bool widen_map(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    if (op->code != IR_LOOP || !(op->attributes.integer & IR_LOOP_INDEPENDENT) || !op->regions[0]->runs_often)
        return false;
    Widener *widener = rewriter->context;
    if (loops_writes_rows(op->regions[0])) {
        int64_t outside = widener->block_rows;
        widener->block_rows = INNER_BLOCK_ROWS;
        ir_copy_op(rewriter, op);
        widener->block_rows = outside;
        return true;
    }
    int64_t count = ir_iterations(op);
    if (count != IR_DYNAMIC && count < FEWEST_ROWS)
        return false;
    IrValues captures = ir_captures(builder->arena, op);
    IrFunction *rows = outline(builder->module, op, captures, widener->value_count);
    if (!put_in_lanes(builder->module, rows, count))
        return false;
    ir_bind(rewriter, op->results,
            run_blocks(builder, rows, ir_mapped_all(rewriter, op->operands),
                       ir_mapped_all(rewriter, captures), widener->block_rows));
    return true;
}

void lanes_function(IrModule *module, IrFunction *function)
{
    ir_rewrite_function(module, function, widen_map, &(Widener){function->value_count, BLOCK_ROWS});
}
