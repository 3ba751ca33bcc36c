/* survey.h: the state of the pass, and what it knows of each function whatever is differentiated. */
#pragma once

#include "base/diagnostics.h"
#include "ir/rewrite.h"

typedef struct Flow Flow;
typedef struct Derivative Derivative;

typedef enum Expansion { EXPANSION_WAITING, EXPANSION_UNDER_WAY, EXPANSION_DONE } Expansion;

typedef enum Recursion { RECURSION_UNKNOWN, RECURSION_POSSIBLE, RECURSION_NONE } Recursion;

typedef VECTOR(IrFunction *) Functions;

/* What the `@ gradient` rule of a function leaves to its body (`coverage.h`). */
typedef struct Coverage {
    const bool *inputs;  /* is it covered? For each parameter, and then the files */
    const bool *outputs; /* likewise, for each result */
    bool is_partial;     /* something that can carry a derivative is not covered */
    IrFunction *body;    /* then a copy with no rule; or NULL, if it takes a gradient that leads back to it */
} Coverage;

typedef struct Survey {
    Coverage *coverage;
    Expansion expansion;             /* of its `gradient` and `tangent` ops */
    const bool *nonlinear_gradients; /* of a user's rule, by the parameter of the function that has it */
    Flow *flow;
    IrFunction *effectless; /* see `rerun_effectless_copy` */
    Recursion recursion;
    bool has_reach;
    Functions reach;
    Map reach_set;
    bool *handed_down; /* by parameter */
} Survey;

typedef struct Differentiator {
    IrModule *module;
    Arena *arena;
    Diagnostics *diagnostics;
    Span gradient_span; /* the `∇` being expanded */
    bool failed, has_nonlinear_rule;
    size_t most_ops; /* that one gradient may enter */
    Map surveys, derivatives, outlines, tangent_functions, transposes;
    VECTOR(Derivative *) waiting; /* reruns whose backward function has no body yet */
} Differentiator;

/* Replaces its `gradient` and `tangent` ops, unless that is done or under way. */
void differentiate_function(Differentiator *pass, IrFunction *function);

/* Reports an error, and gives false. */
bool differentiator_refuse(Differentiator *pass, Span span, Message message, Message help);
/* Is there an error at this place already? */
bool differentiator_has_reported(const Differentiator *pass, Span span);

Survey *survey_of(Differentiator *pass, const IrFunction *function);

/* Appends the ops of `region`, nested ones too, each before those in its regions. */
typedef VECTOR(IrOp *) Ops;
void survey_list_ops(Arena *arena, const IrRegion *region, Ops *ops);

/* Integers and `bool`s have derivative zero. Bytes may spell a number, as text may. */
bool survey_can_carry(const IrType *type);

/* `function`, which may be NULL, and all that it calls, differentiates or has as a rule, however indirectly.
 */
Functions survey_all_reached(Arena *arena, IrFunction *function);

/* These follow the calls that differentiating enters. */

/* The functions that `function` calls itself. */
Functions survey_callees(Differentiator *pass, const IrFunction *function);
/* Those that it calls, however indirectly. It is among them only if it is recursive. */
Functions survey_reach(Differentiator *pass, const IrFunction *function);
/* Does `callee` lead back to `caller`, which calls it or is it? */
bool survey_leads_back(Differentiator *pass, const IrFunction *callee, const IrFunction *caller);
/* Is the function recursive, with each call on the way back to it giving this parameter one of its caller's?
 */
bool survey_is_handed_down(Differentiator *pass, const IrFunction *function, size_t parameter);
/* Is it recursive, or does it reach a function that is? */
bool survey_may_recurse(Differentiator *pass, const IrFunction *function);

/* Does it, or anything that it calls even through a rule, take a gradient that leads back to it? */
bool survey_differentiates_itself(Differentiator *pass, const IrFunction *function);
/* Does it, or anything that it calls even through a rule, have such an op? */
bool survey_runs_any(Differentiator *pass, const IrFunction *function, bool (*test)(const IrOp *));
