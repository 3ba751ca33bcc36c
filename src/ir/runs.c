#include "ir/runs.h"

#include "ir/kernel.h"

enum {
    FEWEST_LAUNCHES = 32, /* below this, optimising the code between them costs little */
    MOST_OPS_PER_LAUNCH = 10,
};

int ir_runs_inside(const IrOp *op, int runs)
{
    /* Such a kernel runs once at most, as when it finds the element that failed a check. */
    if (op->code == IR_KERNEL && ir_ends_in_trap(op->regions[0]->parent))
        return 0;
    if (op->code == IR_TILED_MATMUL || (op->code == IR_KERNEL && !(op->attributes.integer & IR_KERNEL_TINY)))
        return IR_OFTEN;
    if (op->code != IR_LOOP && op->code != IR_MAP)
        return runs;
    const IrValue *iterations = op->operands.items[0];
    if (!ir_is_constant(iterations) || iterations->integer >= IR_OFTEN ||
        runs * iterations->integer >= IR_OFTEN)
        return IR_OFTEN;
    return iterations->integer > 0 ? runs * (int)iterations->integer : runs;
}

static bool is_seldom_entered(const IrOp *op, int region)
{
    return ir_ends_in_trap(op->regions[region]) ||
           (op->code == IR_IF && region == 0 && ir_defined_by(op->operands.items[0], IR_UNLIKELY));
}

static void add_runs(int *counts, const IrFunction *function, int runs);

static void visit_region(int *counts, const IrRegion *region, int runs)
{
    IR_EACH_OP (op, region) {
        /* What is differentiated is prepared for speed, since its derivative's calls are not known yet. */
        if (op->attributes.callee)
            add_runs(counts, op->attributes.callee, ir_is_derivative(op->code) ? IR_OFTEN : runs);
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
    if (function->tangent_rule)
        add_runs(counts, function->tangent_rule, runs);
}

const int *ir_count_runs(const IrModule *module)
{
    int *counts = ARENA_ARRAY(module->arena, int, module->function_count);
    for (size_t i = 0; !module->entry && i < module->function_count; i++)
        counts[i] = IR_OFTEN;
    if (module->entry)
        add_runs(counts, module->entry, module->target.is_hosted ? IR_OFTEN : 1);
    return counts;
}

static size_t count_direct_ops(const IrRegion *region)
{
    size_t count = 0;
    IR_EACH_OP (op, region)
        count +=
            1 + (op->code == IR_IF ? count_direct_ops(op->regions[0]) + count_direct_ops(op->regions[1]) : 0);
    return count;
}

bool ir_is_run_of_launches(const IrRegion *region)
{
    size_t launches = 0;
    IR_EACH_OP (op, region)
        launches += ir_is_launch(op);
    return launches >= FEWEST_LAUNCHES && count_direct_ops(region) <= MOST_OPS_PER_LAUNCH * launches;
}

static void mark_region(IrRegion *region, int runs)
{
    region->runs_often = runs >= IR_OFTEN;
    region->only_launches = ir_is_run_of_launches(region);
    IR_EACH_OP (op, region)
        for (int i = 0; i < 2 && op->regions[i]; i++)
            mark_region(op->regions[i], is_seldom_entered(op, i) ? 0 : ir_runs_inside(op, runs));
}

void ir_mark_often(IrRegion *region)
{
    mark_region(region, IR_OFTEN);
}

void ir_mark_runs(const IrModule *module)
{
    const int *runs = ir_count_runs(module);
    for (size_t i = 0; i < module->functions.count; i++)
        mark_region(module->functions.items[i]->body, runs[module->functions.items[i]->id]);
}
