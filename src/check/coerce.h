/* The conversions that need no `↦`. */
#ifndef FABER_CHECK_COERCE_H
#define FABER_CHECK_COERCE_H

#include "check/scope.h"

/* Holds the value of any integer constant. */
__extension__ typedef __int128 Wide;

Wide wide_value(const Expression *integer);
bool wide_fits(Wide value, const Type *type);

/* Gives a value of exactly `type`, or reports why not. A place stays one if only its sizes change. */
Expression *coerce(Checker *checker, Expression *value, const Type *type);
/* Any integer but a `u64`, as an `int`. */
Expression *coerce_index(Checker *checker, Expression *value);
/* Without its freedom to take another numeric type. */
Expression *coerce_settled(Checker *checker, Expression *value);

/* Whether coerce would succeed for any value of type `found`. */
bool type_accepts(Checker *checker, const Type *type, const Type *found);
/* The scalar type that the other widens to, or NULL. */
const Type *type_widest(const Type *left, const Type *right);
/* The type that all of `values` are best coerced to. Different kinds give a union only if `allows_choice`. */
const Type *type_common(Checker *checker, Expression *const *values, size_t count, bool allows_choice);

/* Whether a literal is of a kind that `type` can take. It may still not fit. */
bool literal_suits(const Expression *literal, const Type *type);
/* A nested list literal as a tensor of its own shape. */
Expression *literal_as_tensor(Checker *checker, Expression *list, TypeForm form, const Type *element);
Shape literal_shape(Checker *checker, const Expression *list);

/* For a context that expects null: an element read gives null past the end, and a narrowed variable has its
 * declared type. Anything else is unchanged. */
Expression *nullable_restore(Checker *checker, Expression *value);
/* The value of a nullable, trapping on null. A place stays one. */
Expression *nullable_assert(Checker *checker, Expression *value, Span span);
void suggest_null_test(Checker *checker);

/* Gives `arm(payload of value)` for whichever member the union holds. The arms have type `type`. */
typedef Expression *UnionArm(Checker *checker, Expression *payload, const void *context);
Expression *union_map(Checker *checker, Expression *value, const Type *type, UnionArm *arm,
                      const void *context);

#endif
