#include "passes/expand_convolution.h"

#include "ir/convolution.h"
#include "ir/rewrite.h"
#include "passes/convolution_form.h"
#include "passes/narrow.h"

enum {
    FEWEST_TILED_POSITIONS = 32,
    LARGE_IMAGE = 8192, /* positions; up to here the runtime's product is as quick, and needs no compiling */
    MOST_SHARES = 8,
    MOST_DEVICE_SHARES = 64,
    FEW_RESULTS = 1 << 15,
    SHORTEST_SHARE = 512, /* terms */
};

static bool is_pointwise(IrBuilder *builder, const IrConvolution *convolution)
{
    bool is_single = ir_element_is_float(convolution->element) ||
                     narrow_has_integer_tiles(&builder->module->target, convolution->element,
                                              convolution->kernels, convolution->images);
    for (int axis = 0; axis < 2; axis++) {
        IrWindows windows = convolution->axes[axis];
        is_single &= convolution->kernels->type->dims[3 + axis] == 1 && ir_is_number(windows.stride, 1) &&
                     ir_is_number(windows.padding, 0) && ir_is_number(windows.spacing, 1) &&
                     windows.count == ir_dim(builder, convolution->images, 3 + axis);
    }
    return is_single;
}

static IrValue *as_product(IrBuilder *builder, const IrConvolution *convolution)
{
    IrShape images = ir_shape(builder, convolution->images),
            kernels = ir_shape(builder, convolution->kernels);
    IrShape columns = ir_shape_without(images, 4);
    columns.sizes[3] = ir_multiply(builder, images.sizes[3], images.sizes[4]);
    kernels.rank = 3;
    images.sizes[2] = kernels.sizes[1];
    IrValue *left =
        ir_convert(builder, ir_reshape(builder, convolution->kernels, kernels), convolution->element);
    IrValue *right =
        ir_convert(builder, ir_reshape(builder, convolution->images, columns), convolution->element);
    return ir_reshape(builder, ir_matmul(builder, left, right), images);
}

/* Gives NULL where the convolution is best as it is. A product needs no transposing, but rounds the positions
 * up to whole vectors. It is the only form for a device, and the quicker where the positions are too few to
 * repay packing the weights. */
static IrValue *expand_pointwise(IrBuilder *builder, IrConvolution convolution, const IrType *result)
{
    const IrTarget *target = &builder->module->target;
    int64_t lanes = target->vector_bytes / ir_element_size(result->element);
    bool is_fixed = ir_type_count(convolution.kernels->type) != IR_DYNAMIC && result->dims[3] != IR_DYNAMIC &&
                    result->dims[4] != IR_DYNAMIC;
    int64_t positions = is_fixed ? result->dims[3] * result->dims[4] : 0;
    bool is_product = !lanes || positions < FEWEST_TILED_POSITIONS || result->dims[2] < lanes ||
                      (target->has_runtime && positions <= LARGE_IMAGE);
    return is_product ? as_product(builder, &convolution) : NULL;
}

static int64_t count_shares(const IrTarget *target, const IrOp *op)
{
    const IrType *kernels = op->operands.items[1]->type, *result = op->results.items[0]->type;
    int64_t results = ir_type_count(result), weights = ir_type_count(kernels);
    if (results <= 0 || results > FEW_RESULTS || weights <= 0 || kernels->dims[0] != 1 ||
        kernels->dims[3] * kernels->dims[4] <= result->dims[3] * result->dims[4])
        return 1;
    int64_t shares = target->is_device ? MOST_DEVICE_SHARES : target->has_threads ? MOST_SHARES : 1;
    while (shares > 1 && (kernels->dims[2] % shares || weights / kernels->dims[1] < shares * SHORTEST_SHARE))
        shares--;
    return shares;
}

/* Each share of the input channels becomes a group. */
static IrValue *in_shares(IrBuilder *builder, IrConvolution convolution, int64_t shares)
{
    IrShape images = ir_shape(builder, convolution.images), kernels = ir_shape(builder, convolution.kernels);
    kernels.sizes[0] = kernels.sizes[1];
    images.sizes[1] = kernels.sizes[1] = ir_index(builder, shares);
    images.sizes[2] = kernels.sizes[2] = ir_index(builder, convolution.kernels->type->dims[2] / shares);
    convolution.images = ir_reshape(builder, convolution.images, images);
    convolution.kernels =
        ir_permute(builder, ir_reshape(builder, convolution.kernels, kernels), (int[]){1, 0, 2, 3, 4});
    return ir_unsqueeze(builder, ir_reduce(builder, IR_SUM, ir_convolve(builder, convolution), 1U << 1), 1);
}

/* Only tiles read or write such tensors where they lie. */
static bool meets_channels_last(const IrTarget *target, const IrOp *op)
{
    const IrOp *view = ir_defined_by(op->operands.items[0], IR_PERMUTE);
    return op->attributes.integer ||
           (view && view->attributes.axes[4] != 4 && convolution_suits_channels_last(target, op));
}

static bool expand_convolution(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code != IR_CONVOLVE || meets_channels_last(&rewriter->builder->module->target, op))
        return false;
    IrBuilder *builder = rewriter->builder;
    IrConvolution convolution =
        ir_convolution_of(ir_mapped_all(rewriter, op->operands), op->results.items[0]->type->element);
    int64_t shares = count_shares(&builder->module->target, op);
    IrValue *result = is_pointwise(builder, &convolution)
                          ? expand_pointwise(builder, convolution, op->results.items[0]->type)
                      : shares > 1 ? in_shares(builder, convolution, shares)
                                   : NULL;
    if (result)
        ir_bind(rewriter, op->results, IR_VALUES(result));
    return result;
}

void expand_convolutions(IrModule *module)
{
    for (size_t i = 0; i < module->functions.count; i++)
        if (ir_holds(module->functions.items[i]->body, IR_CONVOLVE))
            ir_rewrite_function(module, module->functions.items[i], expand_convolution, NULL);
}
