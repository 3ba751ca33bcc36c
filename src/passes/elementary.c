/* Each function reduces its argument to a short interval, evaluates a polynomial there, and scales the result
 * back: see Muller, "Elementary Functions". The polynomials are minimax fits (Remez), weighted by their
 * effect on the relative error of the result. They hold for every argument, infinities, NaN and subnormals
 * included, with or without fused multiply-adds; docs/kernels.md has their errors. */
#include "passes/elementary.h"

#include <math.h>

#include "ir/kernel.h"
#include "ir/rewrite.h"
#include "ir/runs.h"

/* Coefficients from the highest power down, up to the first 0. */
typedef double Polynomial[19];

/* What differs between `f32` and `f64`. */
typedef struct Format {
    IrElement bits;
    int fraction_bits, bias;
    double ln2_high, ln2_low;   /* the first has few enough bits that its product with an exponent is exact */
    double exp_least, exp_most; /* beyond these, exp is 0 or infinite */
    double saturation;          /* exp(-saturation) is lost beside 1 */
    double erf_most;            /* erf is 1 from here on */
    Polynomial exp, expm1;      /* (exp(r) - 1 - r) / r², for |r| ≤ ln(2) / 2 */
    Polynomial ln;              /* see `ln_remainder` */
    Polynomial erf_near, erf_far; /* erf(x) / x - 1 in x², below 1; ln(erfc(x)) in x - 1, above */
    /* π / 2 in pieces, each but the last with an exact product with any number of quarter turns up to
     * `sin_most` (Cody and Waite). */
    double sin_most, half_pi[6];
    Polynomial sin, cos; /* (sin(r) - r) / r³ and (cos(r) - 1) / r² in r², for |r| ≤ π / 4 */
} Format;

#define EXP_F64 \
    { \
        2.088947956887999e-09, 2.5109189119539064e-08, 2.7557352966238015e-07, 2.755724376812945e-06, \
            2.4801587237448703e-05, 0.00019841269886577213, 0.0013888888888923833, 0.008333333333321442, \
            0.04166666666666661, 0.16666666666666677, 0.5 \
    }

static const Format single = {
    .bits = IR_U32,
    .fraction_bits = 23,
    .bias = 127,
    .ln2_high = 0x1.62e4p-1,
    .ln2_low = 0x1.7f7d1cp-20,
    .exp_least = -104,
    .exp_most = 89,
    .saturation = 20,
    .erf_most = 4,
    .exp = {0.0013823212, 0.008368824, 0.04166824, 0.1666652, 0.49999994},
    .expm1 = {0.00019744285, 0.0013933708, 0.008333566, 0.041666478, 0.16666666, 0.5},
    .ln = {-0.0762171, 0.12907891, -0.13244818, 0.14181305, -0.1660876, 0.20001997, -0.250016, 0.33333325,
           -0.49999988},
    .erf_near = {7.846108e-05, -0.0008007878, 0.005188074, -0.026853692, 0.11283583, -0.37612626, 0.12837917},
    .erf_far = {0.00017663451, -0.0017886574, 0.00983384, -0.04146169, -0.84313035, -2.6389654, -1.8496056},
    .sin_most = 0x1p13,
    .half_pi = {0x1.92p+0, 0x1.fb4p-12, 0x1.444p-24, 0x1.68cp-39, 0x1.1a6264p-54},
    .sin = {-0.0001951398, 0.008332151, -0.16666654},
    .cos = {2.4381876e-05, -0.0013886663, 0.04166662, -0.5},
};

