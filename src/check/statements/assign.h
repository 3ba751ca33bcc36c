/* Writing to variables and their parts. */
#ifndef FABER_CHECK_STATEMENTS_ASSIGN_H
#define FABER_CHECK_STATEMENTS_ASSIGN_H

#include "check/checker.h"

/* With `gives_value`, the result is the target; otherwise it is `void`. */
Expression *assign_check(Checker *checker, const TreeExpression *tree, bool gives_value);
/* `target ⊕` and `target ⊖`. */
Expression *assign_increment(Checker *checker, const TreeExpression *target, TreeOperator operation,
                             Span span);
/* Reports a place that may not be written, and marks a SLOT_OUTPUT's parameter as written. `allows_const` is
 * for what may change a part of a `const`. `place` may be a sequence that ends in one. */
bool place_allow_write(Checker *checker, Expression *place, bool allows_const);
/* Whether one of two places is certain to be the other or part of it. */
bool place_overlaps(const Expression *left, const Expression *right);

#endif
