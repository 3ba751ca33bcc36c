/* Where a failure goes: to the innermost `catch`, or else to the function's own `⇥`. */
#ifndef FABER_CHECK_FAILURE_H
#define FABER_CHECK_FAILURE_H

#include "check/scope.h"

/* `value` holds one call, which may fail with `failure` (NULL if it cannot). Gives an expression of the same
 * type in which that failure has the type that its taker needs. If nothing takes it, it ends the program with
 * its text. */
Expression *failure_route(Checker *checker, Expression *value, const Type *failure);
/* Whether something here would take a thrown `failure`. */
bool failure_is_taken(Checker *checker, const Type *failure);
/* Gives `value`, or `fallback`, of the same type, if `value` fails with `failure`. `value` is checked between
 * failure_intercept, which gives the handler, and this call. */
Handler *failure_intercept(Checker *checker);
Expression *failure_recover(Checker *checker, Handler *handler, Expression *value,
                            const TreeExpression *fallback);

#endif
