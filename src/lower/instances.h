/* Instantiation: one IR function for each function of the source and each set of *facts* about its
 * arguments. A fact is a size that is constant, or a function value whose function is known.
 *
 * A function's *formals* are its size parameters, its captures and its parameters, in that order. Its
 * instance takes their leaves, less those that are facts, and with what a known closure captured in place
 * of the closure. It gives its result, then each written parameter, then, if it can fail, a flag and an
 * error. One that `is_rescued` then gives a flag and the text that it raised (`raising.h`).
 *
 * Facts are only for speed. Those that recursion keeps changing are given up, as are all once there are very
 * many instances, so instantiation always ends. */
#ifndef FABER_LOWER_INSTANCES_H
#define FABER_LOWER_INSTANCES_H

#include "lower/state.h"

/* A constant for each formal, then a Function for each function value followed by the facts about its
 * captures. NULL is "not known". */
typedef VECTOR(const void *) Facts;

struct Instance {
    const Function *function;
    Facts facts;
    bool is_rescued;
    IrFunction *code;
    const Instance *first_caller;
    Span user_call; /* the user's line by which it was first reached */
};

typedef struct Invocation {
    const Instance *instance;
    IrValues arguments;
    const size_t *starts; /* where each formal's leaves start among them, and then their count */
} Invocation;

Variables function_formals(Arena *arena, const Function *function);

/* `actuals` has the leaves of each formal in turn. A new instance is queued, with no body yet. */
Invocation instance_invoke(Body *body, const Function *function, IrValues actuals);
/* Queues the instance with no facts. */
void instance_request_general(Lowering *lowering, const Function *function);
/* The reverse of `instance_invoke`: sets each formal's variable, from the instance's parameters. */
void instance_bind(Body *body, const Instance *instance, IrValues parameters);

/* `span` if it is the user's, and otherwise the user's line that led to it. `instance` may be NULL. */
Span instance_user_span(const Instance *instance, Span span);

#endif
