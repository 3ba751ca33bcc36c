/* The module `primitive`, which only `std/` can name: see docs/prelude.md. */
#ifndef FABER_CHECK_CALLS_PRIMITIVE_H
#define FABER_CHECK_CALLS_PRIMITIVE_H

#include "check/calls/call.h"

/* `primitive.name(…)`, or a call of a function marked `@ intrinsic { op = name }`. */
Expression *primitive_call(Checker *checker, const Name *name, const Call *call);

#endif
