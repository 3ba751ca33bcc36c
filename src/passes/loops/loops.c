#include "passes/loops/loops.h"

#include "passes/cleanup.h"
#include "passes/prove/prove.h"
#include "passes/vectorize/registers.h"

enum { FEWEST_ITERATIONS = 16 };

bool loops_writes_rows(const IrRegion *body)
{
    IR_EACH_OP (op, body) {
        const IrValue *count = op->code == IR_LOOP ? op->operands.items[0] : NULL;
        bool is_long = count && (!ir_is_constant(count) || count->integer >= SHORTEST_INNER_LOOP ||
                                 op->attributes.integer & IR_LOOP_INDEPENDENT);
        for (size_t i = 0; is_long && i < op->results.count; i++)
            if (op->results.items[i]->type->kind == IR_TYPE_TENSOR &&
                !is_promotable(op->results.items[i]->type))
                return true;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            if (loops_writes_rows(op->regions[i]))
                return true;
    }
    return false;
}

static size_t count_ops(const IrRegion *region)
{
    size_t count = region->ops.count;
    IR_EACH_OP (op, region)
        for (int i = 0; i < 2 && op->regions[i]; i++)
            count += count_ops(op->regions[i]);
    return count;
}

bool loops_is_counted(const IrOp *op, size_t most_ops)
{
    return op->code == IR_LOOP && ir_is_number(op->regions[0]->yields.items[0], 1) &&
           count_ops(op->regions[0]) <= most_ops;
}

bool loops_is_for_vectors(const IrOp *op, size_t most_ops)
{
    if (op->code != IR_LOOP || !(op->attributes.integer & IR_LOOP_INDEPENDENT))
        return false;
    const IrValue *count = op->operands.items[0];
    return (!ir_is_constant(count) || count->integer >= FEWEST_ITERATIONS) &&
           loops_is_counted(op, most_ops) && !loops_writes_rows(op->regions[0]);
}

IrValues loops_initial(IrRewriter *rewriter, const IrOp *loop)
{
    return ir_cast_all(rewriter->builder, ir_mapped_all(rewriter, ir_values_from(loop->operands, 1)),
                       ir_types_of(rewriter->builder->arena, loop->results));
}

IrValues loops_run_once(IrRewriter *rewriter, const IrOp *loop, IrValue *index, IrValues carried)
{
    IrBuilder *builder = rewriter->builder;
    IrValues arguments = IR_VALUES(index);
    ir_values_extend(builder->arena, &arguments, carried);
    IrValues yields = ir_copy_region(rewriter, loop->regions[0], arguments);
    return ir_cast_all(builder, ir_values_from(yields, 1), ir_types_of(builder->arena, loop->results));
}

IrValues loops_end(IrBuilder *builder, const IrOp *loop, IrValue *count, IrValues initial, IrValues carried,
                   IrLoopFlags flags)
{
    IrRegion *body = builder->region;
    IrValues yields = IR_VALUES(ir_bool(builder, true));
    ir_values_extend(builder->arena, &yields, carried);
    ir_region_end(builder, yields);
    builder->span = loop->span;
    IrValues results = ir_loop(builder, count, initial, body);
    VECTOR_LAST(&builder->region->ops)->attributes.integer = flags;
    return results;
}

/* Most functions have nothing for these passes, and are not worth copying. */
static bool has_candidate(const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        bool divides_index = op->code == IR_REMAINDER && !op->operands.items[0]->op && region->parent;
        if (divides_index || (op->code == IR_LOOP && op->attributes.integer & IR_LOOP_INDEPENDENT))
            return true;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            if (has_candidate(op->regions[i]))
                return true;
    }
    return false;
}

static bool rewrite_candidates(IrModule *module, bool (*hook)(IrRewriter *, const IrOp *))
{
    bool has_changed = false;
    for (size_t i = 0; i < module->functions.count; i++)
        if (has_candidate(module->functions.items[i]->body))
            ir_rewrite_function(module, module->functions.items[i], hook, &has_changed);
    return has_changed;
}

void loops_module(IrModule *module)
{
    if (module->target.is_device)
        return;
    bool has_changed = rewrite_candidates(module, nest_loop);
    if (module->target.vector_bytes)
        has_changed |= rewrite_candidates(module, peel_loop);
    if (!has_changed)
        return;
    prove_module(module);
    simplify_module(module);
    if (module->target.vector_bytes && rewrite_candidates(module, unswitch_loop))
        simplify_module(module);
}
