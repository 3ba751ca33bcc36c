/* A range with no step counts down only between two literals, as `4…0` does. Any other counts up, so one that
 * reads as a countdown, `n - 1…0`, would be empty. Such a range has to say its step. */
#ifndef FABER_CHECK_VALUES_DIRECTION_H
#define FABER_CHECK_VALUES_DIRECTION_H

#include "check/checker.h"

/* `tree` is a TREE_RANGE with no step, whose ends have been checked as `start` and `end`. One that a loop
 * goes over is held to more than one that may only be a pair of bounds, as in `x within low…1`. */
void direction_check(Checker *checker, const TreeExpression *tree, Expression *start, Expression *end,
                     bool is_iterated);

#endif
