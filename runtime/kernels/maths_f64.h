/* The double-precision half of kernels/maths.h. kernels/maths_f32.h explains the steps they share. */
#ifndef FABER_KERNELS_MATHS_F64_H
#define FABER_KERNELS_MATHS_F64_H

#include "kernels/maths_bits.h"

#define FABER_ROUNDER_F64 0x1.8p52
#define FABER_LN2_HIGH_F64 0x1.62e42ffp-1
#define FABER_LN2_LOW_F64 (-0x1.718432a1b0e26p-35)
#define FABER_HALF_PI_HIGH 0x1.921fb54442d18p+0
#define FABER_HALF_PI_MIDDLE 0x1.1a62633145c07p-54
#define FABER_HALF_PI_LOW (-0x1.f1976b7ed8fbcp-110)

/* x = n ln 2 + r. Returns exp(r) - 1, and gives n in the low bits of `*n_bits`. */
FABER_MATHS double faber_exp_reduce_f64(double x, uint64_t *n_bits)
{
    double rounded = x * 1.4426950408889634 + FABER_ROUNDER_F64;
    double n = rounded - FABER_ROUNDER_F64;
    *n_bits = faber_maths_bits64(rounded);
    double r = x - n * FABER_LN2_HIGH_F64 - n * FABER_LN2_LOW_F64;
    double p = 2.088947956887999e-09;
    p = p * r + 2.5109189119539064e-08;
    p = p * r + 2.7557352966238015e-07;
    p = p * r + 2.755724376812945e-06;
    p = p * r + 2.4801587237448703e-05;
    p = p * r + 0.00019841269886577213;
    p = p * r + 0.0013888888888923833;
    p = p * r + 0.008333333333321442;
    p = p * r + 0.04166666666666661;
    p = p * r + 0.16666666666666677;
    p = p * r + 0.5;
    return p * (r * r) + r;
}

FABER_MATHS double faber_power_of_two_f64(uint64_t n_bits)
{
    return faber_maths_double((n_bits + 1023) << 52);
}

FABER_MATHS double faber_exp_f64(double x)
{
    uint64_t keep = x < -746.0 ? 0 : UINT64_MAX;
    x = faber_maths_double(faber_maths_bits64(x > 710.0 ? 710.0 : x) & keep);
    uint64_t n;
    double p = faber_exp_reduce_f64(x, &n) + 1.0;
    double result = p * faber_power_of_two_f64(n >> 1) * faber_power_of_two_f64(n - (n >> 1));
    return faber_maths_double(faber_maths_bits64(result) & keep);
}

FABER_MATHS double faber_expm1_f64(double x)
{
    double clamped = x > 710.0 ? 710.0 : x;
    uint64_t n;
    double p = faber_exp_reduce_f64(clamped < -40.0 ? -40.0 : clamped, &n);
    double half = faber_power_of_two_f64(n - 1);
    double result = 2.0 * (half * p + (half - 0.5));
    return __builtin_fabs(x) < 0x1p-54 ? x : result;
}

FABER_MATHS double faber_tanh_f64(double x)
{
    double twice = 2.0 * __builtin_fabs(x);
    uint64_t n;
    double p = faber_exp_reduce_f64(twice > 40.0 ? 40.0 : twice, &n);
    double scale = faber_power_of_two_f64(n);
    double grown = scale * p + (scale - 1.0);
    return __builtin_copysign(grown / (grown + 2.0), x);
}

