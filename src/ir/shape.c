/* Shapes as values. A tensor remembers the sizes that it was built from, so asking for one rarely
 * needs the tensor itself, and never keeps it alive. */
#include <assert.h>

#include "ir/builder_private.h"

IrValue *ir_dim(IrBuilder *builder, IrValue *x, int axis)
{
    assert(axis >= 0 && axis < x->type->rank);
    if (x->type->dims[axis] != IR_DYNAMIC)
        return ir_index(builder, x->type->dims[axis]);
    if (x->sizes && x->sizes[axis])
        return x->sizes[axis];
    return ir_append_one(builder, IR_DIM, IR_VALUES(x), ir_type_scalar(builder->module, IR_I64),
                         &(IrAttributes){.integer = axis});
}

IrShape ir_shape(IrBuilder *builder, IrValue *x)
{
    IrShape shape = {.rank = x->type->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = ir_dim(builder, x, axis);
    return shape;
}

IrValue *ir_shape_count(IrBuilder *builder, IrShape shape)
{
    IrValue *count = ir_index(builder, 1);
    for (int axis = 0; axis < shape.rank; axis++)
        count = ir_multiply(builder, count, shape.sizes[axis]);
    return count;
}

IrShape ir_shape_without(IrShape shape, int axis)
{
    shape.rank--;
    for (; axis < shape.rank; axis++)
        shape.sizes[axis] = shape.sizes[axis + 1];
    return shape;
}

IrShape ir_shape_with(IrShape shape, int axis, IrValue *size)
{
    assert(shape.rank < IR_MAX_RANK);
    for (int later = shape.rank++; later > axis; later--)
        shape.sizes[later] = shape.sizes[later - 1];
    shape.sizes[axis] = size;
    return shape;
}

IrShape ir_shape_broadcast(IrShape first, IrShape second)
{
    IrShape result = first.rank >= second.rank ? first : second;
    const IrShape *other = first.rank >= second.rank ? &second : &first;
    for (int axis = 0; axis < other->rank; axis++) {
        IrValue **size = &result.sizes[axis + result.rank - other->rank];
        IrValue *offered = other->sizes[axis];
        if (ir_is_number(*size, 1) || (ir_is_constant(offered) && offered->integer != 1))
            *size = offered;
    }
    return result;
}

/* A negative constant stays dynamic: the check before it fails, and the tensor is never made. */
const IrType *ir_shape_type(IrBuilder *builder, IrElement element, IrShape shape)
{
    int64_t dims[IR_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        const IrValue *size = shape.sizes[axis];
        dims[axis] = size && ir_is_constant(size) && size->integer >= 0 ? size->integer : IR_DYNAMIC;
    }
    return ir_type_tensor(builder->module, element, shape.rank, dims);
}

void ir_remember_sizes(IrBuilder *builder, IrValue *value, IrShape shape)
{
    if (!value->sizes && ir_type_count(value->type) == IR_DYNAMIC)
        value->sizes = arena_copy(builder->arena, shape.sizes, sizeof shape.sizes);
}

IrValue *ir_append_shaped(IrBuilder *builder, IrOpcode code, IrValues operands, IrElement element,
                          IrShape shape, const IrAttributes *attributes)
{
    IrValue *value =
        ir_append_one(builder, code, operands, ir_shape_type(builder, element, shape), attributes);
    ir_remember_sizes(builder, value, shape);
    return value;
}
