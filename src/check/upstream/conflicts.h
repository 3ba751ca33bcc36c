/* Texts that mean one thing here and another in Faber 1.19. They keep our meaning, but in a file with that
 * version's declarations it is an error if the two would differ: while compiling if the operands are
 * constants, and otherwise by a trap, which no `catch` hides. See also `widths.h` and
 * `sharing.h`. */
#ifndef FABER_CHECK_UPSTREAM_CONFLICTS_H
#define FABER_CHECK_UPSTREAM_CONFLICTS_H

#include "check/calls/call.h"
#include "check/values/range.h"

static inline bool in_current_file(const Checker *checker)
{
    return checker->frame->module->file->is_current && !checker->frame->module->is_library;
}

/* operator_apply, with the checks of `/`, `%` and `≈`. */
Expression *conflict_operator(Checker *checker, TreeOperator operation, Span span, Expression *left,
                              Expression *right);
/* For the range that a loop goes over. It may hold the bounds in the present block. False after an error. */
bool conflict_range(Checker *checker, Bounds *bounds, Span span);
/* A built-in method with a conflict, whose English name is `english`. NULL for any other. */
Expression *conflict_method(Checker *checker, TreeName name, const Name *english, const Call *call);

#endif
