/* Which functions may raise a failure, and which may have effects, through any chain of calls. */
#ifndef FABER_LOWER_REACH_H
#define FABER_LOWER_REACH_H

#include "lower/state.h"

/* Fills in `Lowering.raising` and `Lowering.effects`. */
void reach_survey(Lowering *lowering);

#endif