/* With s = f / (2 + f), ln(1 + f) = 2 atanh(s) = 2s + s^3 p, and 2s = f - sf. */
FABER_MATHS double faber_ln_normal_f64(double x, double extra_exponent, double correction)
{
    const uint64_t root_half = 0x3fe6a09e667f3bcd;
    uint64_t shifted = faber_maths_bits64(x) + (faber_maths_bits64(1.0) - root_half);
    /* AVX2 cannot convert a 64-bit integer, so the exponent is planted in the low bits of 2^52. */
    double exponent =
        faber_maths_double(shifted >> 52 | faber_maths_bits64(0x1p52)) - (0x1p52 + 1023) + extra_exponent;
    double f = faber_maths_double((shifted & 0xfffffffffffff) + root_half) - 1.0;
    double s = f / (2.0 + f);
    double square = s * s;
    double p = 0.14795577934167808;
    p = p * square + 0.15314090325927834;
    p = p * square + 0.18183562642082415;
    p = p * square + 0.2222219860886863;
    p = p * square + 0.2857142874199531;
    p = p * square + 0.39999999999416747;
    p = p * square + 0.6666666666666734;
    double small = s * (p * square - f) + (exponent * FABER_LN2_LOW_F64 + correction);
    return exponent * FABER_LN2_HIGH_F64 + (f + small);
}

FABER_MATHS double faber_ln_edges_f64(double x, double result)
{
    result = x < __builtin_inf() ? result : x;
    result = x < 0.0 ? __builtin_nan("") : result;
    return x == 0.0 ? -__builtin_inf() : result;
}

FABER_MATHS double faber_ln_f64(double x)
{
    double scale = x < 0x1p-1022 ? 0x1p52 : 1.0;
    return faber_ln_edges_f64(x, faber_ln_normal_f64(x * scale, x < 0x1p-1022 ? -52.0 : 0.0, -0.0));
}

FABER_MATHS double faber_log1p_f64(double x)
{
    double sum = 1.0 + x;
    double lost = x - (sum - 1.0);
    double result = faber_ln_edges_f64(sum, faber_ln_normal_f64(sum, -0.0, lost / sum));
    return x == 0.0 ? x : result;
}

FABER_MATHS double faber_erf_f64(double x)
{
    double size = __builtin_fabs(x);
    size = size > 6.0 ? 6.0 : size;
    double square = size * size;
    double p = 6.692536166538443e-11;
    p = p * square - 1.1835142835520379e-09;
    p = p * square + 1.478772081370685e-08;
    p = p * square - 1.637081087740771e-07;
    p = p * square + 1.6463103094196515e-06;
    p = p * square - 1.4925739473929966e-05;
    p = p * square + 0.00012055337816413416;
    p = p * square - 0.0008548327190592779;
    p = p * square + 0.005223977629110916;
    p = p * square - 0.026866170645620805;
    p = p * square + 0.11283791670958747;
    p = p * square - 0.37612638903183876;
    p = p * square + 0.1283791670955126;
    double near_zero = p * size + size;

    double beyond = size - 1.0;
    double q = -4.927049082711352e-12;
    q = q * beyond + 1.2069033584603233e-10;
    q = q * beyond - 1.3325968000667464e-09;
    q = q * beyond + 8.598195181851455e-09;
    q = q * beyond - 3.370170530866366e-08;
    q = q * beyond + 5.8863123588720236e-08;
    q = q * beyond + 2.0312319293754847e-07;
    q = q * beyond - 2.1294810181608266e-06;
    q = q * beyond + 9.668734666522607e-06;
    q = q * beyond - 2.719688285582236e-05;
    q = q * beyond + 2.6295123167089637e-05;
    q = q * beyond + 0.00023731693028191056;
    q = q * beyond - 0.00197790135733255;
    q = q * beyond + 0.010033825205953823;
    q = q * beyond - 0.041561098028235356;
    q = q * beyond - 0.8431072563592064;
    q = q * beyond - 2.638967514234782;
    q = q * beyond - 1.8496055099332482;
    uint64_t n;
    double rest = faber_exp_reduce_f64(q, &n);
    double scale = faber_power_of_two_f64(n);
    return __builtin_copysign(size < 1.0 ? near_zero : 1.0 - (scale * rest + scale), x);
}

/* Row i is 2^(32 i) / 2 pi without its whole turns, as a sum of four doubles. */
extern const double faber_turns_table[32 * 4];

/* Returns a + b, and adds its rounding error to `*error`. */
FABER_MATHS double faber_sum_exactly(double a, double b, double *error)
{
    double sum = a + b;
    double b_part = sum - a;
    *error += (a - (sum - b_part)) + (b - b_part);
    return sum;
}

