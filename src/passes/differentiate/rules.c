/* rules.c: the one switch that gives each op its rule, and the rules of layouts and products. */
#include <assert.h>

#include "ir/convolution.h"
#include "passes/differentiate/sweep.h"
#include "passes/nan/checks.h"

static void reverse_pack(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    const IrType *type = op->results.items[0]->type;
    for (size_t i = 0; i < op->operands.count; i++) {
        if (!is_active(sweep, op->operands.items[i]))
            continue;
        IrValue *indices[IR_MAX_RANK];
        int64_t rest = (int64_t)i;
        for (int axis = type->rank - 1; axis >= 0; axis--) {
            indices[axis] = ir_index(builder, rest % type->dims[axis]);
            rest /= type->dims[axis];
        }
        adjoint_add(sweep, op->operands.items[i],
                    ir_extract(builder, upstream, (IrValues){indices, (size_t)type->rank, 0}));
    }
}

static IrValue *reverse_broadcast(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrValue *x = op->operands.items[0];
    const IrType *type = op->results.items[0]->type;
    int added = type->rank - x->type->rank;
    unsigned stretched = 0;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] != 1 && (axis < added || x->type->dims[axis - added] == 1))
            stretched |= 1U << axis;
    IrValue *sum = stretched ? ir_reduce(&sweep->builder, IR_SUM, upstream, stretched) : upstream;
    return ir_reshape(&sweep->builder, sum, primal_shape(sweep, x));
}

static IrValue *reverse_permute(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    int inverse[IR_MAX_RANK];
    for (int axis = 0; axis < upstream->type->rank; axis++)
        inverse[op->attributes.axes[axis]] = axis;
    return ir_permute(&sweep->builder, upstream, inverse);
}

/* The ops that are linear in their one differentiable operand. Gives what its adjoint gains. */
static IrValue *transposed(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *const *operands = op->operands.items;
    int axis = (int)op->attributes.integer;
    if (op->code == IR_BROADCAST)
        return reverse_broadcast(sweep, op, upstream);
    if (op->code == IR_PERMUTE)
        return reverse_permute(sweep, op, upstream);
    if (op->code == IR_RESHAPE)
        return ir_reshape(builder, upstream, primal_shape(sweep, operands[0]));
    if (op->code == IR_SCAN)
        return ir_reverse(builder, ir_scan(builder, ir_reverse(builder, upstream, axis), axis), axis);
    IrValue *step = primal(sweep, operands[2]);
    if (op->code == IR_WINDOW)
        return ir_fold(builder, upstream, axis, primal_size(sweep, operands[0], axis), step);
    return ir_window(builder, upstream, axis, primal_size(sweep, operands[0], operands[0]->type->rank - 1),
                     step);
}

static bool is_transposed(const IrValue *matrix)
{
    const IrOp *permute = ir_defined_by(matrix, IR_PERMUTE);
    int rank = matrix->type->rank;
    return permute && permute->attributes.axes[rank - 1] < permute->attributes.axes[rank - 2];
}

/* The product left · right, laid out in memory as `operand` is, so that no transposing copy follows. */
static IrValue *product_for(IrBuilder *builder, const IrValue *operand, IrValue *left, IrValue *right,
                            bool upstream_is_left)
{
    if (left->type->dims[left->type->rank - 1] == 1 && right->type->dims[right->type->rank - 2] == 1) {
        /* An outer product is elementwise, and fuses with the sum that it joins. */
        return upstream_is_left ? ir_binary(builder, IR_SCALE, left, right)
                                : ir_binary(builder, IR_SCALE, right, left);
    }
    if (!is_transposed(operand))
        return ir_matmul(builder, left, right);
    IrValue *first = ir_transpose(builder, right), *second = ir_transpose(builder, left);
    return ir_transpose(builder, ir_matmul(builder, first, second));
}

static void reverse_matmul(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValue *left = op->operands.items[0], *right = op->operands.items[1];
    if (is_active(sweep, right)) {
        IrValue *factor = ir_transpose(builder, primal(sweep, left));
        adjoint_add(sweep, right, product_for(builder, right, factor, upstream, false));
    }
    if (is_active(sweep, left)) {
        IrValue *factor = ir_transpose(builder, primal(sweep, right));
        adjoint_add(sweep, left, product_for(builder, left, upstream, factor, true));
    }
}

