/* The types of derivatives: `∇`, `@ radix backward` and `@ gradient`. */
#ifndef FABER_CHECK_GRADIENT_H
#define FABER_CHECK_GRADIENT_H

#include "check/call.h"

/* `result` is what `call` gave. `receiver` is the name that its receiver is written as, or NULL. */
Expression *gradient_select(Checker *checker, Expression *result, const Call *call, const Name *receiver,
                            const TreeSuffix *suffix);
/* A call of a function that `@ radix backward` declares: its `forward` is set. */
Expression *gradient_call_backward(Checker *checker, Declaration *backward, const Call *call);
/* `primitive.pullback(f, x, seed)`. */
Expression *gradient_pullback(Checker *checker, const Call *call);
/* Sets `gradient_rule` if the function has one. The present frame is its body's, with its result settled. */
void gradient_check_rule(Checker *checker, Instance *instance);

#endif
