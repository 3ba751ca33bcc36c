/* Inlining. Fusion and constant sizes stop at a call, so small functions and those called once are
 * copied into their callers. Others stay calls, which keeps the emitted C in proportion to the source.
 *
 *     %y = call @square %x      →      %y = multiply %x, %x
 */
#include "ir/rewrite.h"
#include "ir/runs.h"
#include "passes/call_graph.h"
#include "passes/cleanup.h"
#include "passes/nan/checks.h"

enum {
    TINY_FUNCTION = 8,
    SMALL_FUNCTION = 40,
    SMALL_TENSOR_FUNCTION = 120, /* on tensors: softmax and its like are only fast when fused */
    LARGEST_INLINED = 4000,
    LARGEST_GROWTH = 40000, /* of one caller */
    DEEPEST_INLINED = 48,
    MOST_COPIES = 48, /* of one op, on its way up a chain of calls */
};

typedef struct Measure {
    size_t size;
    int depth, copies;
    bool has_tensors, has_large_tensors, has_text;
} Measure;

typedef struct Inliner {
    CallGraph graph;
    Measure *measures; /* by function id, once the function has had its own calls inlined */
    bool keep_rules, is_for_device;
    size_t growth;
    int copies;
    Map seldom; /* the calls that do not run often */
} Inliner;

static void measure_first(IrValues values, Measure *measure)
{
    if (!values.count)
        return;
    const IrType *type = values.items[0]->type;
    measure->has_tensors |= type->rank > 0;
    measure->has_large_tensors |= type->rank && !ir_type_is_small(type);
    measure->has_text |= type->kind == IR_TYPE_TEXT;
}

static void find_seldom_calls(Inliner *inliner, Arena *arena, const IrRegion *region, int runs)
{
    IR_EACH_OP (op, region) {
        if (op->code == IR_CALL && runs < IR_OFTEN)
            map_put_pointer(arena, &inliner->seldom, op, op);
        for (int i = 0; i < 2 && op->regions[i] && runs < IR_OFTEN; i++)
            find_seldom_calls(inliner, arena, op->regions[i], ir_runs_inside(op, runs));
    }
}

static void measure_region(const IrRegion *region, int depth, Measure *measure)
{
    measure->depth = depth > measure->depth ? depth : measure->depth;
    IR_EACH_OP (op, region) {
        measure->size += 1 + op->operands.count / 16;
        measure_first(op->results, measure);
        measure_first(op->operands, measure);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            measure_region(op->regions[i], depth + 1, measure);
    }
}

static bool takes_new_text(const IrOp *call)
{
    for (size_t i = 0; i < call->operands.count; i++)
        if (call->operands.items[i]->type->kind == IR_TYPE_TEXT &&
            ir_defined_by(call->operands.items[i], IR_RUNTIME))
            return true;
    return false;
}

static bool should_inline(const Inliner *inliner, const IrOp *call)
{
    const IrFunction *callee = call->attributes.callee;
    const FunctionFacts *facts = &inliner->graph.facts[callee->id];
    const Measure *measure = &inliner->measures[callee->id];
    if (facts->is_recursive || callee->keep_call ||
        (inliner->keep_rules && (callee->rule || callee->recompute)))
        return false;
    if (measure->depth > DEEPEST_INLINED || measure->copies >= MOST_COPIES ||
        inliner->growth + measure->size > LARGEST_GROWTH)
        return false;
    /* A copy pays for itself only where it runs often, or where fusing saves a pass over memory. */
    bool is_seldom = map_get_pointer(&inliner->seldom, call);
    /* A caption may show a number that is on the device, which is then read only if the callee uses it. */
    if (inliner->is_for_device && !is_seldom && takes_new_text(call) &&
        measure->size <= SMALL_TENSOR_FUNCTION)
        return true;
    if (facts->mentions > 1 &&
        ((is_seldom && !measure->has_large_tensors) || (measure->has_text && !span_is_user(callee->span))))
        return measure->size <= TINY_FUNCTION;
    /* The C compiler does as well with scalar code, and is quicker on small functions. */
    if (!measure->has_tensors)
        return measure->size <= SMALL_FUNCTION;
    if (facts->mentions == 1)
        return measure->size <= LARGEST_INLINED;
    return measure->size <= SMALL_TENSOR_FUNCTION;
}

static bool inline_call(IrRewriter *rewriter, const IrOp *op)
{
    Inliner *inliner = rewriter->context;
    const IrFunction *callee = op->attributes.callee;
    if (op->code != IR_CALL || !should_inline(inliner, op) ||
        (inliner->keep_rules && nan_checks_watch(rewriter->builder->module, op)))
        return false;
    const Measure *measure = &inliner->measures[callee->id];
    inliner->growth += measure->size;
    if (measure->copies >= inliner->copies)
        inliner->copies = measure->copies + 1;
    IrRewriter inner = ir_rewriter(rewriter->builder, callee->value_count);
    inner.call_site = op->span;
    ir_bind(rewriter, op->results,
            ir_copy_region(&inner, callee->body, ir_mapped_all(rewriter, op->operands)));
    return true;
}

void inline_module(IrModule *module, bool keep_rules)
{
    for (size_t i = 0; !keep_rules && i < module->functions.count; i++)
        module->functions.items[i]->rule = module->functions.items[i]->tangent_rule = NULL;
    Inliner inliner = {.graph = call_graph_build(module),
                       .is_for_device = module->target.is_device,
                       .measures = ARENA_ARRAY(module->arena, Measure, module->function_count),
                       .keep_rules = keep_rules};
    const int *runs = ir_count_runs(module);
    for (size_t i = 0; i < inliner.graph.order.count; i++) {
        IrFunction *function = inliner.graph.order.items[i];
        inliner.growth = 0;
        inliner.copies = 0;
        find_seldom_calls(&inliner, module->arena, function->body, runs[function->id]);
        ir_rewrite_function(module, function, inline_call, &inliner);
        prune_function(module, function);
        measure_region(function->body, 0, &inliner.measures[function->id]);
        inliner.measures[function->id].copies = inliner.copies;
    }
    CallGraph remaining = call_graph_build(module);
    call_graph_drop_unreached(module, &remaining);
}