static const Format twofold = {
    .bits = IR_U64,
    .fraction_bits = 52,
    .bias = 1023,
    .ln2_high = 0x1.62e42ffp-1,
    .ln2_low = -0x1.718432a1b0e26p-35,
    .exp_least = -746,
    .exp_most = 710,
    .saturation = 40,
    .erf_most = 6,
    .exp = EXP_F64,
    .expm1 = EXP_F64,
    .ln = {0.14795577934167808, 0.15314090325927834, 0.18183562642082415, 0.2222219860886863,
           0.2857142874199531, 0.39999999999416747, 0.6666666666666734},
    .erf_near = {6.692536166538443e-11, -1.1835142835520379e-09, 1.478772081370685e-08,
                 -1.637081087740771e-07, 1.6463103094196515e-06, -1.4925739473929966e-05,
                 0.00012055337816413416, -0.0008548327190592779, 0.005223977629110916, -0.026866170645620805,
                 0.11283791670958747, -0.37612638903183876, 0.1283791670955126},
    .erf_far = {-4.927049082711352e-12, 1.2069033584603233e-10, -1.3325968000667464e-09,
                8.598195181851455e-09, -3.370170530866366e-08, 5.8863123588720236e-08, 2.0312319293754847e-07,
                -2.1294810181608266e-06, 9.668734666522607e-06, -2.719688285582236e-05,
                2.6295123167089637e-05, 0.00023731693028191056, -0.00197790135733255, 0.010033825205953823,
                -0.041561098028235356, -0.8431072563592064, -2.638967514234782, -1.8496055099332482},
    .sin_most = 0x1p20,
    .half_pi = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104},
    .sin = {1.5896485069114976e-10, -2.5050753721434427e-08, 2.7557313671524758e-06, -0.00019841269829778138,
            0.008333333333322429, -0.16666666666666632},
    .cos = {-1.1358862655956984e-11, 2.0875707767482333e-09, -2.755731423477662e-07, 2.4801587289058173e-05,
            -0.0013888888888873405, 0.041666666666666595, -0.5},
};

typedef struct Maths {
    IrBuilder *builder;
    IrElement real;
    const Format *format;
} Maths;

/* The words of the formulas below, in which `maths` is at hand. Of two operands, at most one builds an op,
 * since C may evaluate them in either order. */
#define OP(code, a, b) ir_binary(maths->builder, IR_##code, a, b)
#define REAL(value) ir_constant_real(maths->builder->module, maths->real, value)
#define WORD(value) ir_constant_integer(maths->builder->module, maths->format->bits, (int64_t)(value))
#define BITS_OF(x) ir_bitcast(maths->builder, x, maths->format->bits)
#define FROM_BITS(bits) ir_bitcast(maths->builder, bits, maths->real)
#define MULTIPLY_ADD(a, b, c) OP(ADD, OP(MULTIPLY, a, b), c)
#define IF(condition, a, b) ir_select(maths->builder, condition, a, b)
#define ABS(x) ir_unary(maths->builder, IR_ABS, x)

static IrValue *horner(const Maths *maths, const double *coefficients, IrValue *x)
{
    IrValue *value = REAL(*coefficients);
    while (*++coefficients != 0)
        value = MULTIPLY_ADD(value, x, REAL(*coefficients));
    return value;
}

static IrValue *sign_of(const Maths *maths, IrValue *x)
{
    return OP(AND, BITS_OF(x), WORD((uint64_t)1 << (8 * ir_element_size(maths->real) - 1)));
}

/* `x`, negated where `sign` has its top bit set. */
static IrValue *flipped(const Maths *maths, IrValue *x, IrValue *sign)
{
    return FROM_BITS(OP(XOR, BITS_OF(x), sign));
}

/* The whole number nearest to x × scale. Adding 1.5 × 2^fraction_bits rounds it, and leaves it, plus
 * `offset`, in the low bits of the sum, which go to `*bits`. */
static IrValue *nearest(const Maths *maths, IrValue *x, double scale, int offset, IrValue **bits)
{
    IrValue *rounder = REAL(ldexp(1.5, maths->format->fraction_bits) + offset);
    IrValue *rounded = MULTIPLY_ADD(x, REAL(scale), rounder);
    *bits = BITS_OF(rounded);
    return OP(SUBTRACT, rounded, rounder);
}

