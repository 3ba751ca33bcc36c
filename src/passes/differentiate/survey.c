/* survey.c: facts about the call graph, and copies of functions that can run a second time. */
#include "passes/differentiate/survey.h"

Survey *survey_of(Differentiator *pass, const IrFunction *function)
{
    Survey *survey = map_get_pointer(&pass->surveys, function);
    if (!survey) {
        survey = ARENA_NEW(pass->arena, Survey);
        map_put_pointer(pass->arena, &pass->surveys, function, survey);
    }
    return survey;
}

void survey_list_ops(Arena *arena, const IrRegion *region, Ops *ops)
{
    IR_EACH_OP (op, region) {
        VECTOR_PUSH(arena, ops, op);
        for (size_t i = 0; i < COUNT_OF(op->regions) && op->regions[i]; i++)
            survey_list_ops(arena, op->regions[i], ops);
    }
}

static Ops ops_of(Differentiator *pass, const IrFunction *function)
{
    Ops ops = {0};
    survey_list_ops(pass->arena, function->body, &ops);
    return ops;
}

static Functions callees_of(Differentiator *pass, const IrFunction *function, bool past_rules, Map *seen)
{
    Functions found = {0};
    for (size_t next = 0; function; function = next < found.count ? found.items[next++] : NULL) {
        Ops ops = ops_of(pass, function);
        for (size_t i = 0; i < ops.count; i++) {
            IrFunction *callee = ops.items[i]->attributes.callee;
            if (!callee || (callee->rule && !past_rules) || map_get_pointer(seen, callee))
                continue;
            map_put_pointer(pass->arena, seen, callee, callee);
            VECTOR_PUSH(pass->arena, &found, callee);
        }
    }
    return found;
}

Functions survey_reach(Differentiator *pass, const IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (!survey->has_reach) {
        survey->reach = callees_of(pass, function, false, &survey->reach_set);
        survey->has_reach = true;
    }
    return survey->reach;
}

Functions survey_callees(Differentiator *pass, const IrFunction *function)
{
    Functions callees = {0};
    Ops ops = ops_of(pass, function);
    for (size_t i = 0; i < ops.count; i++)
        if (ops.items[i]->attributes.callee && !ops.items[i]->attributes.callee->rule)
            VECTOR_PUSH(pass->arena, &callees, ops.items[i]->attributes.callee);
    return callees;
}

/* A search that comes back to a function which is still being searched finds the first answer, rightly. */
bool survey_may_recurse(Differentiator *pass, const IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (survey->recursion != RECURSION_UNKNOWN)
        return survey->recursion == RECURSION_POSSIBLE;
    survey->recursion = RECURSION_POSSIBLE;
    Functions callees = survey_callees(pass, function);
    for (size_t i = 0; i < callees.count; i++)
        if (survey_may_recurse(pass, callees.items[i]))
            return true;
    survey->recursion = RECURSION_NONE;
    return false;
}

bool survey_leads_back(Differentiator *pass, const IrFunction *callee, const IrFunction *caller)
{
    if (!survey_may_recurse(pass, callee))
        return false;
    survey_reach(pass, callee);
    return map_get_pointer(&survey_of(pass, callee)->reach_set, caller) != NULL;
}

static bool is_impure_runtime(const IrOp *op)
{
    return op->code == IR_RUNTIME && !(op->attributes.integer & IR_RUNTIME_PURE);
}

bool survey_is_mere_effect(const IrOp *op)
{
    return op->code == IR_CHECK || (is_impure_runtime(op) && op->results.count == 0);
}

/* A call that is impure only because it can trap has no result but what its operands decide, or
 * changes only the operand that it consumes. Reading the world is what cannot be repeated. */
static bool reads_the_world(const IrOp *op)
{
    return is_impure_runtime(op) && op->results.count > 0 &&
           (op->operands.count == 0 ||
            op->attributes.integer & (IR_RUNTIME_READS_FILE | IR_RUNTIME_WRITES_FILE));
}

static bool runs_any(Differentiator *pass, const IrFunction *function, bool (*test)(const IrOp *))
{
    Map seen = {0};
    Functions callees = callees_of(pass, function, true, &seen);
    for (size_t i = 0; i <= callees.count; i++) {
        Ops ops = ops_of(pass, i < callees.count ? callees.items[i] : function);
        for (size_t j = 0; j < ops.count; j++)
            if (test(ops.items[j]))
                return true;
    }
    return false;
}

bool survey_is_repeatable(Differentiator *pass, const IrFunction *function)
{
    return !runs_any(pass, function, reads_the_world);
}

bool survey_quiet_hook(IrRewriter *rewriter, const IrOp *op)
{
    if (!op->attributes.callee)
        return survey_is_mere_effect(op);
    IrOp quiet = *op;
    quiet.attributes.callee = survey_quiet_copy(rewriter->context, op->attributes.callee);
    rewriter->builder->span = op->span;
    ir_bind(rewriter, op->results,
            ir_rebuild(rewriter->builder, &quiet, ir_mapped_all(rewriter, op->operands)));
    return true;
}

IrFunction *survey_quiet_copy(Differentiator *pass, IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (survey->quiet)
        return survey->quiet;
    if (!runs_any(pass, function, survey_is_mere_effect))
        return survey->quiet = function;

    IrFunction *copy = ir_function_create(pass->module, arena_format(pass->arena, "%s.quiet", function->name),
                                          function->span, function->parameter_types, function->result_types);
    copy->rule = function->rule;
    copy->recompute = function->recompute;
    copy->keep_call = function->keep_call;
    survey->quiet = survey_of(pass, copy)->quiet = copy;

    IrBuilder builder = ir_function_begin(pass->module, copy);
    IrRewriter rewriter = ir_rewriter(&builder, function->value_count);
    rewriter.hook = survey_quiet_hook;
    rewriter.context = pass;
    ir_function_end(&builder, ir_copy_region(&rewriter, function->body, copy->body->parameters));
    return copy;
}
