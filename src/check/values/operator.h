/* Unary and binary operators. */
#ifndef FABER_CHECK_VALUES_OPERATOR_H
#define FABER_CHECK_VALUES_OPERATOR_H

#include "check/checker.h"

Expression *operator_check_unary(Checker *checker, const TreeExpression *tree, const Type *hint);
Expression *operator_check_binary(Checker *checker, const TreeExpression *tree, const Type *hint);
/* A binary operator on checked operands, but for `and`, `or`, `coalesce` and `is`. */
Expression *operator_apply(Checker *checker, TreeOperator operation, Span span, Expression *left,
                           Expression *right);
/* A nullable read of a collection as its value, trapping on null; anything else as it is. */
Expression *operator_operand(Checker *checker, Expression *value);

#endif
