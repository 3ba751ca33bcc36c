/* knowledge.h: what a pattern function can know of each value. */
#pragma once

#include "passes/call_graph.h"

/* Each is less than the one before. */
typedef enum Knowledge {
    KNOWS_VALUE,   /* it is computed as ever */
    KNOWS_SHAPE,   /* it has a set in place of each number */
    KNOWS_NOTHING, /* it is one set. What has a fixed shape never falls so far. */
} Knowledge;

/* Of one function, for one knowledge of its parameters. */
typedef struct Study {
    const IrFunction *source;
    uint8_t *values;  /* a Knowledge, by id */
    bool *is_tangent; /* by id: it follows from the direction, so its sets may hold something */
    bool *is_alike;   /* by the id of a loop's index: see ITERATIONS_ALIKE */
    /* How often floats lose their exact sets to an unknown index, size or count of iterations; and how often
     * those are tangents or a table of constants. */
    size_t coarse_ops, coarse_tangents;
    IrFunction *pattern; /* once it is built */
} Study;

typedef struct Studies {
    IrModule *module;
    CallGraph graph;
    Map by_key;
} Studies;

enum { AS_TANGENT = 4 };

/* `parameters` has a Knowledge for each, plus AS_TANGENT for a tangent. */
Study *study_of(Studies *studies, const IrFunction *function, const uint8_t *parameters);
Study *study_of_callee(Studies *studies, const Study *study, const IrOp *call);

Knowledge knowledge_of(const Study *study, const IrValue *value);
/* The nearest to `knowledge` that a value of this type can have. */
Knowledge knowledge_for(const IrType *type, Knowledge knowledge);
bool knows_all(const Study *study, IrValues values);

/* Is each result only taken to depend on all that the op reads? */
bool study_is_opaque(const Studies *studies, const Study *study, const IrOp *op);
/* The operands that say where an op reads or writes its tensor. */
IrValues positions_of(const IrOp *op);
/* The arm of an `if` that alone can end, or -1. */
int only_arm(const IrOp *branch);

typedef enum Iterations {
    ITERATIONS_KNOWN,
    ITERATIONS_BOUNDED, /* it may leave after any of a known number */
    /* Likewise, but it does not matter which iteration is which. Above `study_most_iterations` the bound is
     * only a limit, which a run may never come near, and the loop is taken for an endless one. */
    ITERATIONS_ALIKE,
    ITERATIONS_UNKNOWN,
} Iterations;
Iterations study_iterations(const Study *study, const IrOp *loop);
int64_t study_most_iterations(const Study *study, const IrOp *loop);
