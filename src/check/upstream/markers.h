/* What Faber 1.19's markers on arguments, variables and fields forbid. */
#ifndef FABER_CHECK_UPSTREAM_MARKERS_H
#define FABER_CHECK_UPSTREAM_MARKERS_H

#include "check/checker.h"

/* `argument`, which may be NULL, is for a parameter that is not `mut`. */
void markers_refuse_mut(Checker *checker, const TreeExpression *argument);
/* Reports a change in place to a `ref` variable. */
bool markers_allow_change(Checker *checker, const Expression *place);
/* Reports an assignment to a `let` field, or to a part of a `ref` variable. */
bool markers_allow_assignment(Checker *checker, Expression *place);

#endif
