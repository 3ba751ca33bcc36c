/* The one type that several values share: the arms of a conditional, the items of a list. */
#ifndef FABER_CHECK_VALUES_COMMON_TYPE_H
#define FABER_CHECK_VALUES_COMMON_TYPE_H

#include "check/names/scope.h"

/* The type that all of `values` are best coerced to. Different kinds give a union only if `allows_choice`. */
const Type *type_common(Checker *checker, Expression *const *values, size_t count, bool allows_choice);

#endif