/* x = n ln 2 + r. Gives r, and n + `offset` in the low bits of `*n_bits`. */
static IrValue *reduce_exponent(const Maths *maths, IrValue *x, int offset, IrValue **n_bits)
{
    IrValue *n = nearest(maths, x, M_LOG2E, offset, n_bits);
    IrValue *r = MULTIPLY_ADD(n, REAL(-maths->format->ln2_high), x);
    return MULTIPLY_ADD(n, REAL(-maths->format->ln2_low), r);
}

static IrValue *from_exponent(const Maths *maths, IrValue *biased)
{
    return FROM_BITS(OP(SHIFT_LEFT, biased, WORD(maths->format->fraction_bits)));
}

/* 2^n exp(r), for n plus twice the bias in the low bits of `n`. */
static IrValue *scaled_exp(const Maths *maths, IrValue *r, IrValue *n)
{
    IrValue *value = MULTIPLY_ADD(MULTIPLY_ADD(horner(maths, maths->format->exp, r), r, REAL(1)), r, REAL(1));
    /* 2^n comes in two factors, since it may be out of range where the result is not. */
    IrValue *half = OP(SHIFT_RIGHT, n, WORD(1));
    value = OP(MULTIPLY, value, from_exponent(maths, half));
    return OP(MULTIPLY, value, from_exponent(maths, OP(SUBTRACT, n, half)));
}

static IrValue *build_exp(const Maths *maths, IrValue *x)
{
    const Format *format = maths->format;
    /* Masked scores are far below 0, and some processors are very slow to underflow, so that is skipped. */
    IrValue *vanishes = OP(LESS, x, REAL(format->exp_least));
    IrValue *n = NULL;
    IrValue *r = reduce_exponent(maths, IF(vanishes, REAL(0), OP(MINIMUM, x, REAL(format->exp_most))),
                                 2 * format->bias, &n);
    return IF(vanishes, REAL(0), scaled_exp(maths, r, n));
}

static IrValue *build_exp2(const Maths *maths, IrValue *x)
{
    const Format *format = maths->format;
    IrValue *vanishes = OP(LESS, x, REAL(format->exp_least * M_LOG2E));
    IrValue *held = IF(vanishes, REAL(0), OP(MINIMUM, x, REAL(format->exp_most * M_LOG2E)));
    IrValue *n = NULL;
    IrValue *fraction = OP(SUBTRACT, held, nearest(maths, held, 1, 2 * format->bias, &n));
    return IF(vanishes, REAL(0), scaled_exp(maths, OP(MULTIPLY, fraction, REAL(M_LN2)), n));
}

/* exp(x) = 2^n (1 + p). Gives p, and 2^(n + shift) in `*scale`. */
static IrValue *split_exp(const Maths *maths, IrValue *x, int shift, IrValue **scale)
{
    IrValue *n = NULL;
    IrValue *r = reduce_exponent(maths, x, maths->format->bias + shift, &n);
    *scale = from_exponent(maths, n);
    IrValue *square = OP(MULTIPLY, r, r);
    return MULTIPLY_ADD(horner(maths, maths->format->expm1, r), square, r);
}

static IrValue *build_expm1(const Maths *maths, IrValue *x)
{
    const Format *format = maths->format;
    IrValue *half = NULL; /* 2^n itself may overflow */
    IrValue *p = split_exp(
        maths, OP(MAXIMUM, OP(MINIMUM, x, REAL(format->exp_most)), REAL(-format->saturation)), -1, &half);
    IrValue *rest = OP(SUBTRACT, half, REAL(0.5));
    IrValue *value = OP(MULTIPLY, MULTIPLY_ADD(half, p, rest), REAL(2));
    return IF(OP(LESS, ABS(x), REAL(ldexp(1, -format->fraction_bits - 2))), x, value);
}