/* As faber_quarters_f64, for a huge size. That is an integer times 2^(32 i), so only the fraction
 * of 2^(32 i) / 2 pi matters. Each product is split exactly into a rounded part and the rest. */
FABER_MATHS double faber_quarters_huge_f64(double size, double *quarters)
{
    uint64_t exponent = faber_maths_bits64(size) >> 52;
    uint64_t row = (exponent < 1075 ? 0 : exponent - 1075) >> 5 & 31;
    double whole = size * faber_power_of_two_f64(-(row << 5));
    double high[3];
    double low[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        high[i] = __builtin_fma(whole, faber_turns_table[4 * row + i],
                                0.0); /* a bare product might be fused later */
        low[i] = __builtin_fma(whole, faber_turns_table[4 * row + i], -high[i]);
    }
    double coarse_error = -0.0;
    double fine_error = whole * faber_turns_table[4 * row + 3] + low[2];
    double turns = faber_sum_exactly(faber_maths_wrap(high[0]), faber_maths_wrap(low[0]), &coarse_error);
    turns = faber_sum_exactly(turns, faber_maths_wrap(high[1]), &coarse_error);
    double fine = faber_sum_exactly(low[1], high[2], &fine_error);
    *quarters = __builtin_rint(4.0 * (turns + fine));
    turns = faber_sum_exactly(turns - 0.25 * *quarters, fine, &fine_error);
    turns = faber_sum_exactly(turns, coarse_error, &fine_error);
    return 4.0 * __builtin_fma(turns, FABER_HALF_PI_HIGH,
                               turns * FABER_HALF_PI_MIDDLE + fine_error * FABER_HALF_PI_HIGH);
}

/* size = quarters * pi / 2 + r, up to whole turns, with |r| <= pi / 4. Returns r. */
FABER_MATHS double faber_quarters_f64(double size, double *quarters)
{
    if (size > 0x1p30)
        return faber_quarters_huge_f64(size, quarters);
    *quarters = __builtin_rint(size * 0.6366197723675814);
    double r = __builtin_fma(*quarters, -FABER_HALF_PI_HIGH, size);
    r = __builtin_fma(*quarters, -FABER_HALF_PI_MIDDLE, r);
    return __builtin_fma(*quarters, -FABER_HALF_PI_LOW, r);
}

/* sin(|x| + extra_quarters * pi / 2), as bits. */
FABER_MATHS uint64_t faber_sin_shifted_f64(double x, uint64_t extra_quarters)
{
    double quarters;
    double r = faber_quarters_f64(__builtin_fabs(x), &quarters);
    uint64_t quadrant = faber_maths_bits64(quarters + FABER_ROUNDER_F64) + extra_quarters;
    double square = r * r;
    double p = 1.5896485069114976e-10;
    p = p * square - 2.5050753721434427e-08;
    p = p * square + 2.7557313671524758e-06;
    p = p * square - 0.00019841269829778138;
    p = p * square + 0.008333333333322429;
    p = p * square - 0.16666666666666632;
    double q = -1.1358862655956984e-11;
    q = q * square + 2.0875707767482333e-09;
    q = q * square - 2.755731423477662e-07;
    q = q * square + 2.4801587289058173e-05;
    q = q * square - 0.0013888888888873405;
    q = q * square + 0.041666666666666595;
    q = q * square - 0.5;
    uint64_t odd = -(quadrant & 1); /* a mask, since a branch on it could not be predicted */
    uint64_t sine = faber_maths_bits64(p * (square * r) + r);
    uint64_t cosine = faber_maths_bits64(q * square + 1.0);
    return ((cosine & odd) | (sine & ~odd)) ^ (quadrant & 2) << 62;
}

FABER_MATHS double faber_sin_f64(double x)
{
    return faber_maths_double(faber_sin_shifted_f64(x, 0) ^
                              (faber_maths_bits64(x) & faber_maths_bits64(-0.0)));
}

FABER_MATHS double faber_cos_f64(double x)
{
    return faber_maths_double(faber_sin_shifted_f64(x, 1));
}

#endif
