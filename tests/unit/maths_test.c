/* Our elementary functions against libm's long double ones. An argument sets the number of samples. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "kernels/maths.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* name, reference, largest error in ulps for f32 and f64, and the range where the function is busy */
#define EACH_FUNCTION(f) \
    f(exp, expl, 1.5, 1.5, 750) f(expm1, expm1l, 2, 2.5, 750) f(ln, logl, 1.5, 1.5, 4) \
        f(log1p, log1pl, 1.5, 1.5, 4) f(tanh, tanhl, 3, 3, 20) f(erf, erfl, 1.5, 1.5, 7) \
            f(sin, sinl, 2, 2, 1e10) f(cos, cosl, 2, 2, 1e10)

enum { BATCH = 1024 };

typedef struct {
    const char *name;
    void (*f32)(const float *restrict in, float *restrict out);
    void (*f64)(const double *restrict in, double *restrict out);
    long double (*reference)(long double);
    double f32_limit, f64_limit, range;
} Function;

/* Loops, so that an optimised build tests the vectorised code. */
#define DEFINE_LOOPS(name, ...) \
    static void name##_f32(const float *restrict in, float *restrict out) \
    { \
        for (int i = 0; i < BATCH; i++) \
            out[i] = faber_##name##_f32(in[i]); \
    } \
    static void name##_f64(const double *restrict in, double *restrict out) \
    { \
        for (int i = 0; i < BATCH; i++) \
            out[i] = faber_##name##_f64(in[i]); \
    }
#define LIST_FUNCTION(name, ...) {#name, name##_f32, name##_f64, __VA_ARGS__},

EACH_FUNCTION(DEFINE_LOOPS)

static const Function functions[] = {EACH_FUNCTION(LIST_FUNCTION)};
static long sample_count = 100000;
static uint64_t random_state;

static uint64_t random_bits(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return random_state ^ random_state >> 32;
}

/* Infinite if the two differ in kind or in sign. */
static double error_in_ulps(double found, long double wanted, bool single)
{
    double rounded = single ? (float)wanted : (double)wanted;
    if (isnan(rounded) || isnan(found))
        return isnan(rounded) && isnan(found) ? 0 : INFINITY;
    if (!signbit(found) != !signbit(rounded))
        return INFINITY;
    if (isinf(rounded) || wanted == 0)
        return found == rounded ? 0 : INFINITY;
    int least = single ? FLT_MIN_EXP - 1 : DBL_MIN_EXP - 1;
    int exponent = ilogbl(wanted) < least ? least : ilogbl(wanted);
    return (double)ldexpl(fabsl(found - wanted), (single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1 - exponent);
}

static double worst_error(const Function *function, const double *in, bool single)
{
    float narrow_in[BATCH];
    float narrow_out[BATCH];
    double out[BATCH];
    for (int i = 0; i < BATCH; i++)
        narrow_in[i] = (float)in[i];
    function->f32(narrow_in, narrow_out);
    function->f64(in, out);
    double worst = 0;
    for (int i = 0; i < BATCH; i++) {
        double x = single ? narrow_in[i] : in[i];
        double found = single ? narrow_out[i] : out[i];
        double error = error_in_ulps(found, function->reference(x), single);
        if (error > (single ? function->f32_limit : function->f64_limit))
            fail_msg("%s_f%d(%a) is %a, off by %g ulps", function->name, single ? 32 : 64, x, found, error);
        worst = fmax(worst, error);
    }
    return worst;
}

static void hard_arguments(void **state)
{
    (void)state;
    const double edges[] = {
        0, INFINITY, NAN, 1, 0.5, 2, 4, 6, 10, 20, 40, 104, 746, 0x1p24, 0x1p30, 0x1p84, 1e22, 1e30, 0x1p-149,
        FLT_MIN, FLT_MAX, 0x1p-1074, DBL_MIN, DBL_MAX,
        /* where exp overflows, turns subnormal and vanishes */
        88.72283, 88.72284, 87.33654, 103.97208, 709.782712893384, 708.3964185322641, 745.1332191019411,
        /* very near multiples of pi / 2 */
        M_PI_2, M_PI, 3 * M_PI_2, 252.898208618164, 505.796417236328, 0x1.f37c8ap+95, 0x1.f37c8ap+96,
        0x1.6ac5b262ca1ffp+849, 0x1.6ac5b262ca1ffp+850, 0x1.6c6cbc45dc8dep+5, 0x1.b951f1572eba5p+23};
    double in[BATCH] = {0};
    size_t count = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(edges); i++) {
        double x = i % 2 ? -edges[i / 2] : edges[i / 2];
        in[count++] = x;
        in[count++] = nextafter(x, 0);
        in[count++] = nextafter(x, 2 * x);
        in[count++] = nextafterf((float)x, 0);
        in[count++] = nextafterf((float)x, (float)(2 * x));
    }
    for (size_t i = 0; i < 2 * COUNT_OF(functions); i++)
        worst_error(&functions[i / 2], in, i % 2);
}

/* A third are any bits at all, a third are spread over the busy range, and a third lie within 2 of 0. */
static double random_argument(const Function *function, bool single)
{
    uint64_t bits = random_bits();
    double fraction = (double)(int64_t)bits * 0x1p-63;
    switch (random_bits() % 3) {
    case 0: return single ? faber_maths_float((uint32_t)bits) : faber_maths_double(bits);
    case 1: return ldexp(fraction * function->range, -(int)(random_bits() % 8));
    default: return 2 * fraction;
    }
}

static void random_arguments(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        double worst[2] = {0};
        for (long batch = 0; batch < 2 * sample_count / BATCH; batch++) {
            bool single = batch % 2;
            double in[BATCH];
            for (int j = 0; j < BATCH; j++)
                in[j] = random_argument(&functions[i], single);
            worst[single] = fmax(worst[single], worst_error(&functions[i], in, single));
        }
        printf("%-6s worst ulps: f32 %.2f, f64 %.2f\n", functions[i].name, worst[1], worst[0]);
    }
}

static void exact_values(void **state)
{
    (void)state;
    assert_true(faber_exp_f32(0) == 1 && faber_exp_f64(0) == 1);
    assert_true(faber_cos_f32(0) == 1 && faber_cos_f64(0) == 1);
    assert_true(faber_sin_f32((float)M_PI_2) == 1 && faber_sin_f64(M_PI_2) == 1);
    assert_true(faber_cos_f32((float)M_PI) == -1 && faber_cos_f64(M_PI) == -1);
    assert_true(faber_tanh_f32(10) == 1 && faber_tanh_f64(-INFINITY) == -1);
    assert_true(faber_erf_f32(INFINITY) == 1 && faber_erf_f64(-INFINITY) == -1);
    assert_true(faber_expm1_f32(-INFINITY) == -1 && faber_expm1_f64(-INFINITY) == -1);
    assert_true(faber_ln_f64(M_E) == 1 && faber_ln_f64(2) == M_LN2);
}

int main(int argument_count, char **arguments)
{
    if (argument_count > 1)
        sample_count = strtol(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_arguments),
        cmocka_unit_test(random_arguments),
        cmocka_unit_test(exact_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
