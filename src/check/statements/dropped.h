/* A value that is computed and then lost, as in `t.multiply(10)` or `adam.step(net, gradient)` on a line of
 * its own. Nothing changes in place there, so the line would do nothing of what it seems to. */
#ifndef FABER_CHECK_STATEMENTS_DROPPED_H
#define FABER_CHECK_STATEMENTS_DROPPED_H

#include "check/checker.h"

/* Reports `value`, which nothing receives, if it is a tensor, a parameter record, or all that a built-in
 * method does. */
void dropped_check(Checker *checker, const TreeExpression *tree, Expression *value);

#endif
