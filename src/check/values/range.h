/* Written ranges, as values and as the bounds of loops. */
#ifndef FABER_CHECK_VALUES_RANGE_H
#define FABER_CHECK_VALUES_RANGE_H

#include "check/checker.h"

/* The parts of a range, all of one type. `step` is NULL for 1. */
typedef struct Bounds {
    Expression *start, *end, *step;
} Bounds;

/* Gives false after an error. Two literal ends, the first larger, count down. */
bool literal_bounds(Checker *checker, const TreeExpression *tree, const Type *hint, bool is_iterated,
                    Bounds *bounds);
Expression *literal_range(Checker *checker, Bounds bounds, bool is_inclusive, Span span);
/* A TREE_RANGE. */
Expression *range_check(Checker *checker, const TreeExpression *tree, const Type *hint);

#endif
