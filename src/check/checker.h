/* The checker's state, private to this folder. Its parts are in `state/`.
 *
 * Checking is bidirectional: an expression is checked with a *hint*, the type its context would like, and is
 * then coerced. A hint may be NULL or have holes, and never causes a conversion by itself. A mistake gives an
 * expression of the error type, about which nothing more is said. */
#ifndef FABER_CHECK_CHECKER_H
#define FABER_CHECK_CHECKER_H

#include "check/check.h"
#include "check/state/frame.h"
#include "check/state/traits.h"

enum {
    INSTANCE_DEPTH_LIMIT = 64,
    INSTANCE_COUNT_LIMIT = 10000,
    TYPE_WEIGHT_LIMIT = 100000,
    ANCESTOR_LIMIT = 256,
    RECURSION_LIMIT = 1200, /* our own, over nested expressions, blocks and declarations together */
    CHAIN_LENGTH = 16,      /* a flat chain is cut into pieces of this length */
};

/* The rank of `tf32`, whose shape is still to be inferred. */
#define RANK_UNKNOWN ((size_t)-1)

typedef struct Checker Checker;
typedef struct Remark Remark;
typedef struct LaneLoop LaneLoop;
typedef struct Sharing Sharing;
typedef struct SizedCall SizedCall;
typedef struct OpenUnions OpenUnions;

typedef struct CommonTypes {
    const Type *error, *inferred, *void_type, *null, *never, *boolean, *integer, *real, *text, *ascii, *table;
    const Type *widths[TREE_C64 + 1];
} CommonTypes;

struct Checker {
    Arena *arena;
    Diagnostics *diagnostics;
    const CheckOptions *options;
    Program *program;
    SizeTable *sizes;
    Frame *frame;
    size_t recursion;
    bool has_given_up; /* at RECURSION_LIMIT, which everything nearby would go on to reach, slowly */

    Map types;
    VECTOR(Type *) type_list;
    Map member_progress; /* by Type */
    CommonTypes common;

    Map modules;                  /* by TreeFile */
    VECTOR(Module *) module_list; /* each after those it imports */
    Module *root;
    bool has_prelude;
    Namespace prelude;
    Map builtin_methods; /* by Name */
    VECTOR(const Name *) builtin_method_names;
    Map global_declarations; /* by TreeStatement */

    VECTOR(Entity *) locals;
    VECTOR(Entity *) innermost; /* by Name id */
    VECTOR(Change) changes;
    VECTOR(Slot *) assignments;

    VECTOR(Declaration *) unchecked;
    VECTOR(Instance *) queue, dispatchers, awaiting_rules;
    size_t unchecked_taken, queue_taken; /* how many of each have been checked */
    VECTOR(const Symbol *) placeholders[2];
    size_t default_depth, default_count; /* of defaults that are being checked inside one another */
    size_t nested_instance_count;        /* under the present outermost call */
    VECTOR(SizedCall *) sized_calls;     /* see calls/resize.h */
    VECTOR(LateWrite) late_writes;
    VECTOR(LaneLoop *) lane_loops; /* see lanes/lane_loop.h */
    VECTOR(Sharing *) sharings;    /* see upstream/sharing.h */
    Map writes_into;               /* by Statement: the assignments that were `⇇` */
    OpenUnions *open_unions;
    Block early_globals; /* sets the static fields and the variables of `std/` */

    Map reported;
    Diagnostic *last_error; /* NULL if the last one was dropped */
    size_t error_count;     /* dropped ones included */
    size_t suggestion_count;

    VECTOR(Remark *) remarks; /* see noting.c */
};

#endif
