/* halves.h: conversions of the two 16-bit floats, which are stored as their bits. Narrowing rounds to
 * nearest, ties to even, and keeps a NaN a NaN.
 *
 * This one text serves programs and the compiler's constants (values/element.h), device kernels, and exported
 * C, which copies the functions that it needs. So it is C99, CUDA, Metal and OpenCL at once. Its user defines
 * FUNCTION, F32_OF_BITS, BITS_OF_F32 and, if there are doubles, HAS_F64. Blank lines separate the functions.
 */

FUNCTION float faber_bf16_to_f32(uint16_t bits)
{
    return F32_OF_BITS((uint32_t)bits << 16);
}

FUNCTION uint16_t faber_f32_to_bf16(float value)
{
    uint32_t bits = BITS_OF_F32(value);
    uint32_t rounded = (bits + 0x7fffU + ((bits >> 16) & 1)) >> 16;
    return (uint16_t)((bits & 0x7fffffffU) > 0x7f800000U ? (bits >> 16) | 0x40U : rounded);
}

/* The exponents' biases differ by 112, which is 0x38000000 in an f32's bits. */
FUNCTION float faber_f16_to_f32(uint16_t bits)
{
    uint32_t magnitude = bits & 0x7fffU;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U);
    uint32_t subnormal = BITS_OF_F32((float)(int32_t)magnitude * 5.9604644775390625e-8F); /* 2^-24 */
    return F32_OF_BITS((uint32_t)(bits & 0x8000U) << 16 | (magnitude < 0x400U ? subnormal : normal));
}

/* An f16 is subnormal under 2^-14 (0x38800000), and infinite from 2^16 (0x47800000). */
FUNCTION uint16_t faber_f32_to_f16(float value)
{
    uint32_t bits = BITS_OF_F32(value);
    uint32_t magnitude = bits & 0x7fffffffU;
    uint32_t normal = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1)) >> 13;
    /* The last place of 0.5 is 2^-24, that of an f16 subnormal, so the addition does the rounding. */
    uint32_t subnormal = BITS_OF_F32(F32_OF_BITS(magnitude) + 0.5F) - 0x3f000000U;
    uint32_t within = magnitude < 0x38800000U ? subnormal : normal;
    uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    return (uint16_t)(((bits >> 16) & 0x8000U) | (magnitude >= 0x47800000U ? beyond : within));
}

#ifdef HAS_F64

/* Of the two floats around an inexact value, the one with an odd last bit. It is never a tie for a narrower
 * type, so a second rounding goes the way that a single one would. */
FUNCTION float faber_f64_to_odd_f32(double value)
{
    float nearest = (float)value;
    uint32_t is_above = (double)nearest > value;
    uint32_t is_below = (double)nearest < value;
    return F32_OF_BITS((BITS_OF_F32(nearest) - (value < 0 ? is_below : is_above)) | is_above | is_below);
}

FUNCTION uint16_t faber_f64_to_f16(double value)
{
    return faber_f32_to_f16(faber_f64_to_odd_f32(value));
}

FUNCTION uint16_t faber_f64_to_bf16(double value)
{
    return faber_f32_to_bf16(faber_f64_to_odd_f32(value));
}

#endif
