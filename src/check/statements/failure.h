/* Where a failure goes: to the innermost `catch`, or else to the function's own `⇥`. With neither,
 * its text is raised (STATEMENT_RAISE), for a `catch` in some caller. */
#ifndef FABER_CHECK_STATEMENTS_FAILURE_H
#define FABER_CHECK_STATEMENTS_FAILURE_H

#include "check/names/scope.h"

/* `value` is a call or a `map`, which may fail with `failure` (NULL if it cannot). Gives an expression of the
 * same type in which that failure has the type that its taker needs. */
Expression *failure_route(Checker *checker, Expression *value, const Type *failure);
/* Whether something here would take a thrown `failure`. */
bool failure_is_taken(Checker *checker, const Type *failure);
/* Gives `value`, or `fallback`, of the same type, if `value` throws. `value` is checked between
 * failure_intercept, which gives the handler, and this call. */
Handler *failure_intercept(Checker *checker);
Expression *failure_recover(Checker *checker, Handler *handler, Expression *value,
                            const TreeExpression *fallback);

/* A TREE_RECOVERY, whose fallback takes the place of what is thrown and of what is raised. */
Expression *failure_default(Checker *checker, const TreeExpression *tree, const Type *hint);
/* Emits a `throw`. */
void failure_throw(Checker *checker, Expression *value, Span span);

/* The statements between these two are followed by `tree`, a `catch`, which may be NULL. */
typedef struct Attempt {
    Handler *handler;
    Statement *statement;
    Block *outer;
    Join join;
    size_t assignment_count;
    bool was_reachable;
} Attempt;

Attempt attempt_start(Checker *checker, const TreeCatch *tree);
void attempt_end(Checker *checker, Attempt *attempt, const TreeCatch *tree);

#endif
