/* Runs several iterations of a loop at once. Each op of the body is built for all of them before the next
 * op is, so their instructions interleave, and an inner loop is shared and carries the values of all.
 *
 * A *strand* is a run of adjacent iterations, one in each lane of a vector. Strands of one lane unroll and
 * jam the loop, for `tile`; wider ones vectorise it. Strands may overlap, even where the body changes memory
 * in place, since all of them load before any stores. */
#ifndef FABER_PASSES_VECTORIZE_LOCKSTEP_H
#define FABER_PASSES_VECTORIZE_LOCKSTEP_H

#include "ir/rewrite.h"
#include "passes/vectorize/variation.h"

typedef struct Strand {
    IrValue *first; /* the index of its first iteration */
    int lanes;
    IrValues carried; /* the loop's own carried values; `lockstep_run` replaces them by the next */
    IrValue *active;  /* inside a varying `if`: the mask of the lanes that take the arm */
} Strand;

/* `interleave` is given to each vector loop inside; with 0, those become sequential. */
void lockstep_run(IrRewriter *rewriter, const Survey *survey, Strand *strands, int count, int interleave);

/* The rest is shared with `memory.c` and `checks.c`. "Old" values are those of the body. */

typedef struct Lockstep {
    IrRewriter *rewriter;
    IrBuilder *builder;
    const Survey *survey;
    Strand *strands;
    int count, interleave;
    Map values;  /* by old value, strand and lane */
    Map passed;  /* the checks that were made before all else */
    Map reaches; /* load → the Reach of its neighbours */
    Map rows;    /* what strided loads have read from buffers, since the last store that took effect */
    VECTOR(const IrOp *) waiting; /* strided stores that have not taken effect yet */
} Lockstep;

/* The value in a strand: a vector, or the scalar that all lanes share. */
IrValue *lockstep_value(Lockstep *lockstep, IrValue *old, int strand);
IrValue *lockstep_lane(Lockstep *lockstep, IrValue *old, int strand, int lane);
/* The mask of the active lanes of a strand in which `condition` is `truth`. */
IrValue *lockstep_lanes_where(Lockstep *lockstep, IrValue *condition, bool truth, int strand);
/* Of one mask for each strand. */
IrValue *lockstep_any_lane(const Lockstep *lockstep, IrValue **masks);

void checks_run(Lockstep *lockstep, const IrOp *check);
/* Makes the checks that need nothing from memory, and adds them to `passed`. */
void checks_run_early(Lockstep *lockstep);

IrValue *memory_load(Lockstep *lockstep, const IrOp *op, int strand);
void memory_store(Lockstep *lockstep, const IrOp *op);
void memory_prefetch(Lockstep *lockstep, const IrOp *op);
/* Lets the waiting stores take effect, unless `next` is a load or a store that cannot meet them. */
void memory_settle(Lockstep *lockstep, const IrOp *next);

#endif
