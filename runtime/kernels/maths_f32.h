/* The single-precision half of kernels/maths.h. */
#ifndef FABER_KERNELS_MATHS_F32_H
#define FABER_KERNELS_MATHS_F32_H

#include "kernels/maths_bits.h"

/* Adding this rounds a number to an integer, which can then be read from the sum's low bits. */
#define FABER_ROUNDER_F32 0x1.8p23F
/* The first has few enough bits that its product with an exponent is exact. */
#define FABER_LN2_HIGH_F32 0x1.62e4p-1F
#define FABER_LN2_LOW_F32 0x1.7f7d1cp-20F

/* x = n ln 2 + r, with |r| <= ln(2) / 2. Returns r, and gives n in the low bits of `*n_bits`. */
FABER_MATHS float faber_exp_reduce_f32(float x, uint32_t *n_bits)
{
    float rounded = x * 1.44269504F + FABER_ROUNDER_F32;
    float n = rounded - FABER_ROUNDER_F32;
    *n_bits = faber_maths_bits32(rounded);
    return x - n * FABER_LN2_HIGH_F32 - n * FABER_LN2_LOW_F32;
}

FABER_MATHS float faber_power_of_two_f32(uint32_t n_bits)
{
    return faber_maths_float((n_bits + 127) << 23);
}

FABER_MATHS float faber_exp_f32(float x)
{
    /* Masked scores are -inf, and some processors are very slow to underflow, so that is skipped. */
    uint32_t keep = x < -104.0F ? 0 : UINT32_MAX;
    x = faber_maths_float(faber_maths_bits32(x > 89.0F ? 89.0F : x) & keep);
    uint32_t n;
    float r = faber_exp_reduce_f32(x, &n);
    float p = 0.0013823212F;
    p = p * r + 0.008368824F;
    p = p * r + 0.04166824F;
    p = p * r + 0.1666652F;
    p = p * r + 0.49999994F;
    p = p * (r * r) + r + 1.0F;
    /* 2^n comes in two factors, since it may be out of range where the result is not. */
    float result = p * faber_power_of_two_f32(n >> 1) * faber_power_of_two_f32(n - (n >> 1));
    return faber_maths_float(faber_maths_bits32(result) & keep);
}

/* exp(r) - 1, for a reduced r. */
FABER_MATHS float faber_expm1_reduced_f32(float r)
{
    float p = 0.00019744285F;
    p = p * r + 0.0013933708F;
    p = p * r + 0.008333566F;
    p = p * r + 0.041666478F;
    p = p * r + 0.16666666F;
    p = p * r + 0.5F;
    return p * (r * r) + r;
}

FABER_MATHS float faber_expm1_f32(float x)
{
    float clamped = x > 89.0F ? 89.0F : x;
    uint32_t n;
    float p = faber_expm1_reduced_f32(faber_exp_reduce_f32(clamped < -20.0F ? -20.0F : clamped, &n));
    float half = faber_power_of_two_f32(n - 1); /* 2^n itself may overflow */
    float result = 2.0F * (half * p + (half - 0.5F));
    return __builtin_fabsf(x) < 0x1p-25F ? x : result;
}

FABER_MATHS float faber_tanh_f32(float x)
{
    float twice = 2.0F * __builtin_fabsf(x);
    uint32_t n;
    float p = faber_expm1_reduced_f32(faber_exp_reduce_f32(twice > 20.0F ? 20.0F : twice, &n));
    float scale = faber_power_of_two_f32(n);
    float grown = scale * p + (scale - 1.0F);
    return __builtin_copysignf(grown / (grown + 2.0F), x);
}

/* ln(x) + extra_exponent * ln(2) + correction, for a positive normal x and a tiny correction. */
FABER_MATHS float faber_ln_normal_f32(float x, float extra_exponent, float correction)
{
    const uint32_t root_half = 0x3f3504f3;
    uint32_t offset = faber_maths_bits32(x) - root_half;
    float exponent = (float)((int32_t)offset >> 23) + extra_exponent;
    float f = faber_maths_float((offset & 0x7fffff) + root_half) - 1.0F;
    float p = -0.0762171F;
    p = p * f + 0.12907891F;
    p = p * f - 0.13244818F;
    p = p * f + 0.14181305F;
    p = p * f - 0.1660876F;
    p = p * f + 0.20001997F;
    p = p * f - 0.250016F;
    p = p * f + 0.33333325F;
    p = p * f - 0.49999988F;
    return exponent * FABER_LN2_HIGH_F32 + (f + (p * (f * f) + (exponent * FABER_LN2_LOW_F32 + correction)));
}

