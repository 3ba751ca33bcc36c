/* derivative.h: the forward and backward versions of a function.
 *
 *   forward:  (parameters…) → (results…, extras…)
 *   backward: (an upstream for each seeded result…, an accumulator for each accumulated parameter…,
 *              residuals…) → an adjoint for each varied parameter
 *
 * The backward function is built first, and what it turns out to need decides the extras. */
#pragma once

#include "passes/differentiate/survey.h"

typedef struct Sweep Sweep;

/* Functions that call each other cannot return their residuals, whose number would be endless. Each
 * activation appends them to lists that the whole group shares, and gives its position in those. Parameters
 * that cost its caller nothing to give again, such as one that the recursion only hands down, are not kept:
 *
 *   forward:  (parameters…, tapes…) → (results…, position, tapes…)
 *   backward: (upstreams…, accumulators…, parameters given again…, position, tapes…) → adjoints… */
typedef struct Group {
    IrTypes tapes;
    VECTOR(Sweep *) members;
} Group;

typedef struct Request {
    IrFunction *function;
    const bool *seeded;      /* by result */
    const bool *varied;      /* by parameter, as are the next two */
    const bool *accumulated; /* the caller hands in an adjoint to add to, in place */
    const bool *stable;      /* nothing writes it in a loop, so keeping it costs no copy an iteration */
    bool once;               /* no loop or recursion lies between the gradient and this call */
    bool rerun;              /* keep only the arguments, and run the function again */
    Group *group;            /* of the caller, if the callee belongs to it too */
} Request;

typedef enum ResidualKind { RESIDUAL_PARAMETER, RESIDUAL_RESULT, RESIDUAL_EXTRA } ResidualKind;

typedef struct Residual {
    ResidualKind kind;
    size_t index;
} Residual;

struct Derivative {
    Request request;
    IrFunction *backward;
    VECTOR(Residual) residuals;
    IrTypes extras;
    bool has_tapes;          /* among its extras */
    bool is_full;            /* it keeps so much that some of its calls run again instead */
    Sweep *sweep;            /* NULL under a rule or a rerun, where forward is the function itself */
    Group *group;            /* if the function is recursive */
    IrFunction *forwards[2]; /* with its effects, and without */
};

/* For a call that runs once, and has nothing to add to. */
Request derivative_request(Differentiator *pass, IrFunction *function, const bool *varied,
                           const bool *seeded);
/* Reruns are left waiting. The activity analysis has found no fault on the way. */
Derivative *derivative_of(Differentiator *pass, Request request);
void derivative_finish_reruns(Differentiator *pass);

/* Calls forward, then backward on `incoming` (upstreams and accumulators). Gives the function's
 * results, then the adjoints. */
IrValues derivative_run(Differentiator *pass, IrBuilder *builder, Derivative *derivative, IrValues arguments,
                        IrValues incoming, bool omits_effects);

/* Calls the forward version from outside its group. `omits_effects` is for a second run: see rerun.h. */
IrValues forward_call(Differentiator *pass, IrBuilder *builder, Derivative *derivative, IrValues arguments,
                      bool omits_effects);
IrFunction *forward_function(Differentiator *pass, Derivative *derivative, bool omits_effects);
