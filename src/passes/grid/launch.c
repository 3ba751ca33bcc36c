#include "passes/grid/launch.h"

void grid_refuse(Launch *launch, bool condition, const char *reason)
{
    if (condition && !launch->grid->refusal)
        launch->grid->refusal = reason;
}

IrValue *grid_add_argument(Launch *launch, IrBuilder *builder, IrArgument argument, const IrType *type)
{
    IrFunction *function = builder->function;
    /* The plain form finds them there already. */
    if (function->parameter_types.count == launch->grid->arguments.count)
        VECTOR_PUSH(builder->arena, &launch->grid->arguments, argument);
    VECTOR_PUSH(builder->arena, &function->parameter_types, type);
    return ir_region_parameter(builder, function->body, type);
}

IrValue *grid_place(IrBuilder *builder, IrPlace place)
{
    const IrType *type = ir_type_scalar(builder->module, place == IR_PLACE_HAS_SUBGROUPS ? IR_BOOL : IR_I64);
    return ir_append(builder, IR_PLACE, IR_NO_VALUES, (IrTypes){&type, 1, 0},
                     &(IrAttributes){.integer = place})
        ->results.items[0];
}

void grid_barrier(IrBuilder *builder)
{
    ir_append(builder, IR_BARRIER, IR_NO_VALUES, (IrTypes){0}, NULL);
}

IrValue *grid_shared(IrBuilder *builder, IrElement element, int64_t count)
{
    IrValue *buffer = ir_local(builder, element, count);
    buffer->op->attributes.integer = IR_MEMORY_SHARED;
    return buffer;
}

bool grid_is_shared(const IrValue *buffer)
{
    return ir_defined_by(buffer, IR_LOCAL) && buffer->op->attributes.integer == IR_MEMORY_SHARED;
}

bool grid_is_private(const IrValue *buffer)
{
    return ir_defined_by(buffer, IR_LOCAL) && !grid_is_shared(buffer);
}

IrValue *grid_for_begin(IrBuilder *builder)
{
    return ir_for_begin(builder, IR_NO_VALUES)->parameters.items[0];
}

void grid_for_end(IrBuilder *builder, IrValue *begin, IrValue *end, IrLoopKind kind)
{
    ir_for_end(builder, begin, end, IR_NO_VALUES, IR_NO_VALUES, &(IrAttributes){.integer = kind});
}

void grid_if_end(IrBuilder *builder, IrValue *condition)
{
    IrRegion *arm = builder->region;
    ir_region_end(builder, IR_NO_VALUES);
    IrRegion *other = ir_region_begin(builder);
    ir_region_end(builder, IR_NO_VALUES);
    ir_if(builder, condition, arm, other);
}

double grid_count_steps(const IrRegion *region, double unknown)
{
    double steps = 1;
    IR_EACH_OP (op, region)
        if (op->code == IR_FOR)
            steps += (ir_iterations(op) == IR_DYNAMIC ? unknown : (double)ir_iterations(op)) *
                     grid_count_steps(op->regions[0], unknown);
    return steps;
}
