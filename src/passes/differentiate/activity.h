/* activity.h: which values lie on a path from a selected parameter to a seeded result. */
#pragma once

#include "passes/differentiate/survey.h"

/* Flags, by value id, the values that need an adjoint. `varied` flags parameters and `seeded` results.
 * A path that no derivative can follow is reported. */
const bool *activity_analyse(Differentiator *pass, const IrFunction *function, const bool *varied,
                             const bool *seeded);

/* Only reports those paths. The function may have a rule. */
void activity_find_leaks(Differentiator *pass, const IrFunction *function, const bool *varied,
                         const bool *seeded);

/* Flags the parameters on which some result in `seeded` depends. */
bool *activity_useful_parameters(Differentiator *pass, const IrFunction *function, const bool *seeded);
