#include "ir/vectors.h"

#include "ir/builder_private.h"

IrValue *ir_splat(IrBuilder *builder, IrValue *x, int lanes)
{
    if (x->type->lanes || lanes == 1)
        return x;
    return ir_append_one(builder, IR_VECTOR, IR_VALUES(x),
                         ir_type_vector(builder->module, x->type->element, lanes), NULL);
}

static IrValue *as_shuffle(IrBuilder *builder, IrValues scalars)
{
    IrValue *sources[2] = {0};
    char from[IR_MOST_LANES];
    for (size_t i = 0; i < scalars.count; i++) {
        const IrOp *lane = ir_defined_by(scalars.items[i], IR_LANE);
        if (!lane)
            return NULL;
        IrValue *source = lane->operands.items[0];
        int side = sources[0] && sources[0] != source;
        if (side && (source->type != sources[0]->type || (sources[1] && sources[1] != source)))
            return NULL;
        sources[side] = source;
        from[i] = (char)(lane->attributes.integer + side * source->type->lanes);
    }
    return ir_shuffle(builder, sources[0], sources[sources[1] != NULL], from, (int)scalars.count);
}

IrValue *ir_vector(IrBuilder *builder, IrValues scalars)
{
    int lanes = (int)scalars.count;
    bool are_equal = true;
    for (int i = 1; i < lanes; i++)
        are_equal &= scalars.items[i] == scalars.items[0];
    if (are_equal)
        return ir_splat(builder, scalars.items[0], lanes);
    IrValue *shuffled = as_shuffle(builder, scalars);
    if (shuffled)
        return shuffled;
    return ir_append_one(builder, IR_VECTOR, scalars,
                         ir_type_vector(builder->module, scalars.items[0]->type->element, lanes), NULL);
}

IrValue *ir_lane(IrBuilder *builder, IrValue *vector, int lane)
{
    const IrOp *op = vector->op;
    if (!vector->type->lanes)
        return vector;
    if (ir_defined_by(vector, IR_VECTOR))
        return op->operands.items[op->operands.count > 1 ? lane : 0];
    if (ir_defined_by(vector, IR_SHUFFLE)) {
        int lanes = op->operands.items[0]->type->lanes;
        int from = (unsigned char)op->attributes.text[lane];
        return ir_lane(builder, op->operands.items[from / lanes], from % lanes);
    }
    return ir_append_one(builder, IR_LANE, IR_VALUES(vector),
                         ir_type_scalar(builder->module, vector->type->element),
                         &(IrAttributes){.integer = lane});
}

IrValue *ir_shuffle(IrBuilder *builder, IrValue *a, IrValue *b, const char *from, int lanes)
{
    int width = ir_lanes(a);
    IrValue *sources[] = {a, b};
    if (lanes == 1 || width == 1 || (ir_defined_by(a, IR_VECTOR) && ir_defined_by(b, IR_VECTOR))) {
        IrValue *scalars[IR_MOST_LANES];
        for (int i = 0; i < lanes; i++)
            scalars[i] = ir_lane(builder, sources[from[i] / width], from[i] % width);
        return ir_vector(builder, (IrValues){scalars, (size_t)lanes, 0});
    }
    bool is_whole = lanes == width && from[0] % width == 0;
    for (int i = 1; i < lanes; i++)
        is_whole &= from[i] == from[0] + i;
    if (is_whole)
        return sources[from[0] / width];
    IrAttributes attributes = {.text = arena_copy(builder->arena, from, (size_t)lanes),
                               .length = (size_t)lanes};
    return ir_append_one(builder, IR_SHUFFLE, IR_VALUES(a, b),
                         ir_type_vector(builder->module, a->type->element, lanes), &attributes);
}

static IrValue *run_of_lanes(IrBuilder *builder, IrValue *a, IrValue *b, int first, int lanes)
{
    char from[IR_MOST_LANES] = {0};
    for (int i = 0; i < lanes; i++)
        from[i] = (char)(first + i);
    return ir_shuffle(builder, a, b, from, lanes);
}

IrValue *ir_subvector(IrBuilder *builder, IrValue *vector, int first, int lanes)
{
    return run_of_lanes(builder, vector, vector, first, lanes);
}

IrValue *ir_concatenate(IrBuilder *builder, IrValue *low, IrValue *high)
{
    return run_of_lanes(builder, low, high, 0, 2 * ir_lanes(low));
}

IrValue *ir_vector_op(IrBuilder *builder, IrOpcode code, IrValues operands, IrElement result)
{
    int lanes = 1;
    for (size_t i = 0; i < operands.count; i++)
        lanes = ir_lanes(operands.items[i]) > lanes ? ir_lanes(operands.items[i]) : lanes;
    return ir_append_one(builder, code, operands, ir_type_vector(builder->module, result, lanes), NULL);
}
