#include "passes/convolution_form.h"

#include "ir/convolution.h"

enum {
    TINY_VOLUME = 4096, /* in multiplications */
    ASSUMED_SIZE = 64,
};

/* The share of their lanes that vectors along an axis of this size use. */
static double occupancy(int64_t size, int lanes)
{
    int64_t count = size == IR_DYNAMIC ? ASSUMED_SIZE : size;
    int64_t vectors = count > 0 ? (count + lanes - 1) / lanes : 1;
    return (double)count / (double)(vectors * lanes);
}

static bool is_tiny(const IrType *kernels, const IrType *result)
{
    IrType window = *kernels;
    window.dims[0] = window.dims[1] = 1;
    int64_t terms = ir_type_count(&window), results = ir_type_count(result);
    return terms != IR_DYNAMIC && results != IR_DYNAMIC && (double)terms * (double)results <= TINY_VOLUME;
}

ConvolutionForm convolution_form_of(const IrTarget *target, const IrOp *op)
{
    const IrType *kernels = op->operands.items[1]->type, *result = op->results.items[0]->type;
    int lanes = target->vector_bytes / ir_element_size(result->element);
    if (is_tiny(kernels, result))
        return CONVOLUTION_TINY;
    if (!lanes)
        return CONVOLUTION_SCALAR;
    /* Each form's speed, as a share of the multipliers' peak. */
    const IrValue *width = ir_convolution_of(op->operands, result->element).axes[1].count;
    double along_outputs = occupancy(kernels->dims[1], lanes);
    double along_groups = 0.5 * occupancy(kernels->dims[0], lanes);
    double along_rows = !ir_is_constant(width) || width->integer >= 3 * (int64_t)lanes ? 0.4 : 0.1;
    if (along_rows > along_outputs && along_rows > along_groups)
        return CONVOLUTION_ALONG_ROWS;
    return along_groups > along_outputs ? CONVOLUTION_ALONG_GROUPS : CONVOLUTION_ALONG_OUTPUTS;
}

static bool is_fixed_but_for_batch(const IrValue *images)
{
    IrType image = *images->type;
    image.dims[0] = 1;
    return ir_type_count(&image) > 0;
}

bool convolution_suits_channels_last(const IrTarget *target, const IrOp *op)
{
    const IrType *kernels = op->operands.items[1]->type;
    if (ir_type_count(kernels) <= 0 || !is_fixed_but_for_batch(op->operands.items[0]) ||
        !is_fixed_but_for_batch(op->results.items[0]))
        return false;
    ConvolutionForm form = convolution_form_of(target, op);
    return form == CONVOLUTION_ALONG_OUTPUTS ||
           (form == CONVOLUTION_ALONG_GROUPS && kernels->dims[1] == 1 && kernels->dims[2] == 1);
}
