/* custom_rule.h: the backward version of a function with a `@ gradient` rule.
 *
 * It calls the rule, and runs the body again for whatever the rule does not cover (`coverage.h`). So the
 * forward version is the function itself, and a derivative of this derivative meets the rule again. */
#pragma once

#include "passes/differentiate/derivative.h"

/* Builds the body of `derivative->backward`, whose residuals are the function's parameters and results. */
void custom_rule_build(Differentiator *pass, const Derivative *derivative);
