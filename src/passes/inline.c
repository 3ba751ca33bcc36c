/* Inlining. Fusion and constant sizes stop at a call, so small functions and those called once are
 * copied into their callers. Others stay calls, which keeps the emitted C in proportion to the source. */
#include "ir/rewrite.h"
#include "passes/call_graph.h"
#include "passes/cleanup.h"

enum {
    SMALL_FUNCTION = 40,
    SMALL_LIBRARY_FUNCTION = 120, /* on tensors: softmax and its like are only fast when fused */
    LARGEST_INLINED = 4000,
    LARGEST_GROWTH = 40000, /* of one caller */
    DEEPEST_INLINED = 48,
};

typedef struct Measure {
    size_t size;
    int depth;
    bool has_tensors;
} Measure;

typedef struct Inliner {
    CallGraph graph;
    Measure *measures; /* by function id, once the function has had its own calls inlined */
    bool keep_rules;
    size_t growth;
} Inliner;

static void measure_region(const IrRegion *region, int depth, Measure *measure)
{
    measure->depth = depth > measure->depth ? depth : measure->depth;
    IR_EACH_OP (op, region) {
        measure->size += 1 + op->operands.count / 16;
        measure->has_tensors |= op->results.count && op->results.items[0]->type->rank;
        measure->has_tensors |= op->operands.count && op->operands.items[0]->type->rank;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            measure_region(op->regions[i], depth + 1, measure);
    }
}

static bool should_inline(const Inliner *inliner, const IrFunction *callee)
{
    const FunctionFacts *facts = &inliner->graph.facts[callee->id];
    const Measure *measure = &inliner->measures[callee->id];
    if (facts->is_recursive || callee->keep_call ||
        (inliner->keep_rules && (callee->rule || callee->recompute)))
        return false;
    if (measure->depth > DEEPEST_INLINED || inliner->growth + measure->size > LARGEST_GROWTH)
        return false;
    /* The C compiler does as well with scalar code, and is quicker on small functions. */
    if (!measure->has_tensors)
        return measure->size <= SMALL_FUNCTION;
    if (facts->mentions == 1)
        return measure->size <= LARGEST_INLINED;
    return measure->size <= (span_is_user(callee->span) ? SMALL_FUNCTION : SMALL_LIBRARY_FUNCTION);
}

static bool inline_call(IrRewriter *rewriter, const IrOp *op)
{
    Inliner *inliner = rewriter->context;
    const IrFunction *callee = op->attributes.callee;
    if (op->code != IR_CALL || !should_inline(inliner, callee))
        return false;
    inliner->growth += inliner->measures[callee->id].size;
    IrRewriter inner = ir_rewriter(rewriter->builder, callee->value_count);
    inner.call_site = op->span;
    ir_bind(rewriter, op->results,
            ir_copy_region(&inner, callee->body, ir_mapped_all(rewriter, op->operands)));
    return true;
}

void inline_module(IrModule *module, bool keep_rules)
{
    for (size_t i = 0; !keep_rules && i < module->functions.count; i++)
        module->functions.items[i]->rule = NULL;
    Inliner inliner = {.graph = call_graph_build(module),
                       .measures = ARENA_ARRAY(module->arena, Measure, module->function_count),
                       .keep_rules = keep_rules};
    for (size_t i = 0; i < inliner.graph.order.count; i++) {
        IrFunction *function = inliner.graph.order.items[i];
        inliner.growth = 0;
        ir_rewrite_function(module, function, inline_call, &inliner);
        prune_function(module, function);
        measure_region(function->body, 0, &inliner.measures[function->id]);
    }
    CallGraph remaining = call_graph_build(module);
    call_graph_drop_unreached(module, &remaining);
}
