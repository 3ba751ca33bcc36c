/* Help for the last error, where its cause is a habit from another language. */
#ifndef FABER_CHECK_NAMES_ADVICE_H
#define FABER_CHECK_NAMES_ADVICE_H

#include "check/checker.h"

/* `name` is the operator or method, as it is spelled in the error. */
void advise_on_operands(Checker *checker, const char *name, const Type *first, const Type *last);
/* Whether this is the second comparison of `a < x < b`, and help was given. */
bool advise_on_chain(Checker *checker, const char *name, const Type *left);
/* For a count of elements that is right only if a division in it is exact. */
void advise_on_quotient(Checker *checker, const Size *count);

#endif
