/* Comparing whole values, and asking what a union holds. */
#ifndef FABER_CHECK_VALUES_EQUALITY_H
#define FABER_CHECK_VALUES_EQUALITY_H

#include "check/checker.h"

Expression *equality_check(Checker *checker, Expression *left, Expression *right, Span span);
/* `≈` */
Expression *equality_check_numeric(Checker *checker, Expression *left, Expression *right, Span span);
/* Whether `value`, which may be repeated, holds the type or the variant that `tree` names. `payload` is given
 * what it then holds. */
Expression *equality_holds(Checker *checker, Expression *value, const TreeType *tree, Expression **payload);

#endif
