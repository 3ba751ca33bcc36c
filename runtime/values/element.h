/* element.h: the types of a tensor's elements, and the two 16-bit floats, which are stored as their bits. */
#ifndef FABER_VALUES_ELEMENT_H
#define FABER_VALUES_ELEMENT_H

#include <stdint.h>

/*          id    name  C type */
#define FABER_ELEMENTS(ROW) \
    ROW(BOOL, bool, uint8_t) \
    ROW(I8, i8, int8_t) \
    ROW(I16, i16, int16_t) \
    ROW(I32, i32, int32_t) \
    ROW(I64, i64, int64_t) \
    ROW(U8, u8, uint8_t) \
    ROW(U16, u16, uint16_t) \
    ROW(U32, u32, uint32_t) \
    ROW(U64, u64, uint64_t) \
    ROW(F16, f16, uint16_t) \
    ROW(BF16, bf16, uint16_t) \
    ROW(F32, f32, float) \
    ROW(F64, f64, double)

typedef enum {
#define FABER_ELEMENT_ID(id, name, type) FABER_##id,
    FABER_ELEMENTS(FABER_ELEMENT_ID)
#undef FABER_ELEMENT_ID
} FaberElement;

int64_t faber_element_size(FaberElement element);
const char *faber_element_name(FaberElement element);

typedef union {
    float value;
    uint32_t bits;
} FaberFloatBits;

static inline float faber_bf16_to_f32(uint16_t half)
{
    return (FaberFloatBits){.bits = (uint32_t)half << 16}.value;
}

/* Narrowing rounds to nearest, ties to even, and keeps a NaN a NaN. */
static inline uint16_t faber_f32_to_bf16(float value)
{
    uint32_t bits = (FaberFloatBits){.value = value}.bits;
    uint32_t rounded = (bits + 0x7fffU + ((bits >> 16) & 1)) >> 16;
    return (uint16_t)((bits & 0x7fffffffU) > 0x7f800000U ? (bits >> 16) | 0x40U : rounded);
}

static inline float faber_f16_to_f32(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00U ? 224U << 23 : 112U << 23);
    uint32_t subnormal = (FaberFloatBits){.value = (float)(int32_t)magnitude * 0x1p-24F}.bits;
    uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
    return (FaberFloatBits){.bits = sign | (magnitude < 0x400U ? subnormal : normal)}.value;
}

static inline uint16_t faber_f32_to_f16(float value)
{
    uint32_t bits = (FaberFloatBits){.value = value}.bits;
    uint32_t magnitude = bits & 0x7fffffffU;
    uint32_t normal = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1)) >> 13;
    /* The last place of 0.5 is 2^-24, that of an f16 subnormal, so the addition does the rounding. */
    float shifted = (FaberFloatBits){.bits = magnitude}.value + 0.5F;
    uint32_t subnormal = (FaberFloatBits){.value = shifted}.bits - 0x3f000000U;
    uint32_t finite = magnitude < 113U << 23 ? subnormal : normal;
    uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    return (uint16_t)(((bits >> 16) & 0x8000U) | (magnitude >= 143U << 23 ? beyond : finite));
}

/* These round once; going through f32 would round twice. */
uint16_t faber_f64_to_f16(double value);
uint16_t faber_f64_to_bf16(double value);

#endif
