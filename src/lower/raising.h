/* Failures that no `⇥` declares, such as a singular matrix. They are *raised*, as text, and go to the
 * nearest STATEMENT_RESCUE, in this function or in any caller.
 *
 * Whether there is one is known when compiling, so a function that may raise has up to two instances. Under
 * a rescue it gives two more results, a flag and the text, which its callers test. Anywhere else each raise
 * is a `check` op that ends the program, so code that nothing catches pays nothing. */
#ifndef FABER_LOWER_RAISING_H
#define FABER_LOWER_RAISING_H

#include "lower/state.h"

enum { RAISED_LEAF_COUNT = 2 };

/* Is it a check of the library, or a user's `↦` that may not fit? Their failures are raised. */
bool raising_is_source(const Expression *expression);
/* Adds the types of the flag and the text. */
void raising_extend_types(Lowering *lowering, IrTypes *types);

/* These need a rescue: `body->raised` is not NULL. */
void raise_text(Body *body, IrValue *text);
/* The counterpart of `ir_check`. */
void raise_unless(Body *body, IrValue *condition, const char *message, IrValues arguments);
/* Raises the text that ends a call's `results`, if the flag before it is set. */
void raise_if_flagged(Body *body, IrValues results);

#endif
