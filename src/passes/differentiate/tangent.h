/* tangent.h: forward mode. The tangent version of a function computes each value and, beside it, how that
 * changes along some directions. It keeps nothing, so it needs no tape.
 *
 *     function (%x: f64[3]) {                function (%x: f64[3], %dx: f64[3, 8]) {
 *       %y = sin %x                    →       %y = sin %x
 *       yield %y                               %dy = scale %dx, (reshape (cos %x), 3, 1)
 *     }                                        yield %y, %dy }
 *
 * With several directions a tangent has one more axis than its value. That is the last, so the directions
 * lie in the lanes of a vector, and the other axes keep their numbers. With one direction there is none.
 *
 *   (parameters…, a tangent for each varied one…, the count of directions if it is not a constant)
 *     → (results…, a tangent for each seeded one…) */
#pragma once

#include "passes/differentiate/survey.h"

typedef struct Tangents {
    Differentiator *pass;
    IrBuilder *builder;
    IrValue *directions; /* their count, or NULL where tangents have no such axis */
    IrRewriter rewriter;
    const bool *active; /* by the id of a source value, as is the next */
    IrValue **tangents; /* NULL is zero */
} Tangents;

/* tangent.c: functions, calls and control. */

/* Calls the tangent version of `function`. `varied` flags its parameters and `seeded` its results. */
IrValues tangent_call(Differentiator *pass, IrBuilder *builder, IrFunction *function, const bool *varied,
                      const bool *seeded, IrValues arguments, IrValues tangents, IrValue *directions);

/* tangent_values.c: the types and shapes of tangents. A `value` is the source's; a `primal` is not. */

const IrType *tangent_type(const Tangents *state, const IrType *type);
IrShape tangent_shape(const Tangents *state, IrShape shape);
/* A primal tensor, made ready to broadcast against a tangent. */
IrValue *tangent_align(const Tangents *state, IrValue *primal);
IrValue *tangent_zero(const Tangents *state, IrValue *primal);
bool tangent_is_active(const Tangents *state, const IrValue *value);
IrValue *tangent_of(const Tangents *state, const IrValue *value);
IrValue *tangent_or_zero(const Tangents *state, IrValue *value);

/* tangent_rules.c: an op with no regions and no callee, once it has been copied. NULL is zero. */

IrValue *tangent_of_op(Tangents *state, const IrOp *op);

/* tangent_transpose.c: the tangents of a call's seeded results, from its reverse derivative. */

IrValues tangent_by_transposing(const Tangents *state, IrFunction *function, const bool *varied,
                                const bool *seeded, IrValues primals, IrValues tangents);
