/* What the files of the builder share. */
#ifndef FABER_IR_BUILDER_PRIVATE_H
#define FABER_IR_BUILDER_PRIVATE_H

#include "ir/builder.h"

IrValue *ir_append_one(IrBuilder *builder, IrOpcode code, IrValues operands, const IrType *type,
                       const IrAttributes *attributes);
/* The result has the most exact type that `shape` allows, and remembers its sizes. */
IrValue *ir_append_shaped(IrBuilder *builder, IrOpcode code, IrValues operands, IrElement element,
                          IrShape shape, const IrAttributes *attributes);
const IrType *ir_shape_type(IrBuilder *builder, IrElement element, IrShape shape);
void ir_remember_sizes(IrBuilder *builder, IrValue *value, IrShape shape);
/* What both shapes broadcast to. */
IrShape ir_shape_broadcast(IrShape first, IrShape second);
/* The scalar that fills `x`, or NULL. */
IrValue *ir_splat_of(IrValue *x);
/* `f16` and `bf16` as `f32`; any other value as it is. */
IrValue *ir_widen_half(IrBuilder *builder, IrValue *x);

/* An existing or simpler value equal to the elementwise op, or NULL. */
IrValue *ir_fold_elementwise(IrBuilder *builder, IrOpcode code, IrValues operands, IrElement result);
/* Element `offset` of a `data` op as a constant, or NULL. */
IrValue *ir_data_element(IrBuilder *builder, const IrOp *data, int64_t offset);
/* A `data` op with these elements, or NULL if they are not all constants. */
IrValue *ir_data_from_constants(IrBuilder *builder, const IrType *type, IrValues scalars);
/* A power as products, if its exponent is a small constant; otherwise NULL. */
IrValue *ir_expand_power(IrBuilder *builder, IrValue *base, IrValue *exponent);
/* Derivative `order` + 1 of lgamma, as arithmetic. */
IrValue *ir_expand_polygamma(IrBuilder *builder, IrValue *x, int order);

#endif
