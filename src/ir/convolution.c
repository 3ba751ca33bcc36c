#include "ir/convolution.h"

#include "ir/builder_private.h"

IrConvolution ir_convolution_of(IrValues operands, IrElement element)
{
    IrValue **x = operands.items;
    return (IrConvolution){
        x[0], x[1], {{x[2], x[3], x[4], x[5], x[6]}, {x[7], x[8], x[9], x[10], x[11]}}, element, false};
}

/* A narrow integer is read as it is stored. */
static IrValue *as_operand(IrBuilder *builder, IrValue *x)
{
    IrValue *source = ir_defined_by(x, IR_CONVERT) ? x->op->operands.items[0] : x;
    bool is_widened =
        ir_element_is_integer(source->type->element) && ir_element_is_integer(x->type->element) &&
        ir_element_size(source->type->element) < ir_element_size(x->type->element) &&
        (ir_element_is_signed(x->type->element) || !ir_element_is_signed(source->type->element));
    return is_widened ? source : ir_widen_half(builder, x);
}

IrValue *ir_convolve(IrBuilder *builder, IrConvolution convolution)
{
    IrValue *images = as_operand(builder, convolution.images);
    IrValue *kernels = as_operand(builder, convolution.kernels);
    IrWindows y = convolution.axes[0], x = convolution.axes[1];
    IrShape shape = {5,
                     {ir_dim(builder, images, 0), ir_dim(builder, kernels, 0), ir_dim(builder, kernels, 1),
                      y.count, x.count}};
    if (convolution.has_channels_last)
        shape = (IrShape){5, {shape.sizes[0], y.count, x.count, shape.sizes[1], shape.sizes[2]}};
    IrValue *sums =
        ir_append_shaped(builder, IR_CONVOLVE,
                         IR_VALUES(images, kernels, y.count, y.stride, y.dilation, y.padding, y.spacing,
                                   x.count, x.stride, x.dilation, x.padding, x.spacing),
                         ir_element_is_half(convolution.element) ? IR_F32 : convolution.element, shape,
                         &(IrAttributes){.integer = convolution.has_channels_last});
    return ir_convert(builder, sums, convolution.element);
}

/* The stride and the spacing change places. The kernels are reversed, to keep the dilation positive. */
IrValue *ir_convolve_by_images(IrBuilder *builder, IrConvolution convolution, IrShape images,
                               IrValue *upstream)
{
    IrValue *kernels = ir_permute(builder, convolution.kernels, (int[]){0, 2, 1, 3, 4});
    for (int axis = 0; axis < 2; axis++) {
        IrWindows old = convolution.axes[axis];
        IrValue *last = ir_add(builder, ir_dim(builder, kernels, 3 + axis), ir_index(builder, -1));
        IrValue *padding = ir_subtract(builder, ir_multiply(builder, last, old.dilation), old.padding);
        convolution.axes[axis] =
            (IrWindows){images.sizes[3 + axis], old.spacing, old.dilation, padding, old.stride};
        kernels = ir_reverse(builder, kernels, 3 + axis);
    }
    convolution.images = upstream;
    convolution.kernels = kernels;
    return ir_convolve(builder, convolution);
}

/* The sum runs over the batch, so that takes the place of the channels, and the positions that of the taps.
 */
IrValue *ir_convolve_by_kernels(IrBuilder *builder, IrConvolution convolution, IrShape kernels,
                                IrValue *upstream)
{
    for (int axis = 0; axis < 2; axis++) {
        IrWindows old = convolution.axes[axis];
        convolution.axes[axis] =
            (IrWindows){kernels.sizes[3 + axis], old.dilation, old.stride, old.padding, old.spacing};
    }
    convolution.images = ir_permute(builder, convolution.images, (int[]){2, 1, 0, 3, 4});
    convolution.kernels = ir_permute(builder, upstream, (int[]){1, 2, 0, 3, 4});
    return ir_permute(builder, ir_convolve(builder, convolution), (int[]){1, 2, 0, 3, 4});
}
