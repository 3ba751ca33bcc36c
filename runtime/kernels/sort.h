/* Stable argsort of one strided row, for every element type.
 *
 * Writes to order[0], order[order_stride], ... the positions 0 .. count - 1 of values[0],
 * values[stride], ... in sorted order. Equal values (0.0 and -0.0 too) keep their order and NaNs
 * come last, in either direction. Safe to call from several threads. */
#ifndef FABER_KERNELS_SORT_H
#define FABER_KERNELS_SORT_H

#include <stdbool.h>
#include <stdint.h>

#define FABER_DECLARE_ARGSORT(name, Type) \
    void faber_argsort_##name(const Type *values, int64_t stride, int64_t count, bool descending, \
                              int64_t *order, int64_t order_stride)

FABER_DECLARE_ARGSORT(bool, bool);
FABER_DECLARE_ARGSORT(i8, int8_t);
FABER_DECLARE_ARGSORT(i16, int16_t);
FABER_DECLARE_ARGSORT(i32, int32_t);
FABER_DECLARE_ARGSORT(i64, int64_t);
FABER_DECLARE_ARGSORT(u8, uint8_t);
FABER_DECLARE_ARGSORT(u16, uint16_t);
FABER_DECLARE_ARGSORT(u32, uint32_t);
FABER_DECLARE_ARGSORT(u64, uint64_t);
FABER_DECLARE_ARGSORT(f32, float);
FABER_DECLARE_ARGSORT(f64, double);

#endif
