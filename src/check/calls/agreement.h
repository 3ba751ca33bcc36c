/* Whether a user's function, checked again with constant sizes (`resize.h`), still means what it did.
 *
 * A constant can change the meaning of a text: a 1 stretches where a size parameter does not, blocks of equal
 * sizes are a list and no block matrix, and `/` on a negative constant rounds up where on a size it rounds
 * down. So each expression must have the type that it had, with the sizes put in, and a constant must keep
 * its value. Where one does not, calls stay with the general function. */
#ifndef FABER_CHECK_CALLS_AGREEMENT_H
#define FABER_CHECK_CALLS_AGREEMENT_H

#include "check/checker.h"

/* Notes what `tree` has been checked as, or compares that with the note. */
void agreement_note(Checker *checker, const TreeExpression *tree, Expression *value);
/* Of an instance with constant sizes whose body has been checked. */
bool agreement_holds(const Instance *instance);

#endif
