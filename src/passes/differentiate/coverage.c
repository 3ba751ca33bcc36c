#include "passes/differentiate/coverage.h"

#include <string.h>

static bool *without_files(Arena *arena, const bool *flags, size_t count)
{
    bool *longer = ARENA_ARRAY(arena, bool, count + 1);
    memcpy(longer, flags, count);
    return longer;
}

JacobianBlock jacobian_block(Arena *arena, const IrFunction *function, const bool *varied, const bool *seeded)
{
    return (JacobianBlock){without_files(arena, varied, function->parameter_types.count),
                           without_files(arena, seeded, function->result_types.count)};
}

static bool reads_file(const IrOp *op)
{
    return op->code == IR_RUNTIME && (op->attributes.integer & IR_RUNTIME_READS_FILE);
}

static bool writes_file(const IrOp *op)
{
    return op->code == IR_RUNTIME && (op->attributes.integer & IR_RUNTIME_WRITES_FILE);
}

/* Appends the flag of the files, and notes whether anything is left to the body. */
static const bool *with_files(Differentiator *pass, Coverage *coverage, IrTypes types, const bool *covered,
                              bool covers_files)
{
    bool *flags = ARENA_ARRAY(pass->arena, bool, types.count + 1);
    for (size_t i = 0; i < types.count; i++) {
        flags[i] = covered[i];
        coverage->is_partial |= !covered[i] && survey_can_carry(types.items[i]);
    }
    flags[types.count] = covers_files;
    coverage->is_partial |= !covers_files;
    return flags;
}

static IrFunction *copy_without_rule(Differentiator *pass, const IrFunction *function)
{
    IrFunction *copy = ir_function_create(pass->module, arena_format(pass->arena, "%s.body", function->name),
                                          function->span, function->parameter_types, function->result_types);
    IrBuilder builder = ir_function_begin(pass->module, copy);
    IrRewriter rewriter = ir_rewriter(&builder, function->value_count);
    ir_function_end(&builder, ir_copy_region(&rewriter, function->body, copy->body->parameters));
    return copy;
}

const Coverage *coverage_of(Differentiator *pass, const IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (survey->coverage)
        return survey->coverage;
    Coverage *coverage = survey->coverage = ARENA_NEW(pass->arena, Coverage);
    /* A function that both writes and reads is taken to exchange values with another program or rank, which
     * is what its rule describes. One that does only either shares the files with its caller. */
    bool reads = survey_runs_any(pass, function, reads_file),
         writes = survey_runs_any(pass, function, writes_file);
    IrTypes parameters = function->parameter_types;
    coverage->inputs = with_files(pass, coverage, parameters, function->covered, !reads || writes);
    coverage->outputs = with_files(pass, coverage, function->result_types,
                                   function->covered + parameters.count, !writes || reads);
    if (coverage->is_partial && !survey_differentiates_itself(pass, function))
        coverage->body = copy_without_rule(pass, function);
    return coverage;
}

JacobianBlock coverage_body_block(Differentiator *pass, const IrFunction *function, JacobianBlock wanted,
                                  int block)
{
    const Coverage *coverage = coverage_of(pass, function);
    size_t inputs = function->parameter_types.count + 1, outputs = function->result_types.count + 1;
    bool *varied = ARENA_ARRAY(pass->arena, bool, inputs), *seeded = ARENA_ARRAY(pass->arena, bool, outputs);
    for (size_t i = 0; i < inputs; i++)
        varied[i] = wanted.inputs[i] && coverage->inputs[i] == (block == 1);
    for (size_t i = 0; i < outputs; i++)
        seeded[i] = wanted.outputs[i] && (block == 0 || !coverage->outputs[i]);
    return (JacobianBlock){varied, seeded};
}
