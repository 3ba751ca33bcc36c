/* How often code can run. What runs seldom is compiled for a quick start, and the rest for speed. */
#ifndef FABER_IR_RUNS_H
#define FABER_IR_RUNS_H

#include "ir/ir.h"

/* Counts stop here. */
enum { IR_OFTEN = 100 };

/* A bound for each function, by id. With no entry, all run often. */
const int *ir_count_runs(const IrModule *module);
/* The same for the regions of an op that itself runs `runs` times. */
int ir_runs_inside(const IrOp *op, int runs);
/* A long run of launches with little between them, such as a deep network's step. Its time is in those, so
 * however often it runs, it is not worth what the C compiler would spend on optimising it. */
bool ir_is_run_of_launches(const IrRegion *region);
/* Sets `runs_often` in every region. The body of a kernel that is not tiny counts as running often. */
void ir_mark_runs(const IrModule *module);
/* The same for a region that is known to run often. */
void ir_mark_often(IrRegion *region);

#endif
