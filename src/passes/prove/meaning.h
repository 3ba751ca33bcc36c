/* What each op says about integers: the facts that come with its results, and those that come with a
 * condition being true or false. */
#ifndef FABER_PASSES_PROVE_MEANING_H
#define FABER_PASSES_PROVE_MEANING_H

#include "passes/prove/facts.h"

/* Learns of the results of an op with no regions. Gives the operand that a minimum, a maximum or a selection
 * is certain to choose, or else NULL. */
IrValue *meaning_derive(Facts *facts, const IrOp *op);
/* Looks again at how a value was computed, since facts that came later may show that nothing wrapped. */
void meaning_review(Facts *facts, const IrValue *value);
/* Is this `bool` certain to have that truth? */
bool meaning_is(Facts *facts, const IrValue *condition, bool truth);
void meaning_assume(Facts *facts, const IrValue *condition, bool truth);
/* The same, and what it teaches becomes the guards of `taken`. */
void meaning_suppose(Facts *facts, const IrValue *condition, bool truth, Case *taken);
/* From here on the two are the same number. */
void meaning_equate(Facts *facts, const IrValue *value, const IrValue *other);

#endif