static void reverse_convolution(Sweep *sweep, const IrOp *op, IrValue *upstream)
{
    IrBuilder *builder = &sweep->builder;
    IrValues operands = IR_VALUES(NULL, NULL);
    for (size_t i = 2; i < op->operands.count; i++)
        VECTOR_PUSH(builder->arena, &operands, primal(sweep, op->operands.items[i]));
    IrConvolution convolution = ir_convolution_of(operands, upstream->type->element);
    IrValue *images = op->operands.items[0], *kernels = op->operands.items[1];
    if (is_active(sweep, kernels)) {
        convolution.images = primal(sweep, images);
        adjoint_add(sweep, kernels,
                    ir_convolve_by_kernels(builder, convolution, primal_shape(sweep, kernels), upstream));
    }
    if (is_active(sweep, images)) {
        convolution.kernels = primal(sweep, kernels);
        adjoint_add(sweep, images,
                    ir_convolve_by_images(builder, convolution, primal_shape(sweep, images), upstream));
    }
}

static void reverse_op(Sweep *sweep, const IrOp *op)
{
    IrValue *upstream = adjoint_of(sweep, op->results.items[0]);
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE)) {
        reverse_elementwise(sweep, op, upstream);
        return;
    }
    switch (op->code) {
    case IR_PACK: reverse_pack(sweep, op, upstream); break;
    case IR_BROADCAST:
    case IR_RESHAPE:
    case IR_PERMUTE:
    case IR_WINDOW:
    case IR_FOLD:
    case IR_SCAN: adjoint_add(sweep, op->operands.items[0], transposed(sweep, op, upstream)); break;
    case IR_SLICE:
    case IR_EXTRACT:
    case IR_GATHER: reverse_read(sweep, op, upstream); break;
    case IR_INSERT:
    case IR_UPDATE:
    case IR_UPDATE_ADD:
    case IR_SCATTER_ADD: reverse_write(sweep, op, upstream); break;
    case IR_SUM:
    case IR_PRODUCT:
    case IR_MAX:
    case IR_MIN: reverse_reduction(sweep, op, upstream); break;
    case IR_MATMUL: reverse_matmul(sweep, op, upstream); break;
    case IR_CONVOLVE: reverse_convolution(sweep, op, upstream); break;
    case IR_LIST_FILL:
    case IR_LIST_GET:
    case IR_LIST_TAKE:
    case IR_LIST_SET:
    case IR_LIST_APPEND:
    case IR_LIST_POP: reverse_list_op(sweep, op); break;
    case IR_CALL: reverse_call(sweep, op); break;
    case IR_IF: reverse_if(sweep, op); break;
    case IR_LOOP: reverse_loop(sweep, op); break;
    case IR_MAP: reverse_map(sweep, op); break;
    default: assert(!"an op with an active result has no rule");
    }
}

static void reverse_and_check_nan(Sweep *sweep, const IrOp *op)
{
    IrValues involved = ir_values_from(op->operands, 0);
    ir_values_extend(sweep->arena, &involved, op->results);
    IrValues given = adjoints_within_reach(sweep, involved);
    reverse_op(sweep, op);
    for (size_t i = 0; i < involved.count; i++)
        if (ir_type_is_differentiable(involved.items[i]->type))
            VECTOR_PUSH(sweep->arena, &given, primal(sweep, involved.items[i]));
    nan_checks_derivative(&sweep->builder, op, given, adjoints_within_reach(sweep, op->operands));
}

void reverse_region(Sweep *sweep, const IrRegion *region)
{
    IR_EACH_OP_BACKWARD (op, region) {
        const Step *step = map_get_pointer(&sweep->steps, op);
        bool rewinds = step && step->rewinds.count, has_adjoint = false;
        for (size_t i = 0; i < op->results.count; i++)
            has_adjoint |= adjoint_of(sweep, op->results.items[i]) != NULL;
        sweep->builder.span = op->span;
        if (has_adjoint && nan_checks_watch(sweep->pass->module, op))
            reverse_and_check_nan(sweep, op);
        else if (has_adjoint || (rewinds && op->regions[0]))
            reverse_op(sweep, op);
        if (rewinds && !op->regions[0])
            rewind_write(sweep, op);
    }
}
