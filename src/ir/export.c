#include "ir/export.h"

#include <string.h>

#include "ir/kernel.h"

IrValue *ir_viewed_by(const IrValue *value)
{
    const IrOp *op = value->op;
    if (!op || value->type->kind == IR_TYPE_SCALAR)
        return NULL;
    bool is_view =
        op->code == IR_RESHAPE || op->code == IR_LIST_GET ||
        (op->code == IR_RUNTIME && !op->attributes.foreign && !strcmp(op->attributes.text, IR_EXPORT_INPUT));
    /* A small part is copied out, so that it does not keep a large whole from being changed in place. */
    if (!is_view || (ir_type_is_small(value->type) && !ir_type_is_small(op->operands.items[0]->type)))
        return NULL;
    return op->operands.items[0];
}

bool ir_export_inlines(const IrTarget *target, const IrOp *kernel)
{
    return target->vector_bytes ? ir_is_straight(kernel) : kernel->attributes.integer == IR_KERNEL_TINY;
}

int ir_size_count(const IrType *type)
{
    return (type->kind == IR_TYPE_LIST) + ir_size_position(type, type->rank);
}

int ir_size_position(const IrType *type, int axis)
{
    int position = 0;
    for (int earlier = 0; earlier < axis; earlier++)
        position += type->dims[earlier] == IR_DYNAMIC;
    return position;
}

bool ir_may_be_size(const IrType *type)
{
    return type->kind == IR_TYPE_SCALAR && (type->element == IR_I64 || type->element == IR_U64);
}

int64_t ir_fixed_count(const IrType *type)
{
    int64_t count = 1;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] != IR_DYNAMIC)
            count = ir_bound_compute(IR_BOUND_MULTIPLY, count, type->dims[axis]);
    return count;
}