static IrValue *build_tanh(const Maths *maths, IrValue *x)
{
    IrValue *scale = NULL;
    IrValue *p = split_exp(maths, OP(MINIMUM, OP(MULTIPLY, ABS(x), REAL(2)), REAL(maths->format->saturation)),
                           0, &scale);
    IrValue *rest = OP(SUBTRACT, scale, REAL(1));
    IrValue *grown = MULTIPLY_ADD(scale, p, rest);
    IrValue *value = OP(DIVIDE, grown, OP(ADD, grown, REAL(2)));
    return flipped(maths, value, sign_of(maths, x));
}

static IrValue *build_erf(const Maths *maths, IrValue *x)
{
    const Format *format = maths->format;
    IrValue *size = OP(MINIMUM, ABS(x), REAL(format->erf_most));
    IrValue *near = MULTIPLY_ADD(horner(maths, format->erf_near, OP(MULTIPLY, size, size)), size, size);
    IrValue *scale = NULL;
    IrValue *p = split_exp(maths, horner(maths, format->erf_far, OP(SUBTRACT, size, REAL(1))), 0, &scale);
    IrValue *far = OP(SUBTRACT, REAL(1), MULTIPLY_ADD(scale, p, scale));
    IrValue *value = IF(OP(LESS, size, REAL(1)), near, far);
    return flipped(maths, value, sign_of(maths, x));
}

/* x = 2^e (1 + f), with 1 + f from √½ to √2, for a positive normal x. Gives e + `extra_exponent`, which may
 * be NULL. */
static IrValue *split_normal(const Maths *maths, IrValue *x, IrValue *extra_exponent, IrValue **f)
{
    const Format *format = maths->format;
    uint64_t unit = (uint64_t)1 << format->fraction_bits;
    uint64_t root_half = (uint64_t)(format->bias - 1) * unit + (uint64_t)((M_SQRT2 - 1) * (double)unit);
    IrValue *shifted = OP(ADD, BITS_OF(x), WORD((uint64_t)format->bias * unit - root_half));
    /* Not every processor converts vectors of 64-bit integers, so e is planted in the low bits of a float. */
    IrValue *planted = OP(OR, OP(SHIFT_RIGHT, shifted, WORD(format->fraction_bits)),
                          WORD((uint64_t)(format->bias + format->fraction_bits) * unit));
    IrValue *exponent = OP(SUBTRACT, FROM_BITS(planted), REAL((double)unit + format->bias));
    exponent = extra_exponent ? OP(ADD, exponent, extra_exponent) : exponent;
    *f = OP(SUBTRACT, FROM_BITS(OP(ADD, OP(AND, shifted, WORD(unit - 1)), WORD(root_half))), REAL(1));
    return exponent;
}

/* The same for any positive x. */
static IrValue *split_positive(const Maths *maths, IrValue *x, IrValue **f)
{
    int lift = maths->format->fraction_bits;
    IrValue *is_subnormal = OP(LESS, x, REAL(ldexp(1, 1 - maths->format->bias)));
    IrValue *normal = OP(MULTIPLY, x, IF(is_subnormal, REAL(ldexp(1, lift)), REAL(1)));
    return split_normal(maths, normal, IF(is_subnormal, REAL(-lift), REAL(0)), f);
}

/* ln(1 + f) - f + small. `f32` has a polynomial for (ln(1 + f) - f) / f². For `f64` that would be too
 * long: with s = f / (2 + f), ln(1 + f) = 2 atanh(s) = 2s + s³ p(s²), and 2s = f - sf. */
static IrValue *ln_remainder(const Maths *maths, IrValue *f, IrValue *small)
{
    const Format *format = maths->format;
    if (maths->real == IR_F32) {
        IrValue *square = OP(MULTIPLY, f, f);
        return MULTIPLY_ADD(horner(maths, format->ln, f), square, small);
    }
    IrValue *s = OP(DIVIDE, f, OP(ADD, f, REAL(2)));
    IrValue *square = OP(MULTIPLY, s, s);
    return MULTIPLY_ADD(s, OP(SUBTRACT, OP(MULTIPLY, horner(maths, format->ln, square), square), f), small);
}

