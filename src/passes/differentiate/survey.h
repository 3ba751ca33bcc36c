/* survey.h: the state of the pass, and what it knows of each function whatever is differentiated. */
#pragma once

#include "base/diagnostics.h"
#include "ir/rewrite.h"

typedef struct Flow Flow;
typedef struct Derivative Derivative;

typedef enum Expansion { EXPANSION_WAITING, EXPANSION_UNDER_WAY, EXPANSION_DONE } Expansion;

typedef VECTOR(IrFunction *) Functions;

typedef struct Survey {
    Expansion expansion; /* of its `gradient` ops */
    Flow *flow;
    IrFunction *quiet;
    bool has_reach;
    Functions reach;
    Map reach_set;
} Survey;

typedef struct Differentiator {
    IrModule *module;
    Arena *arena;
    Diagnostics *diagnostics;
    Span gradient_span; /* the `∇` being expanded */
    bool failed;
    Map surveys, derivatives, outlines;
    VECTOR(Derivative *) waiting; /* reruns whose backward function has no body yet */
} Differentiator;

Survey *survey_of(Differentiator *pass, const IrFunction *function);

/* Appends the ops of `region`, nested ones too, each before those in its regions. */
typedef VECTOR(IrOp *) Ops;
void survey_list_ops(Arena *arena, const IrRegion *region, Ops *ops);

/* The functions whose bodies differentiating `function` may enter: those that it calls, however
 * indirectly, but for those with a rule. It is among them only if it is recursive. */
Functions survey_reach(Differentiator *pass, const IrFunction *function);
bool survey_reaches(Differentiator *pass, const IrFunction *from, const IrFunction *to);
bool survey_may_recurse(Differentiator *pass, const IrFunction *function);

/* Is `op` a check, or an effect such as printing that gives nothing back? */
bool survey_is_mere_effect(const IrOp *op);
/* Would a second run, with its mere effects left out, go unnoticed and give the same results? */
bool survey_is_repeatable(Differentiator *pass, const IrFunction *function);
/* `function` without its mere effects. */
IrFunction *survey_quiet_copy(Differentiator *pass, IrFunction *function);
/* A rewriter's hook that leaves mere effects out; its context is the pass. */
bool survey_quiet_hook(IrRewriter *rewriter, const IrOp *op);
