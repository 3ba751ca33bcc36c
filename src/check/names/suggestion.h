/* Finds the nearest of some names to one that is unknown, for the help of an error. */
#ifndef FABER_CHECK_NAMES_SUGGESTION_H
#define FABER_CHECK_NAMES_SUGGESTION_H

#include "check/checker.h"

typedef struct Suggestion {
    const char *wanted, *best;
    size_t distance;
    bool is_of_functions; /* so a name that is near may mean something else: see `other_names.h` */
    bool is_offered;      /* `wanted` itself was among the names */
    Arena *arena;         /* if not NULL, each name that is offered is kept in `all` */
    VECTOR(const char *) all;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
void report_suggestion(Checker *checker, const Suggestion *suggestion);

#endif