/* ln(2^exponent (1 + f)) + correction, which is tiny or NULL. */
static IrValue *ln_of_parts(const Maths *maths, IrValue *exponent, IrValue *f, IrValue *correction)
{
    IrValue *small = OP(MULTIPLY, exponent, REAL(maths->format->ln2_low));
    IrValue *rest = OP(ADD, f, ln_remainder(maths, f, correction ? OP(ADD, small, correction) : small));
    return MULTIPLY_ADD(exponent, REAL(maths->format->ln2_high), rest);
}

/* `value` if x is positive and finite, and otherwise the logarithm of x. */
static IrValue *ln_at_edges(const Maths *maths, IrValue *x, IrValue *value)
{
    value = IF(OP(LESS, x, REAL(INFINITY)), value, x);
    value = IF(OP(LESS, x, REAL(0)), REAL(NAN), value);
    return IF(OP(EQUAL, x, REAL(0)), REAL(-INFINITY), value);
}

static IrValue *build_ln(const Maths *maths, IrValue *x)
{
    IrValue *f = NULL;
    IrValue *exponent = split_positive(maths, x, &f);
    return ln_at_edges(maths, x, ln_of_parts(maths, exponent, f, NULL));
}

static IrValue *build_log2(const Maths *maths, IrValue *x)
{
    IrValue *f = NULL;
    IrValue *exponent = split_positive(maths, x, &f);
    IrValue *small = OP(MULTIPLY, ln_remainder(maths, f, REAL(0)), REAL(M_LOG2E));
    /* f times log2(e) is f itself, which is exact, and a smaller rest. */
    IrValue *fraction = OP(ADD, f, MULTIPLY_ADD(f, REAL(0.44269504088896340736), small));
    return ln_at_edges(maths, x, OP(ADD, exponent, fraction));
}

/* ln(1 + x) + extra_exponent × ln(2), for x that is not 0. */
static IrValue *ln_of_one_plus(const Maths *maths, IrValue *x, IrValue *extra_exponent)
{
    IrValue *sum = OP(ADD, x, REAL(1));
    IrValue *lost = OP(SUBTRACT, x, OP(SUBTRACT, sum, REAL(1)));
    IrValue *correction = OP(DIVIDE, lost, sum);
    IrValue *f = NULL;
    IrValue *exponent = split_normal(maths, sum, extra_exponent, &f);
    return ln_at_edges(maths, sum, ln_of_parts(maths, exponent, f, correction));
}

static IrValue *build_log1p(const Maths *maths, IrValue *x)
{
    IrValue *value = ln_of_one_plus(maths, x, NULL);
    return IF(OP(EQUAL, x, REAL(0)), x, value);
}

/* ln(1 + excess), where 1 + excess is size + √(size² ± 1). Long before the square overflows, that is ln(2
 * size). */
static IrValue *area(const Maths *maths, IrValue *size, IrValue *excess)
{
    IrValue *is_large = OP(LESS, REAL(ldexp(1, maths->format->fraction_bits + 2)), size);
    IrValue *doubling = IF(is_large, REAL(1), REAL(0));
    return ln_of_one_plus(maths, IF(is_large, size, excess), doubling);
}

static IrValue *build_asinh(const Maths *maths, IrValue *x)
{
    IrValue *size = ABS(x);
    IrValue *square = OP(MULTIPLY, size, size);
    IrValue *root = ir_unary(maths->builder, IR_SQRT, OP(ADD, square, REAL(1)));
    IrValue *value = area(maths, size, OP(ADD, size, OP(DIVIDE, square, OP(ADD, root, REAL(1)))));
    return flipped(maths, value, sign_of(maths, x));
}

static IrValue *build_acosh(const Maths *maths, IrValue *x)
{
    IrValue *above = OP(SUBTRACT, x, REAL(1));
    IrValue *twice = OP(ADD, above, above);
    IrValue *root = ir_unary(maths->builder, IR_SQRT, MULTIPLY_ADD(above, above, twice));
    IrValue *value = area(maths, x, OP(ADD, above, root));
    return IF(OP(LESS, x, REAL(1)), REAL(NAN), value);
}

