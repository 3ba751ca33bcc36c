/* The places at which a lane loop uses the variables that were declared before it. */
#ifndef FABER_CHECK_LANES_ACCESSES_H
#define FABER_CHECK_LANES_ACCESSES_H

#include "check/lanes/lane_loop.h"

/* One use. In `a.b[i][j]` the *base* is `a.b`, and `[i]` is the first index. */
typedef struct Access {
    Expression **whole; /* where the place is held */
    Expression **first; /* where its first index, a SLICE or an ELEMENT, is held; NULL if it has none,
                         * or is in a function that the lane calls */
    const Expression *base;
    Expression **carrier; /* statements that must precede the access can be put before this expression */
    bool is_write;
} Access;

typedef VECTOR(Access) Accesses;

/* A base that the loop writes, with all its uses. */
typedef struct Target {
    const Expression *base;
    Accesses accesses;
    size_t axes[RANK_LIMIT]; /* if `is_direct`, the axis that each coordinate indexes */
    bool is_direct;
    bool is_apart; /* it is known that no two lanes use one element */
} Target;

typedef VECTOR(Target) Targets;

typedef struct Survey {
    Accesses accesses;
    Map counted;   /* the variable of an inner STATEMENT_FOR → that statement */
    bool may_fail; /* a failure may leave the lane */
} Survey;

Survey accesses_survey(Checker *checker, const LaneLoop *loop);
bool accesses_is_outer(const LaneLoop *loop, const Variable *variable);
/* Whether the base `part` is the base `whole`, or a field of it at any depth. */
bool accesses_is_within(const Expression *part, const Expression *whole);
/* Runs `statements` just before the access. */
void accesses_precede(Checker *checker, const Access *access, const Block *statements);

#endif
