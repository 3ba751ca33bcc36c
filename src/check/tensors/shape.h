/* The rules for sizes and shapes, and their errors. */
#ifndef FABER_CHECK_TENSORS_SHAPE_H
#define FABER_CHECK_TENSORS_SHAPE_H

#include "check/names/scope.h"

/* The polynomial that an integer expression computes, or NULL. */
const Size *size_of(Checker *checker, const Expression *value);
/* The same, but anything else is evaluated in `prefix` and becomes a run-time size. `value` is an `int`. */
const Size *size_hoist(Checker *checker, Block *prefix, Expression *value);

/* Whether the sizes are equal, or only the running program can tell. */
static inline bool size_may_equal(const Size *left, const Size *right)
{
    return left == right || (left && right && (left->is_run_time || right->is_run_time));
}

/* Unless the sizes are the same, `prefix` gets a check that says `what`. */
void size_emit_check(Checker *checker, Block *prefix, const Size *left, const Size *right, Span span,
                     Message what);
/* Of two sizes that are equal, the one that says more. */
const Size *size_better(const Size *left, const Size *right);
/* Labels the last error with where the symbols of `size` come from. */
void size_explain(Checker *checker, const Size *size);
/* Labels the last error with the type of `value`, and with its declaration if it is a variable. */
void shape_explain(Checker *checker, const Expression *value);

const Size *shape_count(Checker *checker, const Shape *shape);
/* Whether `list` is a list of sizes that are known when compiling. */
bool shape_of_list(Checker *checker, const Expression *list, Shape *shape);
/* These report what they refuse. */
bool shape_allows_rank(Checker *checker, size_t rank, Span span);
/* Gives `type`, or the error type if it has a negative size or is too large. */
const Type *shape_validate(Checker *checker, const Type *type, Span span);
/* The type of a result, which also must not have lost a size to overflow. */
const Type *shape_result(Checker *checker, const Type *element, const Shape *shape, Span span);
/* `axis` is a constant, perhaps negative. */
bool shape_axis(Checker *checker, const Type *type, Expression *axis, size_t *found);

/* Names the `_` sizes of a tensor or a class, as run-time sizes read from the value. A place stays one. */
Expression *shape_open(Checker *checker, Expression *value);

/* The sizes of a shape argument, of which one may be NULL if `allows_blank`. A computed list is as long as
 * the rank of `hint`. */
bool shape_argument(Checker *checker, Block *prefix, const TreeExpression *tree, const Type *hint,
                    bool allows_blank, Shape *shape);
bool shape_of_value(Checker *checker, Block *prefix, Expression *list, const Type *hint, bool allows_blank,
                    Shape *shape);

#endif
