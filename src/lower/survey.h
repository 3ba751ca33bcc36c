/* What must be known about the whole program before any of it is lowered: which variables are sizes, and
 * how function values are laid out. */
#ifndef FABER_LOWER_SURVEY_H
#define FABER_LOWER_SURVEY_H

#include "lower/state.h"

/* False after reporting a type with too many leaves. */
bool survey_program(Lowering *lowering);

#endif
