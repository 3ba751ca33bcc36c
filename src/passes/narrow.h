/* Products whose operands lie in memory in a narrower element than that of the sums.
 *
 *     %wide: f32[64, 512] = convert %w               %t: bf16[512, 64] = permute %w
 *     %t: f32[512, 64] = permute %wide          →    %wide: f32[512, 64] = convert %t
 *     %y = matmul %x, %t                             %y = matmul %x, %wide
 *
 * Fusion then leaves the conversion to the product's tile. An `i32` operand whose range fits 16 bits, such as
 * a byte less its zero point, is first narrowed to that. */
#ifndef FABER_PASSES_NARROW_H
#define FABER_PASSES_NARROW_H

#include "ir/builder.h"

/* A conversion that a tile can make as it loads. */
bool narrow_is_widening(const IrOp *op);
/* Do both operands of an integer product fit 16 bits? */
bool narrow_has_integer_tiles(const IrTarget *target, IrElement sums, const IrValue *left,
                              const IrValue *right);
/* Should a product convert this operand, 0 or 1, as it reads it? Otherwise the operand is read so often that
 * it repays a copy. A device converts only floats of 16 bits, and always does. */
bool narrow_is_read_as_stored(const IrTarget *target, const IrValue *left, const IrValue *right,
                              size_t operand);
IrValue *narrow_product(IrBuilder *builder, IrValue *left, IrValue *right);

#endif
