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

#endif
