/* How the values of a loop's body differ from one iteration to the next, and what it would cost to run
 * several iterations in lockstep. After Karrenberg and Hack, "Whole-function vectorization" (2011). */
#ifndef FABER_PASSES_VECTORIZE_VARIATION_H
#define FABER_PASSES_VECTORIZE_VARIATION_H

#include "ir/kernel.h"

typedef enum Variation {
    UNIFORM, /* the same in every iteration */
    INDEXED, /* arithmetic on the loop's index, or a test of that: built where it is needed, in any form */
    VARYING,
} Variation;

typedef struct Survey {
    Arena *arena;
    const IrRegion *body;
    Map facts; /* by value */

    bool is_refused; /* the body holds something that cannot run in lockstep */
    bool has_loop, has_locals;
    bool is_repeatable; /* it reads nothing that it writes, so an iteration may run twice */
    int widest;         /* the bytes of the widest element that needs a vector */
    int carried;        /* the most varying values that an inner loop carries */
    int ops;            /* the varying ones */
    int checks;
    int strided; /* loads and stores whose lanes are a fixed distance apart, but not adjacent */
    /* In instructions: of one iteration alone, of one vector, and what each lane adds to that. */
    int scalar_cost, vector_cost, lane_cost;
} Survey;

Survey survey_loop(Arena *arena, const IrOp *loop);
Variation survey_variation(const Survey *survey, const IrValue *value);
/* Does the `i64` rise by the constant `*stride` from one iteration to the next? A uniform one does, by 0. */
bool survey_stride(const Survey *survey, const IrValue *value, int64_t *stride);
/* A comparison of two such values that are too small to overflow. It needs no lanes of 64 bits. */
bool survey_compares_indices(const Survey *survey, const IrOp *op);
/* A condition that holds for a run of iterations if it holds for the first and the last. */
bool survey_is_convex(const Survey *survey, const IrValue *condition);
/* An arm of a varying `if` that must not run, or is too long to run, when no lane takes it. */
bool survey_needs_guard(const Survey *survey, const IrRegion *arm);
/* The lanes that the loop should run in, or 1. */
int survey_lanes(const Survey *survey, const IrTarget *target, int64_t iterations);

/* False for an op that is harmless whatever its operands are. */
bool op_may_fault(const IrOp *op);
/* An offset as a base, which may be NULL, and the constant that is added to it. */
const IrValue *offset_base(const IrValue *offset, int64_t *constant);

#endif
