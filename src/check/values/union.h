/* Reaching the value inside a nullable or another union. */
#ifndef FABER_CHECK_VALUES_UNION_H
#define FABER_CHECK_VALUES_UNION_H

#include "check/names/scope.h"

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
