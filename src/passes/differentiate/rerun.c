#include "passes/differentiate/rerun.h"

#include "ir/foreign.h"

static bool is_impure_runtime(const IrOp *op)
{
    return op->code == IR_RUNTIME && !(op->attributes.integer & IR_RUNTIME_PURE);
}

/* Is `op` a check, or an effect such as printing that gives nothing back? */
static bool is_left_out(const IrOp *op)
{
    return op->code == IR_CHECK || (is_impure_runtime(op) && op->results.count == 0);
}

/* A call that is impure only because it can trap has no result but what its operands decide, or
 * changes only the operand that it consumes. Reading the world is what cannot be repeated. */
static bool reads_the_world(const IrOp *op)
{
    if (op->attributes.foreign)
        return op->results.count > 0 && !op->attributes.foreign->is_repeatable;
    return is_impure_runtime(op) && op->results.count > 0 &&
           (op->operands.count == 0 ||
            op->attributes.integer & (IR_RUNTIME_READS_FILE | IR_RUNTIME_WRITES_FILE));
}

bool rerun_is_safe(Differentiator *pass, const IrFunction *function)
{
    return !survey_runs_any(pass, function, reads_the_world);
}

bool rerun_effectless_hook(IrRewriter *rewriter, const IrOp *op)
{
    if (!op->attributes.callee)
        return is_left_out(op);
    IrOp effectless = *op;
    effectless.attributes.callee = rerun_effectless_copy(rewriter->context, op->attributes.callee);
    rewriter->builder->span = op->span;
    ir_bind(rewriter, op->results,
            ir_rebuild(rewriter->builder, &effectless, ir_mapped_all(rewriter, op->operands)));
    return true;
}

IrFunction *rerun_effectless_copy(Differentiator *pass, IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (survey->effectless)
        return survey->effectless;
    if (!survey_runs_any(pass, function, is_left_out))
        return survey->effectless = function;

    IrFunction *copy = ir_function_create(pass->module, arena_format(pass->arena, "%s.quiet", function->name),
                                          function->span, function->parameter_types, function->result_types);
    copy->rule = function->rule;
    copy->tangent_rule = function->tangent_rule;
    copy->covered = function->covered;
    copy->recompute = function->recompute;
    copy->keep_call = function->keep_call;
    survey->effectless = survey_of(pass, copy)->effectless = copy;

    IrBuilder builder = ir_function_begin(pass->module, copy);
    IrRewriter rewriter = ir_rewriter(&builder, function->value_count);
    rewriter.hook = rerun_effectless_hook;
    rewriter.context = pass;
    ir_function_end(&builder, ir_copy_region(&rewriter, function->body, copy->body->parameters));
    return copy;
}
