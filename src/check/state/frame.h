/* The body that is being checked, with the loops and the `catch`es around the present statement. */
#ifndef FABER_CHECK_STATE_FRAME_H
#define FABER_CHECK_STATE_FRAME_H

#include "check/state/instance.h"

/* Where paths of control meet. */
typedef struct Join {
    size_t mark;
    size_t path_count;
    Map outcomes;
    VECTOR(struct Outcome *) list;
} Join;

typedef struct Loop {
    struct Loop *outer;
    const TreeStatement *counted; /* of a `for` */
    Join exits, continues;
    size_t copies;   /* of a loop over a tuple: how often its body is checked, with the loops around it */
    bool runs_once;  /* `do { }` */
    bool is_left;    /* by a `break` or a `continue` */
    Slot *passes_on; /* of a `do { }`: whether a `continue` for the loop around it has left it */
} Loop;

/* A `catch`, whose type is known only when all that can fail inside has been seen. */
typedef struct Handler {
    struct Handler *outer;
    VECTOR(struct FailureSite) sites;
    uint32_t first_symbol;
} Handler;

/* One body, signature or declaration being checked. */
struct Frame {
    Frame *previous;
    const Frame *root; /* the frame whose locals are visible: itself, unless it is a closure's */
    Module *module;
    const Namespace *space;
    Instance *context; /* the instance that errors are blamed on; may be NULL */
    Function *function;
    Block *block; /* where statements go */
    size_t first_local, scope_start, first_change;
    Loop *loop;
    size_t loop_depth;
    Handler *handler;
    Slot *self;
    Slot *launch_index;  /* a kernel's `id` */
    Declaration *global; /* the top-level binding being checked */
    bool is_reachable;
    bool is_cut_short; /* a `comptime` arm has returned, so the rest of the block is not checked */
    bool is_comptime;
    bool compares_open_sizes;       /* a user's `comptime` has compared sizes that may or may not be equal */
    bool traps_failures;            /* the function's own `⇥` takes none */
    bool is_size;                   /* in a type, where `/` rounds down */
    bool is_pattern, saw_dependent; /* a template's signature is being read without its arguments */
};

#endif
