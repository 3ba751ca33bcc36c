/* Elementary functions for generated code: faber_NAME_f32 and faber_NAME_f64.
 *
 * exp, expm1, ln, log1p, tanh, erf, sin and cos are our own. They inline to code with no calls, whose
 * only branches a compiler can turn into selects, so a loop over them vectorises (given
 * -fno-trapping-math). They hold for every argument, infinities, NaN and subnormals included, and
 * leave errno alone; docs/performance.md has their errors. Each polynomial is a minimax fit, weighted
 * by its effect on the relative error of the result. The other functions are libm's. */
#ifndef FABER_KERNELS_MATHS_H
#define FABER_KERNELS_MATHS_H

#include "kernels/maths_f32.h"
#include "kernels/maths_f64.h"

#define FABER_FROM_LIBM(name) \
    FABER_MATHS float faber_##name##_f32(float x) \
    { \
        return __builtin_##name##f(x); \
    } \
    FABER_MATHS double faber_##name##_f64(double x) \
    { \
        return __builtin_##name(x); \
    }
#define FABER_FROM_LIBM_2(name) \
    FABER_MATHS float faber_##name##_f32(float x, float y) \
    { \
        return __builtin_##name##f(x, y); \
    } \
    FABER_MATHS double faber_##name##_f64(double x, double y) \
    { \
        return __builtin_##name(x, y); \
    }

FABER_FROM_LIBM(tan)
FABER_FROM_LIBM(asin)
FABER_FROM_LIBM(acos)
FABER_FROM_LIBM(atan)
FABER_FROM_LIBM(sinh)
FABER_FROM_LIBM(cosh)
FABER_FROM_LIBM_2(atan2)
FABER_FROM_LIBM_2(pow)

#endif
