/* The conversions that need no `↦`. */
#ifndef FABER_CHECK_VALUES_COERCE_H
#define FABER_CHECK_VALUES_COERCE_H

#include "check/names/scope.h"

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

/* Whether a literal is of a kind that `type` can take. It may still not fit. */
bool literal_suits(const Expression *literal, const Type *type);

#endif
