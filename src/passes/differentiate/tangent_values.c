/* tangent_values.c: a tangent has the type of an adjoint, and then perhaps the axis of directions. */
#include <string.h>

#include "passes/differentiate/sweep.h"
#include "passes/differentiate/tangent.h"

const IrType *tangent_type(const Tangents *state, const IrType *type)
{
    IrModule *module = state->pass->module;
    if (type->kind == IR_TYPE_LIST)
        return ir_type_list(module, tangent_type(state, type->item));
    type = adjoint_type(module, type);
    if (!state->directions)
        return type;
    int64_t dims[IR_MAX_RANK];
    memcpy(dims, type->dims, sizeof dims);
    dims[type->rank] = ir_is_constant(state->directions) ? state->directions->integer : IR_DYNAMIC;
    return ir_type_tensor(module, type->element, type->rank + 1, dims);
}

IrShape tangent_shape(const Tangents *state, IrShape shape)
{
    return state->directions ? ir_shape_with(shape, shape.rank, state->directions) : shape;
}

IrValue *tangent_align(const Tangents *state, IrValue *primal)
{
    int rank = primal->type->rank;
    return state->directions && rank ? ir_unsqueeze(state->builder, primal, rank) : primal;
}

IrValue *tangent_zero(const Tangents *state, IrValue *primal)
{
    IrBuilder *builder = state->builder;
    const IrType *type = tangent_type(state, primal->type);
    if (type->kind != IR_TYPE_LIST)
        return ir_zeros(builder, type->element, tangent_shape(state, ir_shape(builder, primal)));
    ListMap map = list_map_begin(builder, primal, type->item);
    return list_map_end(builder, map, tangent_zero(state, map.item));
}

bool tangent_is_active(const Tangents *state, const IrValue *value)
{
    return !ir_is_constant(value) && state->active[value->id] && ir_type_is_differentiable(value->type);
}

IrValue *tangent_of(const Tangents *state, const IrValue *value)
{
    return tangent_is_active(state, value) ? state->tangents[value->id] : NULL;
}

IrValue *tangent_or_zero(const Tangents *state, IrValue *value)
{
    IrValue *tangent = tangent_of(state, value);
    return tangent ? tangent : tangent_zero(state, ir_mapped(&state->rewriter, value));
}
