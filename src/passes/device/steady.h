/* The `steady` stage: a device's loop is rewritten so that its steps copy nothing and never wait.
 *
 *     sum = kernel …                              sum = kernel …
 *     fits = kernel …                             fits = kernel { …; if not fits[0] { …; check } }
 *     if not fits[0] { …; check }          →      total = kernel { total[0] + sum[0] / n }
 *     total = total + sum[0] / n
 *
 * Its parts run in the order below, on scheduled IR. */
#ifndef FABER_PASSES_DEVICE_STEADY_H
#define FABER_PASSES_DEVICE_STEADY_H

#include "ir/rewrite.h"

void steady_module(IrModule *module);

/* residence.c: puts on the heap, where they can have a copy on the device, the small tensors around frequent
 * launches. False if there is no such launch. */
bool steady_mark_resident(IrModule *module);

/* scalars.c: a number that a kernel computes stays in its tensor until the host needs it. */
void steady_carry_totals(IrModule *module, IrFunction *function);
void steady_defer_scalars(IrModule *module, IrFunction *function);
/* By id: not 0 for such a number. */
const int *steady_remote_costs(Arena *arena, const IrFunction *function);

/* appends.c: those that a loop appends to a list gather on the device. */
void steady_gather_appends(IrModule *module, IrFunction *function);

/* merge.c: neighbouring tiny kernels become one. */
void steady_merge_kernels(IrModule *module, IrFunction *function);

/* Do the op's regions run on the host, as far as can be told here? */
bool steady_runs_on_host(const IrOp *op);
/* Is the op, or one in its regions on the host, a launch that is not tiny? */
bool steady_launches(const IrOp *op);
/* Is it a loop of the host's that runs often, and may launch? */
bool steady_is_run_of_steps(const IrOp *op);

#endif
