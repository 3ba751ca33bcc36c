/* call_tree.h: the user's calls that are under way, for `--profile` and `--check-nan`.
 *
 * Each path of calls that has run is a node of one tree. A recursive call goes back to its earlier node, so
 * the tree does not grow with the depth. Calls inside a parallel map are not followed. */
#ifndef FABER_PROCESS_CALL_TREE_H
#define FABER_PROCESS_CALL_TREE_H

#include "values/object.h"

typedef struct FaberCallNode {
    const char *place; /* NULL at the root */
    struct FaberCallNode *parent, *first_child, *next;
    double seconds[2]; /* with those of its children: forward, and in derivatives that run backward */
} FaberCallNode;

/* One for each call or kernel in the C; the program sets the first two fields. */
typedef struct {
    /* The calls that it was inlined through, outermost first, and then itself. Each ends in a NUL, and an
     * empty one ends them all. */
    const char *places;
    bool is_backward;
    FaberCallNode *last_caller, *last_node;
} FaberCallSite;

typedef struct {
    FaberCallNode *node;
    bool is_backward;
} FaberCallPath;

extern FaberCallNode faber_call_root;
extern FaberCallPath faber_call_path;

/* The present path, continued through `site`. */
FaberCallPath faber_call_path_to(FaberCallSite *site);

/* Gives what faber_call_leave takes. */
static inline FaberCallPath faber_call_enter(FaberCallSite *site)
{
    FaberCallPath outer = faber_call_path;
    if (!faber_counts_are_shared)
        faber_call_path = faber_call_path_to(site);
    return outer;
}

static inline void faber_call_leave(FaberCallPath outer)
{
    if (!faber_counts_are_shared)
        faber_call_path = outer;
}

/* A line for each call under way, innermost first, to end the message of a trap. It is never freed. */
const char *faber_callers(void);

#endif
