/* Where the C compiler's effort goes, since that is most of the time that a program takes to start. Its time
 * on one function grows faster than the function's length, so long ones are spared it or kept short. */
#include "emit/c/emitter.h"
#include "ir/export.h"
#include "ir/kernel.h"
#include "ir/runs.h"

bool emit_only_launches(const Emitter *emitter, const IrRegion *region)
{
    return emitter->unit->target.has_runtime && ir_is_run_of_launches(region);
}

bool emit_stays_in_place(const Emitter *emitter, const IrOp *kernel)
{
    const IrTarget *target = &emitter->unit->target;
    if (!target->has_runtime)
        return ir_export_inlines(target, kernel);
    return kernel->attributes.integer == IR_KERNEL_TINY &&
           (emitter->runs < IR_OFTEN || ir_is_straight(kernel));
}
