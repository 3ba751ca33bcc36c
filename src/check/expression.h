/* Written expressions, made into checked ones. */
#ifndef FABER_CHECK_EXPRESSION_H
#define FABER_CHECK_EXPRESSION_H

#include "check/scope.h"

/* `hint` may be NULL. The `_` sizes of a tensor or a class in the result have been named (shape_open). An
 * assignment is an expression too. */
Expression *check_expression(Checker *checker, const TreeExpression *tree, const Type *hint);
/* check_expression, then coerce. */
Expression *check_as(Checker *checker, const TreeExpression *tree, const Type *type);
/* A `bool`. */
Expression *check_condition(Checker *checker, const TreeExpression *tree);
/* A name's value. A NULL entity gives an error expression, with no report. */
Expression *entity_value(Checker *checker, Entity *entity, Span span);

/* The value as a constant, a size or a list literal of those, or NULL if only the running program knows it.
 */
Expression *known_value(Checker *checker, Expression *value);
/* Reports a value that is not an integer constant. */
bool known_integer(Checker *checker, Expression *value, int64_t *found);

/* A binary operator on checked operands, but for `and`, `or`, `coalesce` and `is`. */
Expression *operator_apply(Checker *checker, TreeOperator operation, Span span, Expression *left,
                           Expression *right);
/* Whether the union `value` holds `type`; then `payload`, if not NULL, is given what it holds. */
Expression *operator_is(Checker *checker, Expression *value, const Type *type, Span span,
                        Expression **payload);
/* The text that `print` shows. */
Expression *show_value(Checker *checker, Expression *value);

/* `value ↦ type ⇥ fallback`. The type may have holes, and the fallback may be NULL. */
Expression *convert_value(Checker *checker, Expression *value, const Type *type,
                          const TreeExpression *fallback, Span span);
/* A scalar or a tensor with other elements. It traps out of range. */
Expression *convert_elements(Checker *checker, Expression *value, const Type *element, Span span);

/* Position `index`, an `int`, of a tensor's first axis. A place stays one. */
Expression *index_row(Checker *checker, Expression *tensor, Expression *index);
/* `tensor[position]`, where `position` is a list with an index for each axis. It has TRAIT_ELEMENT. */
Expression *index_by_list(Checker *checker, Expression *tensor, Expression *position, Span span);

/* The value that a class's field has when a record leaves it out. */
Expression *record_default(Checker *checker, const Type *type, size_t field);

/* Reports a place that may not be written, and marks a SLOT_OUTPUT's parameter as written. `allows_const` is
 * for the built-in methods that may change a `const`. `place` may be a sequence that ends in one. */
bool place_allow_write(Checker *checker, Expression *place, bool allows_const);
/* `target ⊕` and `target ⊖`. */
Expression *check_increment(Checker *checker, const TreeExpression *target, TreeOperator operation,
                            Span span);

#endif