/* `result` if x is positive and finite, and otherwise the logarithm of x. */
FABER_MATHS float faber_ln_edges_f32(float x, float result)
{
    result = x < __builtin_inff() ? result : x;
    result = x < 0.0F ? __builtin_nanf("") : result;
    return x == 0.0F ? -__builtin_inff() : result;
}

FABER_MATHS float faber_ln_f32(float x)
{
    float scale = x < 0x1p-126F ? 0x1p23F : 1.0F;
    return faber_ln_edges_f32(x, faber_ln_normal_f32(x * scale, x < 0x1p-126F ? -23.0F : 0.0F, -0.0F));
}

FABER_MATHS float faber_log1p_f32(float x)
{
    float sum = 1.0F + x;
    float lost = x - (sum - 1.0F);
    float result = faber_ln_edges_f32(sum, faber_ln_normal_f32(sum, -0.0F, lost / sum));
    return x == 0.0F ? x : result;
}

FABER_MATHS float faber_erf_f32(float x)
{
    float size = __builtin_fabsf(x);
    size = size > 4.0F ? 4.0F : size;
    float square = size * size;
    float p = 7.846108e-05F;
    p = p * square - 0.0008007878F;
    p = p * square + 0.005188074F;
    p = p * square - 0.026853692F;
    p = p * square + 0.11283583F;
    p = p * square - 0.37612626F;
    p = p * square + 0.12837917F;
    float near_zero = p * size + size;

    float beyond = size - 1.0F; /* q is ln(erfc(size)) */
    float q = 0.00017663451F;
    q = q * beyond - 0.0017886574F;
    q = q * beyond + 0.00983384F;
    q = q * beyond - 0.04146169F;
    q = q * beyond - 0.84313035F;
    q = q * beyond - 2.6389654F;
    q = q * beyond - 1.8496056F;
    uint32_t n;
    float rest = faber_expm1_reduced_f32(faber_exp_reduce_f32(q, &n));
    float scale = faber_power_of_two_f32(n);
    return __builtin_copysignf(size < 1.0F ? near_zero : 1.0F - (scale * rest + scale), x);
}

/* |x| / 2 pi without its whole turns. 1 / 2 pi comes in pieces of 28 bits, so that each product is
 * exact in a double and can lose its whole turns before the next is added. */
FABER_MATHS double faber_turns_f32(float x)
{
    double size = __builtin_fabsf(x);
    double turns = faber_maths_wrap(size * 0x1.45f306e000000p-3);
    turns = faber_maths_wrap(turns + size * -0x1.b1bbeae000000p-34);
    turns += size * 0x1.3f84eb0000000p-63;
    if (size > 0x1p24) {
        turns = faber_maths_wrap(turns) + size * -0x1.7056592000000p-93;
        turns = faber_maths_wrap(turns) + size * 0x1.c0db62a000000p-122;
        turns = faber_maths_wrap(turns) + size * -0x1.4cd8778df7c03p-151;
    }
    return turns;
}

/* sin(2 pi turns), for |turns| up to about 1/4. */
FABER_MATHS float faber_sin_of_turns_f32(double turns)
{
    double square = turns * turns;
    double p = 39.710892995548484;
    p = p * square - 76.57498895195594;
    p = p * square + 81.60223111167461;
    p = p * square - 41.341677476657246;
    p = p * square + 6.2831852737870495;
    return (float)(p * turns);
}

FABER_MATHS float faber_sin_f32(float x)
{
    double turns = faber_turns_f32(x);
    double folded = __builtin_fabs(turns) > 0.25 ? __builtin_copysign(0.5, turns) - turns : turns;
    uint32_t sign = faber_maths_bits32(x) & 0x80000000U;
    return faber_maths_float(faber_maths_bits32(faber_sin_of_turns_f32(folded)) ^ sign);
}

FABER_MATHS float faber_cos_f32(float x)
{
    float result = faber_sin_of_turns_f32(0.25 - __builtin_fabs(faber_turns_f32(x)));
    return __builtin_fabsf(x) < 0x1p-13F ? 1.0F : result;
}

#endif