static IrValue *build_atanh(const Maths *maths, IrValue *x)
{
    IrValue *size = ABS(x);
    IrValue *twice = OP(ADD, size, size);
    IrValue *excess = OP(DIVIDE, twice, OP(SUBTRACT, REAL(1), size));
    IrValue *value = OP(MULTIPLY, ln_of_one_plus(maths, excess, NULL), REAL(0.5));
    return flipped(maths, value, sign_of(maths, x));
}

/* sin(size + extra_quarters × π / 2), by the quarter turns in `size`. */
static IrValue *sin_by_quarters(const Maths *maths, IrValue *size, int extra_quarters)
{
    const Format *format = maths->format;
    IrValue *quadrant = NULL;
    IrValue *quarters = nearest(maths, size, M_2_PI, 0, &quadrant);
    quadrant = OP(ADD, quadrant, WORD(extra_quarters));
    IrValue *r = size;
    for (const double *piece = format->half_pi; *piece != 0; piece++)
        r = MULTIPLY_ADD(quarters, REAL(-*piece), r);
    IrValue *square = OP(MULTIPLY, r, r);
    IrValue *cube = OP(MULTIPLY, square, r);
    IrValue *sine = BITS_OF(MULTIPLY_ADD(horner(maths, format->sin, square), cube, r));
    IrValue *cosine = BITS_OF(MULTIPLY_ADD(horner(maths, format->cos, square), square, REAL(1)));
    /* A mask, since a branch on the quadrant could not be predicted. */
    IrValue *is_odd = ir_unary(maths->builder, IR_NEGATE, OP(AND, quadrant, WORD(1)));
    IrValue *chosen = OP(XOR, sine, OP(AND, OP(XOR, sine, cosine), is_odd));
    IrValue *sign = OP(SHIFT_LEFT, OP(AND, quadrant, WORD(2)), WORD(8 * ir_element_size(maths->real) - 2));
    return FROM_BITS(OP(XOR, chosen, sign));
}

/* The same for `f32`, computed in `f64`: more exact, and good for larger sizes. 1 / 2π comes in pieces of 28
 * bits, so that each product is exact and can lose its whole turns before the next is added. */
static IrValue *sin_by_turns(const Maths *narrow, IrValue *size, int extra_quarters)
{
    static const Polynomial sine = {39.710892995548484, -76.57498895195594, 81.60223111167461,
                                    -41.341677476657246, 6.2831852737870495};
    const Maths *maths = &(Maths){narrow->builder, IR_F64, &twofold};
    IrValue *wide = ir_convert(maths->builder, size, IR_F64);
    IrValue *unused = NULL;
    IrValue *turns = OP(MULTIPLY, wide, REAL(0x1.45f306ep-3));
    turns = OP(SUBTRACT, turns, nearest(maths, turns, 1, 0, &unused));
    turns = MULTIPLY_ADD(wide, REAL(-0x1.b1bbeaep-34), turns);
    turns = MULTIPLY_ADD(wide, REAL(0x1.3f84ebp-63), turns);
    IrValue *away = ABS(turns);
    IrValue *folded = OP(SUBTRACT, REAL(extra_quarters ? 0.25 : 0.5), away);
    if (!extra_quarters)
        folded = IF(OP(LESS, away, REAL(0.25)), away, folded);
    IrValue *value = OP(MULTIPLY, horner(maths, sine, OP(MULTIPLY, folded, folded)), folded);
    if (extra_quarters)
        value = IF(OP(LESS, wide, REAL(0x1p-13)), REAL(1), value);
    else
        value = flipped(maths, value, sign_of(maths, turns));
    return ir_convert(maths->builder, value, IR_F32);
}

