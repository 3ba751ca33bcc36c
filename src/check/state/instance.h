/* A function as it is checked: once, or for each use if it is a template. */
#ifndef FABER_CHECK_STATE_INSTANCE_H
#define FABER_CHECK_STATE_INSTANCE_H

#include "base/diagnostics.h"
#include "check/state/declaration.h"

/* One parameter's part in the identity of an instance. */
typedef struct Specialization {
    const Type *type;  /* of a parameter that is passed */
    Expression *known; /* of one that is not: PASSING_CONSTANT, PASSING_EXTENT, PASSING_SHAPE */
} Specialization;

/* See calls/agreement.h. */
typedef struct Agreement {
    Map findings; /* by the place of an expression */
    /* Of an instance with constant sizes. */
    bool differs;
    bool has_new_one;       /* some size is 1 only here */
    bool has_run_time_size; /* in the general instance */
} Agreement;

/* Every Function is the start of one of these. */
struct Instance {
    Function function;
    Declaration *declaration; /* NULL for a closure, an entry or a test */
    const TypeArgument *arguments;
    const Specialization *specializations;
    VECTOR(const Symbol *) symbols; /* one for each of function.size_parameters */
    Progress progress;
    bool is_closure;
    bool infers_failure;   /* a closure whose `⇥` is neither written nor expected */
    bool returns_tensors;  /* a closure whose result, if it is a list literal, is a tensor */
    bool passes_failure;   /* its failure is that of a function that it calls */
    Block returns;         /* while the result is being inferred */
    uint32_t first_symbol; /* symbols from this id on belong to its body */
    /* Of a template's instance: the first call that asked for it. */
    Instance *caller;
    Span call_span;
    size_t depth;
    const Diagnostic *first_error;
    size_t dispatched; /* of an interface's method: how many classes its body covers */
    /* See calls/resize.h. */
    bool gains_from_constants;
    VECTOR(Instance *) symbolic_callers; /* those that pass it their own size parameters */
    Agreement agreement;
};

static inline Instance *instance_of(const Function *function)
{
    return (Instance *)function;
}

/* A place given to a parameter that may turn out to be written. */
typedef struct LateWrite {
    const Function *caller, *callee;
    size_t parameter;
    Expression *place;
    Instance *context;
    Module *module;
} LateWrite;

#endif
