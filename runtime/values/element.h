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

#define FUNCTION static inline
#define F32_OF_BITS(x) ((FaberFloatBits){.bits = (x)}.value)
#define BITS_OF_F32(x) ((FaberFloatBits){.value = (x)}.bits)
#define HAS_F64
#include "values/halves.h"
#undef FUNCTION
#undef F32_OF_BITS
#undef BITS_OF_F32
#undef HAS_F64

#endif
