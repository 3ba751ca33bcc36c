/* Written expressions, made into checked ones. */
#ifndef FABER_CHECK_VALUES_EXPRESSION_H
#define FABER_CHECK_VALUES_EXPRESSION_H

#include "check/checker.h"

/* `hint` may be NULL. The `_` sizes of a tensor or a class in the result have been named (shape_open). An
 * assignment is an expression too. */
Expression *check_expression(Checker *checker, const TreeExpression *tree, const Type *hint);
/* check_expression, then coerce. */
Expression *check_as(Checker *checker, const TreeExpression *tree, const Type *type);
/* The default of a field or a parameter, which is checked again at each use. */
Expression *check_default(Checker *checker, const TreeExpression *tree, const Type *hint);
/* A `bool`. */
Expression *check_condition(Checker *checker, const TreeExpression *tree);
/* A name's value. A NULL entity gives an error expression, with no report. */
Expression *entity_value(Checker *checker, Entity *entity, Span span);
/* One of two values, in their common type. Sizes from `first_symbol` on belong to one arm alone. */
Expression *expression_either(Checker *checker, Expression *condition, Expression *when_true,
                              Expression *when_false, const Type *hint, uint32_t first_symbol);

/* The value as a constant, a size or a list literal of those, or NULL if only the running program knows it.
 */
Expression *known_value(Checker *checker, Expression *value);
/* Reports a value that is not an integer constant. */
bool known_integer(Checker *checker, Expression *value, int64_t *found);

#endif
