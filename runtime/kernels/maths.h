/* Elementary functions for generated code. */
#ifndef FABER_KERNELS_MATHS_H
#define FABER_KERNELS_MATHS_H

static inline float faber_exp_f32(float x)
{
    return __builtin_expf(x);
}
static inline double faber_exp_f64(double x)
{
    return __builtin_exp(x);
}
static inline float faber_ln_f32(float x)
{
    return __builtin_logf(x);
}
static inline double faber_ln_f64(double x)
{
    return __builtin_log(x);
}
static inline float faber_tanh_f32(float x)
{
    return __builtin_tanhf(x);
}
static inline double faber_tanh_f64(double x)
{
    return __builtin_tanh(x);
}
static inline float faber_erf_f32(float x)
{
    return __builtin_erff(x);
}
static inline double faber_erf_f64(double x)
{
    return __builtin_erf(x);
}
static inline float faber_sin_f32(float x)
{
    return __builtin_sinf(x);
}
static inline double faber_sin_f64(double x)
{
    return __builtin_sin(x);
}
static inline float faber_cos_f32(float x)
{
    return __builtin_cosf(x);
}
static inline double faber_cos_f64(double x)
{
    return __builtin_cos(x);
}
static inline float faber_expm1_f32(float x)
{
    return __builtin_expm1f(x);
}
static inline double faber_expm1_f64(double x)
{
    return __builtin_expm1(x);
}
static inline float faber_log1p_f32(float x)
{
    return __builtin_log1pf(x);
}
static inline double faber_log1p_f64(double x)
{
    return __builtin_log1p(x);
}
static inline float faber_tan_f32(float x)
{
    return __builtin_tanf(x);
}
static inline double faber_tan_f64(double x)
{
    return __builtin_tan(x);
}
static inline float faber_asin_f32(float x)
{
    return __builtin_asinf(x);
}
static inline double faber_asin_f64(double x)
{
    return __builtin_asin(x);
}
static inline float faber_acos_f32(float x)
{
    return __builtin_acosf(x);
}
static inline double faber_acos_f64(double x)
{
    return __builtin_acos(x);
}
static inline float faber_atan_f32(float x)
{
    return __builtin_atanf(x);
}
static inline double faber_atan_f64(double x)
{
    return __builtin_atan(x);
}
static inline float faber_sinh_f32(float x)
{
    return __builtin_sinhf(x);
}
static inline double faber_sinh_f64(double x)
{
    return __builtin_sinh(x);
}
static inline float faber_cosh_f32(float x)
{
    return __builtin_coshf(x);
}
static inline double faber_cosh_f64(double x)
{
    return __builtin_cosh(x);
}
static inline float faber_atan2_f32(float x, float y)
{
    return __builtin_atan2f(x, y);
}
static inline double faber_atan2_f64(double x, double y)
{
    return __builtin_atan2(x, y);
}
static inline float faber_pow_f32(float x, float y)
{
    return __builtin_powf(x, y);
}
static inline double faber_pow_f64(double x, double y)
{
    return __builtin_pow(x, y);
}
#endif
