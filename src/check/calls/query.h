/* The primitives that answer questions about types and sizes while compiling. */
#ifndef FABER_CHECK_CALLS_QUERY_H
#define FABER_CHECK_CALLS_QUERY_H

#include "check/calls/call.h"

/* NULL if `name` is not one of them. */
Expression *query_call(Checker *checker, const Name *name, const Call *call);
/* As `primitive.kind` gives it. */
const char *query_kind(const Type *type);
/* The name of a member in a file. */
const char *query_stored_name(Checker *checker, const Type *type, size_t member);

#endif
