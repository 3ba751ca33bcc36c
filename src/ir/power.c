/* power.c: a power whose exponent is a small constant, whole or a half, as products and a square root.
 *
 *     power x, 3.5    becomes    s = multiply |x|, |x|;  multiply (multiply s, |x|), (sqrt x)
 *
 * Zeros, infinities and NaN give what C's `pow` gives, and no step leaves the range unless the result does.
 * This waits until derivatives are taken, since that of the products would be 0 × ∞ where the power's is 0.
 */
#include <math.h>

#include "ir/builder_private.h"

/* The rounding errors of the products add up, to about half an ulp for each unit of the exponent. */
enum { LARGEST_EXPONENT = 8 };

/* 2 to this power lifts every subnormal `f64` into the normal range, and is itself within that of `f32`. */
enum { HEADROOM_BITS = 56 };

/* By repeated squaring. */
static IrValue *whole_power(IrBuilder *builder, IrValue *x, int exponent)
{
    if (exponent <= 1)
        return exponent ? x : ir_number_like(builder, x, 1);
    IrValue *half = whole_power(builder, x, exponent / 2);
    IrValue *square = ir_multiply(builder, half, half);
    return exponent % 2 ? ir_multiply(builder, square, x) : square;
}

/* Unlike `sqrt`, this is +0 at -0 and +∞ at -∞. */
static IrValue *half_power(IrBuilder *builder, IrValue *x)
{
    IrValue *is_least = ir_binary(builder, IR_EQUAL, x, ir_number_like(builder, x, -INFINITY));
    return ir_select(builder, is_least, ir_number_like(builder, x, INFINITY),
                     ir_unary(builder, IR_ABS, ir_unary(builder, IR_SQRT, x)));
}

/* 1 / (xⁿ factor). Where that is subnormal the divisor would overflow, and the other way round. So it is
 * taken as sⁿ / ((s x)ⁿ factor), for a power of two `s` that brings `x` nearer to 1 and rounds nothing. */
static IrValue *reciprocal_power(IrBuilder *builder, IrValue *x, int n, IrValue *factor)
{
    int bits = (HEADROOM_BITS + n - 1) / n;
    IrValue *is_small =
        ir_binary(builder, IR_LESS, ir_unary(builder, IR_ABS, x), ir_number_like(builder, x, 1));
    IrValue *scale = ir_select(builder, is_small, ir_number_like(builder, x, ldexp(1, bits)),
                               ir_number_like(builder, x, ldexp(1, -bits)));
    IrValue *dividend = ir_select(builder, is_small, ir_number_like(builder, x, ldexp(1, bits * n)),
                                  ir_number_like(builder, x, ldexp(1, -bits * n)));
    IrValue *divisor = ir_multiply(builder, whole_power(builder, ir_multiply(builder, x, scale), n), factor);
    return ir_binary(builder, IR_DIVIDE, dividend, divisor);
}

IrValue *ir_expand_power(IrBuilder *builder, IrValue *base, IrValue *exponent)
{
    /* The C compiler gives a power of two constants its exact value. */
    if (!builder->module->is_differentiated || !ir_is_constant(exponent) || ir_is_constant(base))
        return NULL;
    double size = fabs(exponent->real);
    if (size > LARGEST_EXPONENT || 2 * size != floor(2 * size))
        return NULL;
    int whole = (int)size;
    bool has_half = size != whole;
    IrValue *one = ir_number_like(builder, exponent, 1);
    IrValue *x = has_half ? ir_unary(builder, IR_ABS, base) : base;
    IrValue *root = has_half ? half_power(builder, base) : one;
    if (exponent->real < 0 && size > 1)
        return reciprocal_power(builder, x, whole, root);
    IrValue *power = ir_multiply(builder, whole_power(builder, x, whole), root);
    return exponent->real < 0 ? ir_binary(builder, IR_DIVIDE, one, power) : power;
}
