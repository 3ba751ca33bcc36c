/* Building kernels, their loops, and their loads and stores. */
#include "ir/builder_private.h"

IrRegion *ir_for_begin(IrBuilder *builder, IrValues initial)
{
    return ir_loop_begin(builder, initial);
}

IrValues ir_for_end(IrBuilder *builder, IrValue *begin, IrValue *end, IrValues initial, IrValues yields,
                    const IrAttributes *attributes)
{
    IrRegion *body = builder->region;
    ir_region_end(builder, yields);
    IrValues operands = IR_VALUES(begin, end);
    ir_values_extend(builder->arena, &operands, initial);
    IrOp *op = ir_append(builder, IR_FOR, operands, ir_types_of(builder->arena, initial), attributes);
    op->regions[0] = body;
    return op->results;
}

IrRegion *ir_kernel_begin(IrBuilder *builder, IrValues tensors)
{
    IrRegion *body = ir_region_begin(builder);
    for (size_t i = 0; i < tensors.count; i++)
        ir_region_parameter(builder, body, tensors.items[i]->type)->is_buffer = true;
    ir_region_parameter(builder, body, ir_type_scalar(builder->module, IR_I64));
    return body;
}

IrValues ir_kernel_end(IrBuilder *builder, IrValues tensors, IrValue *chunks, IrValues yields, int64_t flags)
{
    IrRegion *body = builder->region;
    ir_region_end(builder, yields);
    IrValues operands = ir_values_from(tensors, 0);
    VECTOR_PUSH(builder->arena, &operands, chunks);
    IrValues given = ir_values_from(tensors, 0);
    ir_values_extend(builder->arena, &given, yields);
    IrOp *op = ir_append(builder, IR_KERNEL, operands, ir_types_of(builder->arena, given),
                         &(IrAttributes){.integer = flags});
    op->regions[0] = body;
    return op->results;
}

IrValue *ir_local(IrBuilder *builder, IrElement element, int64_t count)
{
    IrValue *buffer = ir_append_one(builder, IR_LOCAL, IR_NO_VALUES,
                                    ir_type_tensor(builder->module, element, 1, &count), NULL);
    buffer->is_buffer = true;
    return buffer;
}

IrValue *ir_load(IrBuilder *builder, IrValue *tensor, IrValue *offset)
{
    return ir_load_lanes(builder, tensor, offset, 1);
}

IrValue *ir_load_lanes(IrBuilder *builder, IrValue *tensor, IrValue *offset, int lanes)
{
    IrValue *known = lanes <= 1 && ir_is_constant(offset) && ir_defined_by(tensor, IR_DATA)
                         ? ir_data_element(builder, tensor->op, offset->integer)
                         : NULL;
    if (known)
        return known;
    return ir_append_one(builder, IR_LOAD, IR_VALUES(tensor, offset),
                         ir_type_vector(builder->module, tensor->type->element, lanes), NULL);
}

void ir_store(IrBuilder *builder, IrValue *buffer, IrValue *offset, IrValue *value)
{
    ir_append(builder, IR_STORE, IR_VALUES(buffer, offset, value), (IrTypes){0}, NULL);
}