static IrValue *build_sin_or_cos(const Maths *maths, IrOpcode code, IrValue *x)
{
    IrBuilder *builder = maths->builder;
    bool widens = maths->real == IR_F32 && builder->module->target.has_f64;
    IrValue *size = ABS(x);
    IrValue *value = (widens ? sin_by_turns : sin_by_quarters)(maths, size, code == IR_COS);
    if (code == IR_SIN)
        value = flipped(maths, value, sign_of(maths, x));
    IrValue *is_huge = OP(LESS, REAL(widens ? 0x1p24 : maths->format->sin_most), size);
    IrRegion *huge = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(ir_unary(builder, code, x)));
    IrRegion *usual = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(value));
    return ir_if(builder, is_huge, huge, usual).items[0];
}

static IrValue *build_sin(const Maths *maths, IrValue *x)
{
    return build_sin_or_cos(maths, IR_SIN, x);
}

static IrValue *build_cos(const Maths *maths, IrValue *x)
{
    return build_sin_or_cos(maths, IR_COS, x);
}

static const struct {
    IrOpcode code;
    IrValue *(*build)(const Maths *maths, IrValue *x);
} formulas[] = {{IR_EXP, build_exp},     {IR_EXPM1, build_expm1}, {IR_LN, build_ln},
                {IR_LOG1P, build_log1p}, {IR_TANH, build_tanh},   {IR_ERF, build_erf},
                {IR_SIN, build_sin},     {IR_COS, build_cos},     {IR_EXP2, build_exp2},
                {IR_LOG2, build_log2},   {IR_ASINH, build_asinh}, {IR_ACOSH, build_acosh},
                {IR_ATANH, build_atanh}};

typedef struct Expander {
    IrFunction *functions[COUNT_OF(formulas)][2];
    bool is_in_vector_loop;
} Expander;

static IrValue *build(IrBuilder *builder, size_t formula, IrValue *x)
{
    IrElement real = x->type->element;
    return formulas[formula].build(&(Maths){builder, real, real == IR_F32 ? &single : &twofold}, x);
}

static IrFunction *function_for(IrModule *module, Expander *expander, size_t formula, const IrType *type)
{
    IrFunction **function = &expander->functions[formula][type->element == IR_F64];
    if (!*function) {
        const char *name = arena_format(module->arena, "%s_%s", ir_op_info(formulas[formula].code)->name,
                                        ir_element_name(type->element));
        *function =
            ir_function_create(module, name, (Span){0}, (IrTypes){&type, 1, 0}, (IrTypes){&type, 1, 0});
        (*function)->is_elementary = true;
        IrBuilder builder = ir_function_begin(module, *function);
        ir_function_end(&builder,
                        IR_VALUES(build(&builder, formula, (*function)->body->parameters.items[0])));
    }
    return *function;
}

static bool expand_op(IrRewriter *rewriter, const IrOp *op)
{
    Expander *expander = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    if (op->code == IR_FOR && op->attributes.integer == IR_LOOP_VECTOR && !expander->is_in_vector_loop) {
        expander->is_in_vector_loop = op->regions[0]->runs_often;
        ir_copy_op(rewriter, op);
        expander->is_in_vector_loop = false;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(formulas); i++) {
        if (formulas[i].code != op->code)
            continue;
        IrValue *x = ir_mapped(rewriter, op->operands.items[0]);
        ir_bind(rewriter, op->results,
                expander->is_in_vector_loop
                    ? IR_VALUES(build(builder, i, x))
                    : ir_call(builder, function_for(builder->module, expander, i, x->type), IR_VALUES(x)));
        return true;
    }
    return false;
}

static bool has_formula(const IrRegion *region)
{
    bool found = false;
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < COUNT_OF(formulas); i++)
            found |= formulas[i].code == op->code;
        for (int i = 0; !found && i < 2 && op->regions[i]; i++)
            found = has_formula(op->regions[i]);
    }
    return found;
}

void elementary_module(IrModule *module)
{
    Expander expander = {0};
    ir_mark_runs(module);
    for (size_t i = 0, count = module->functions.count; i < count; i++)
        if (has_formula(module->functions.items[i]->body))
            ir_rewrite_function(module, module->functions.items[i], expand_op, &expander);
}
