#include "ir/export.h"

#include <string.h>

IrValue *ir_viewed_by(const IrValue *value)
{
    const IrOp *op = value->op;
    if (!op || !ir_type_is_counted(value->type))
        return NULL;
    bool is_view = op->code == IR_RESHAPE || op->code == IR_LIST_GET ||
                   (op->code == IR_RUNTIME && !strcmp(op->attributes.text, IR_EXPORT_INPUT));
    return is_view && ir_type_is_counted(op->operands.items[0]->type) ? op->operands.items[0] : NULL;
}

int ir_size_count(const IrType *type)
{
    int count = type->kind == IR_TYPE_LIST;
    for (int axis = 0; axis < type->rank; axis++)
        count += type->dims[axis] == IR_DYNAMIC;
    return count;
}

int64_t ir_fixed_count(const IrType *type)
{
    int64_t count = 1;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] != IR_DYNAMIC)
            count = ir_bound_compute(IR_BOUND_MULTIPLY, count, type->dims[axis]);
    return count;
}
