/* The `convolve` op: images [B, G, I, H, W] and kernels [G, O, I, KH, KW] give [B, G, O, H', W'].
 *
 * Along each of the last two axes, *tap* k of the kernel at position p of the result meets the image at
 *
 *     (p * stride + k * dilation - padding) / spacing
 *
 * and adds nothing where that is a fraction or outside. With a spacing, as in XLA's `ConvGeneralDilated`, a
 * transposed convolution is the same op, and so is the derivative by either operand.
 *
 * Once derivatives are taken, `integer` may be 1, and the result is then [B, H', W', G, O]. */
#ifndef FABER_IR_CONVOLUTION_H
#define FABER_IR_CONVOLUTION_H

#include "ir/builder.h"

enum { IR_CONVOLUTION_CHANNELS = 1 << 1 | 1 << 2 }; /* the axes G and I, or G and O, as a bit mask */

/* All are `i64` scalars. The padding may be negative, and the other settings are at least 1. */
typedef struct IrWindows {
    IrValue *count, *stride, *dilation, *padding, *spacing;
} IrWindows;

typedef struct IrConvolution {
    IrValue *images, *kernels;
    IrWindows axes[2];
    IrElement element;      /* of the sums. An operand may be a narrower integer. */
    bool has_channels_last; /* in the result */
} IrConvolution;

/* `operands` are those of the op: the tensors, then each axis's `IrWindows`. */
IrConvolution ir_convolution_of(IrValues operands, IrElement element);
IrValue *ir_convolve(IrBuilder *builder, IrConvolution convolution);
/* The adjoint of one operand, of which only the shape is needed, for the adjoint `upstream` of the result. */
IrValue *ir_convolve_by_images(IrBuilder *builder, IrConvolution convolution, IrShape images,
                               IrValue *upstream);
IrValue *ir_convolve_by_kernels(IrBuilder *builder, IrConvolution convolution, IrShape kernels,
                                IrValue *upstream);

#endif
