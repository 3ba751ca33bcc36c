#include "passes/device/steady.h"

#include "ir/kernel.h"
#include "ir/runs.h"

bool steady_runs_on_host(const IrOp *op)
{
    if (op->code != IR_LOOP)
        return op->code == IR_IF;
    const IrValue *count = op->operands.items[0];
    return !(op->attributes.integer & IR_LOOP_INDEPENDENT) ||
           (ir_is_constant(count) && count->integer < ir_fewest_launched(op));
}

bool steady_launches(const IrOp *op)
{
    if (!steady_runs_on_host(op))
        return op->code == IR_LOOP || ir_is_launch(op);
    for (int i = 0; i < 2 && op->regions[i]; i++)
        IR_EACH_OP (inner, op->regions[i])
            if (steady_launches(inner))
                return true;
    return false;
}

bool steady_is_run_of_steps(const IrOp *op)
{
    return op->code == IR_LOOP && op->regions[0]->runs_often && steady_runs_on_host(op) &&
           (steady_launches(op) || ir_holds(op->regions[0], IR_CALL));
}

void steady_module(IrModule *module)
{
    static void (*const parts[])(IrModule *, IrFunction *) = {steady_gather_appends, steady_carry_totals,
                                                              steady_defer_scalars, steady_merge_kernels};
    ir_mark_runs(module);
    if (!steady_mark_resident(module))
        return;
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        ir_mark_runs(module);
        for (size_t i = 0; i < module->functions.count; i++)
            parts[part](module, module->functions.items[i]);
    }
}
