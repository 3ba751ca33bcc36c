#include "ir/runs.h"

int ir_runs_inside(const IrOp *op, int runs)
{
    if (op->code != IR_LOOP && op->code != IR_MAP)
        return runs;
    const IrValue *turns = op->operands.items[0];
    if (!ir_is_constant(turns) || turns->integer >= IR_OFTEN || runs * turns->integer >= IR_OFTEN)
        return IR_OFTEN;
    return turns->integer > 0 ? runs * (int)turns->integer : runs;
}

static void add_runs(int *counts, const IrFunction *function, int runs);

static void visit_region(int *counts, const IrRegion *region, int runs)
{
    IR_EACH_OP (op, region) {
        /* What is differentiated is prepared for speed, since its derivative's calls are not known yet. */
        if (op->attributes.callee)
            add_runs(counts, op->attributes.callee, op->code == IR_GRADIENT ? IR_OFTEN : runs);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            visit_region(counts, op->regions[i], ir_runs_inside(op, runs));
    }
}

static void add_runs(int *counts, const IrFunction *function, int runs)
{
    if (counts[function->id] >= IR_OFTEN)
        return;
    counts[function->id] += runs;
    if (counts[function->id] >= IR_OFTEN)
        counts[function->id] = runs = IR_OFTEN;
    if (function->body)
        visit_region(counts, function->body, runs);
    if (function->rule)
        add_runs(counts, function->rule, runs);
}

const int *ir_count_runs(const IrModule *module)
{
    int *counts = ARENA_ARRAY(module->arena, int, module->function_count);
    for (size_t i = 0; !module->entry && i < module->function_count; i++)
        counts[i] = IR_OFTEN;
    if (module->entry)
        add_runs(counts, module->entry, module->is_hosted ? IR_OFTEN : 1);
    return counts;
}
