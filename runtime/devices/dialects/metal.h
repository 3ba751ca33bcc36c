/* How the Metal Shading Language spells what faber's kernels use. */
#include <metal_stdlib>
using namespace metal;

#define KERNEL kernel
#define PAIRED_KERNEL kernel
#define FUNCTION static inline
#define INPUT(type, name, slot) device const type *name [[buffer(slot)]]
#define OUTPUT(type, name, slot) device type *name [[buffer(slot)]]
#define WORDS(type, slot) \
    constant type &words [[buffer(slot)]], uint lane_index [[thread_position_in_threadgroup]], \
        uint lane_count [[threads_per_threadgroup]], uint group_index [[threadgroup_position_in_grid]], \
        uint group_count [[threadgroups_per_grid]]
#define SHARED(type, name, count) threadgroup type name[count]
#define LANE ((int)lane_index)
#define LANES ((int)lane_count)
#define GROUP ((int64_t)group_index)
#define GROUPS ((int64_t)group_count)
#define HAS_SUBGROUPS false
#define SHUFFLE_XOR(value, distance) (value)
#define BARRIER() threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)

#define LOAD_RUN(count, array, first) \
    for (int part = 0; part < count; part++) \
    (array)[part] = (&(first))[part]
#define STORE_RUN(count, array, first) \
    for (int part = 0; part < count; part++) \
    (&(first))[part] = (array)[part]

#define F32_OF_BITS(bits) as_type<float>((uint)(bits))
#define BITS_OF_F32(value) as_type<uint>(value)
#define HIGH_PRODUCT(a, b) mulhi(a, b)

/* Metal's library lacks these. Near 0 the first three are series, since its logarithm is inexact near 1. */
#define expm1 faber_expm1
#define log1p faber_log1p
#define erf faber_erf
#define erfc faber_erfc
#define cbrt faber_cbrt
#define hypot faber_hypot
#define lgamma faber_lgamma

FUNCTION float expm1(float x)
{
    if (!(fabs(x) < 0.5f))
        return exp(x) - 1.0f;
    float sum = 1.0f;
    for (int n = 9; n > 1; n--)
        sum = 1.0f + sum * x / (float)n;
    return x * sum;
}

FUNCTION float log1p(float x)
{
    if (!(x > -0.5f && x < 1.0f))
        return log(1.0f + x);
    float ratio = x / (2.0f + x);
    float sum = 0.0f;
    for (int n = 17; n > 0; n -= 2)
        sum = 1.0f / (float)n + sum * ratio * ratio;
    return 2.0f * ratio * sum;
}

/* From 1 on it is formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7. */
FUNCTION float erf(float x)
{
    if (fabs(x) < 1.0f) {
        float sum = 0.0f;
        for (int n = 11; n >= 0; n--)
            sum = 1.0f / (float)(2 * n + 1) - sum * x * x / (float)(n + 1);
        return 1.12837917f * x * sum;
    }
    float t = 1.0f / (1.0f + 0.3275911f * fabs(x));
    float tail = t * (0.254829592f +
                      t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
    return copysign(1.0f - tail * exp(-x * x), x);
}

/* From 1 on it is Laplace's continued fraction. The square is split, so that its large part is exact. */
FUNCTION float erfc(float x)
{
    if (!(x >= 1.0f))
        return 1.0f - erf(x);
    if (x > 11.0f)
        return 0.0f;
    float fraction = x;
    for (int n = 48; n > 0; n--)
        fraction = x + 0.5f * (float)n / fraction;
    float high = F32_OF_BITS(BITS_OF_F32(x) & 0xfffff000U);
    return 0.564189584f * exp((high - x) * (high + x)) / fraction * exp(-high * high);
}

/* A power, and a step of Newton's method. */
FUNCTION float cbrt(float x)
{
    float size = fabs(x);
    if (!(size > 0.0f && size <= 3.40282347e38f))
        return x;
    float root = pow(size, 1.0f / 3.0f);
    return copysign(root + (size / (root * root) - root) / 3.0f, x);
}

FUNCTION float hypot(float x, float y)
{
    float a = fabs(x), b = fabs(y);
    if (a > 3.40282347e38f || b > 3.40282347e38f)
        return F32_OF_BITS(0x7f800000U);
    float scale = a + b > 1e18f ? 0x1p-70f : a + b < 1e-15f ? 0x1p90f : 1.0f;
    a *= scale;
    b *= scale;
    return sqrt(a * a + b * b) / scale;
}

/* Stirling's series, after the recurrence has moved the argument past 4, and the reflection formula below 0.
 * Near its zeros the error is small only beside 1. */
FUNCTION float lgamma(float x)
{
    if (fabs(x) > 3.40282347e38f || x == 1.0f || x == 2.0f)
        return fabs(x) > 2.0f ? fabs(x) : 0.0f;
    float z = x < 0.0f ? 1.0f - x : x;
    float product = 1.0f;
    for (; z < 4.0f; z += 1.0f)
        product *= z;
    float square = 1.0f / (z * z);
    float series = (1.0f / 12.0f - square * (1.0f / 360.0f - square / 1260.0f)) / z;
    float value = (z - 0.5f) * (log(z) - 1.0f) + 0.418938533f + series - log(product);
    if (!(x < 0.0f))
        return value;
    float sine = fabs(sin(3.14159265f * (x - round(x))));
    return sine == 0.0f ? F32_OF_BITS(0x7f800000U) : 1.14472989f - log(sine) - value;
}
