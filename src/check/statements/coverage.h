/* Whether the cases of a `match` take every value of its subjects.
 *
 * Each subject has a few *states*: its variants, its members, or `true` and `false`. A subject that has too
 * many values to list has one state, which stands for all of them. */
#ifndef FABER_CHECK_STATEMENTS_COVERAGE_H
#define FABER_CHECK_STATEMENTS_COVERAGE_H

#include "check/names/scope.h"

typedef struct Coverage {
    Span span;
    Expression **subjects;
    size_t subject_count;
    VECTOR(Expression **) cases; /* each has a test for each subject, and is taken if all pass */
} Coverage;

/* If it `must_be` and is not, reports a combination of states that no case takes. */
bool coverage_is_whole(Checker *checker, const Coverage *coverage, bool must_be);

#endif
