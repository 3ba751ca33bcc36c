/* Finding what `receiver.name(…)` calls. */
#ifndef FABER_CHECK_CALLS_METHOD_H
#define FABER_CHECK_CALLS_METHOD_H

#include "check/calls/call.h"
#include "check/names/report.h"
#include "check/names/suggestion.h"

/* The receiver is call->values.items[0]. The name may be a class's or an interface's method, a field that
 * holds a function, or a built-in method in any of its spellings. */
Expression *method_call(Checker *checker, TreeName name, const Call *call);
/* By its English name, on checked operands of which the first is the receiver. */
Expression *method_call_named(Checker *checker, const char *name, Span span, Expression *const *operands,
                              size_t count);

/* Offers the name of each method that the receiver has. */
void method_offer(Checker *checker, Expression *receiver, Suggestion *suggestion);
/* Adds help to the last error if `name` is a method of `type`, or of tensors if that is NULL. */
bool method_suggest(Checker *checker, const Type *type, const char *name);

/* Gives each interface's method a body that covers all the classes now known to implement it. Gives whether
 * any was new. */
bool method_finish_dispatchers(Checker *checker);

#endif
