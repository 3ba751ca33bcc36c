/* How the Metal Shading Language spells what faber's kernels use. */
#include <metal_stdlib>
using namespace metal;

#define KERNEL kernel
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
#define BARRIER() threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)

#define F32_OF_BITS(bits) as_type<float>((uint)(bits))
#define BITS_OF_F32(value) as_type<uint>(value)
#define HIGH_PRODUCT(a, b) mulhi(a, b)

/* Metal's library lacks these three. Near 0 each is a series, since its logarithm is inexact near 1. */
#define expm1 faber_expm1
#define log1p faber_log1p
#define erf faber_erf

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
