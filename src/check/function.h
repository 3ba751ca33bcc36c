/* Functions: their signatures, their instances and their bodies. */
#ifndef FABER_CHECK_FUNCTION_H
#define FABER_CHECK_FUNCTION_H

#include "check/scope.h"

/* Fills `generics`, `formals` (a method's start with `self`) and `result_pattern`, once. */
void function_prepare(Checker *checker, Declaration *declaration);
/* Checks a function or a method of the user's even if nothing calls it, as far as it has no type parameters.
 */
void function_check(Checker *checker, Declaration *declaration);
/* Checks the bodies that are waiting in checker->queue, and those that they ask for. */
void function_drain_queue(Checker *checker);

/* Checks the body of the present frame's function, whose parameters are bound, and settles its result if that
 * has holes. */
void function_check_body(Checker *checker, const TreeFunction *tree);
/* Emits a `return` of the present function. `tree` may be NULL. */
void function_return(Checker *checker, const TreeExpression *tree, Span span);

#endif
