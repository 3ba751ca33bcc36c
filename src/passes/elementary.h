/* Our own exponentials, logarithms, tanh, erf, sin, cos and inverse hyperbolic functions, as IR. So they are
 * written once, and then serve scalars, vectors of every width and exported C, and the vectors of a loop
 * interleave through them.
 *
 *     %y = exp %x      →      %n = round(%x / ln 2);  %r = %x - %n * ln 2;  %y = polynomial(%r) * 2^%n
 *
 * Needs:   a scheduled module.
 * Ensures: each of those ops is arithmetic inside a vector loop, and elsewhere a call of a function that
 *          `is_elementary`. A `sin` or `cos` that is left takes an argument too large for ours, to libm. */
#ifndef FABER_PASSES_ELEMENTARY_H
#define FABER_PASSES_ELEMENTARY_H

#include "ir/ir.h"

void elementary_module(IrModule *module);

#endif
