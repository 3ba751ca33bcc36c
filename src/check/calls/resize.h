/* Checks a function with size parameters again, for a call that gives it constant sizes.
 *
 * Such a function is checked once, for all sizes. Inside it `primitive.is_known(N)` is false, so `std/`
 * chooses the code that serves any order, though a call may give N = 4, for which it has code several times
 * faster. So once the program is known to be right, each such call gets an instance of its own, as a
 * template's call would. That is done only where some `is_known` would then answer otherwise, and only
 * where the function keeps its meaning (`agreement.h`). */
#ifndef FABER_CHECK_CALLS_RESIZE_H
#define FABER_CHECK_CALLS_RESIZE_H

#include "check/calls/instance.h"

/* `is_known` has been asked about `size`, and has said no. */
void resize_note_question(Checker *checker, const Size *size);
/* `sizes` is the array that the call's node will hold. */
void resize_note_call(Checker *checker, Instance *callee, const Use *use, const Size *const *sizes);
/* Makes the instances that the calls noted so far ask for; false if there are none. It may report errors that
 * the program does not have, such as x[3] under `if N > 3` for N = 2. */
bool resize_make_instances(Checker *checker);
/* Points the calls at those instances. */
void resize_redirect_calls(Checker *checker);

#endif
