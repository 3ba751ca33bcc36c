/* The bodies of functions, and their results. */
#ifndef FABER_CHECK_CALLS_FUNCTION_H
#define FABER_CHECK_CALLS_FUNCTION_H

#include "check/checker.h"

/* Checks a function or a method of the user's even if nothing calls it, unless it is a template. */
void function_check(Checker *checker, Declaration *declaration);
/* Checks an instance's body, once. */
void function_check_instance(Checker *checker, Instance *instance);
/* Checks the body of the present frame's function, whose parameters are bound, and settles its result if that
 * has holes. */
void function_check_body(Checker *checker, const TreeFunction *tree);
/* Emits a `return` of the present function. `tree` may be NULL. */
void function_return(Checker *checker, const TreeExpression *tree, Span span);
void function_return_value(Checker *checker, Expression *value);
/* Fills the holes of the present function's result from what it returns. */
void function_settle_result(Checker *checker);

#endif
