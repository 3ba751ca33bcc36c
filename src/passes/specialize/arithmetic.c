/* arithmetic.c: folds each op of a trace, and finds the directions in which a varying one can be nonzero. */
#include "passes/specialize/tracer.h"

const Directions *traced_directions(const Tracer *tracer, const IrValue *value)
{
    return value->region == tracer->varying ? map_get_pointer(&tracer->directions, value) : NULL;
}

static uint64_t all_directions(const Tracer *tracer)
{
    return UINT64_MAX >> (MOST_DIRECTIONS - tracer->count);
}

static IrValue *with_directions(Tracer *tracer, IrValue *value, Directions directions)
{
    Arena *arena = tracer->builder->arena;
    map_put_pointer(arena, &tracer->directions, value, arena_copy(arena, &directions, sizeof directions));
    return value;
}

static IrValue *append_varying(Tracer *tracer, const IrOp *op)
{
    IrBuilder *builder = tracer->builder;
    IrRegion *region = builder->region;
    builder->region = tracer->varying;
    const IrOp *made =
        ir_append(builder, op->code, op->operands, ir_types_of(builder->arena, op->results), &op->attributes);
    builder->region = region;
    return made->results.items[0];
}

IrValue *traced_index(Tracer *tracer, int count)
{
    IrBuilder *builder = tracer->builder;
    IrValue **constants = ARENA_ARRAY(builder->arena, IrValue *, count);
    for (int i = 0; i < count; i++)
        constants[i] = ir_index(builder, i);
    tracer->count = count;
    return with_directions(tracer, ir_region_parameter(builder, tracer->varying, constants[0]->type),
                           (Directions){all_directions(tracer) - 1, constants, 0});
}

IrValue *traced_lane(Tracer *tracer, IrValue *value, int direction)
{
    return append_varying(tracer, &(IrOp){.code = IR_LANE,
                                          .operands = IR_VALUES(value),
                                          .results = IR_VALUES(value),
                                          .attributes.integer = direction});
}

IrValue *fold_structure(IrOp *op)
{
    IrValue *a = op->operands.items[0], *b = VECTOR_LAST(&op->operands);
    if (op->code == IR_SELECT && (ir_is_constant(a) || op->operands.items[1] == b))
        return ir_is_number(a, 0) ? b : op->operands.items[1];
    if (!ir_element_is_float(b->type->element))
        return NULL;
    switch (op->code) {
    case IR_ADD: return ir_is_number(a, 0) ? b : ir_is_number(b, 0) ? a : NULL;
    case IR_SUBTRACT:
        if (ir_is_number(b, 0))
            return a;
        if (ir_is_number(a, 0)) {
            op->code = IR_NEGATE;
            op->operands = ir_values_part(op->operands, 1, 1);
        }
        return NULL;
    case IR_SCALE:
    case IR_MULTIPLY:
        if (op->code == IR_SCALE && (ir_is_constant(a) || (ir_is_constant(b) && b->real - b->real == 0)))
            op->code = IR_MULTIPLY;
        if (ir_is_number(a, 0) || ir_is_number(b, 1))
            return a;
        return ir_is_number(b, 0) || ir_is_number(a, 1) ? b : NULL;
    case IR_DIVIDE: return ir_is_number(a, 0) && !ir_is_constant(b) ? a : NULL;
    default: return NULL;
    }
}

static uint64_t nonzero_of(const Tracer *tracer, const IrValue *value)
{
    const Directions *directions = traced_directions(tracer, value);
    return directions ? directions->nonzero : ir_is_number(value, 0) ? 0 : all_directions(tracer);
}

static uint64_t nonzero_of_result(const Tracer *tracer, const IrOp *op)
{
    uint64_t first = nonzero_of(tracer, op->operands.items[0]);
    uint64_t last = nonzero_of(tracer, VECTOR_LAST(&op->operands));
    switch (op->code) {
    case IR_NEGATE:
    case IR_ABS:
    case IR_CONVERT:
    case IR_DIVIDE: return first;
    case IR_ADD:
    case IR_SUBTRACT: return first | last;
    case IR_MULTIPLY:
    case IR_SCALE: return first & last;
    case IR_SELECT: return (first & nonzero_of(tracer, op->operands.items[1])) | last;
    default: return all_directions(tracer);
    }
}

/* The op's value in each direction, or NULL unless they are all constants. */
static IrValue **constants_of_result(Tracer *tracer, const IrOp *op)
{
    const Directions *known[3] = {0};
    for (size_t i = 0; i < op->operands.count; i++) {
        known[i] = traced_directions(tracer, op->operands.items[i]);
        if (known[i] ? !known[i]->constants : !ir_is_constant(op->operands.items[i]))
            return NULL;
    }
    IrValue **constants = ARENA_ARRAY(tracer->builder->arena, IrValue *, tracer->count);
    tracer->fuel -= tracer->count;
    for (int direction = 0; direction < tracer->count; direction++) {
        IrValue *operands[3] = {0};
        for (size_t i = 0; i < op->operands.count; i++)
            operands[i] = known[i] ? known[i]->constants[direction] : op->operands.items[i];
        constants[direction] =
            ir_rebuild(tracer->builder, op, (IrValues){operands, op->operands.count, 0}).items[0];
        if (!ir_is_constant(constants[direction]))
            return NULL;
    }
    return constants;
}

static IrValue *apply_varying(Tracer *tracer, const IrOp *op)
{
    Directions directions = {nonzero_of_result(tracer, op), constants_of_result(tracer, op), 0};
    for (size_t i = 0; i < op->operands.count; i++) {
        const Directions *operand = traced_directions(tracer, op->operands.items[i]);
        uint64_t variable = operand                                 ? operand->variable
                            : ir_is_constant(op->operands.items[i]) ? 0
                                                                    : UINT64_MAX;
        directions.variable |= variable & directions.nonzero;
    }
    bool is_one_constant = directions.constants;
    for (int i = 0; directions.constants && i < tracer->count; i++) {
        is_one_constant &= directions.constants[i] == directions.constants[0];
        directions.nonzero &= ~((uint64_t)ir_is_number(directions.constants[i], 0) << i);
    }
    if (is_one_constant)
        return directions.constants[0];
    if (!directions.nonzero)
        return ir_number_like(tracer->builder, op->results.items[0], 0);
    return with_directions(tracer, append_varying(tracer, op), directions);
}

static IrValue *apply(Tracer *tracer, IrOpcode code, IrValues operands, const IrType *type)
{
    IrOp op = {.code = code, .operands = operands, .results = IR_VALUES(&(IrValue){.type = type})};
    bool varies = false;
    for (size_t i = 0; i < operands.count; i++) {
        varies |= operands.items[i]->region == tracer->varying;
        tracer->has_failed |= ir_defined_by(operands.items[i], IR_LANE) != NULL;
    }
    if (tracer->has_failed)
        return ir_placeholder(tracer->builder, type);
    IrValue *folded = fold_structure(&op);
    if (folded)
        return folded;
    return varies ? apply_varying(tracer, &op) : ir_rebuild(tracer->builder, &op, op.operands).items[0];
}

Doubt traced_doubt(const Tracer *tracer, const IrValue *value)
{
    const IrOp *lane = ir_defined_by(value, IR_LANE);
    const Doubt *doubt = map_get_pointer(&tracer->doubts, lane ? lane->operands.items[0] : value);
    return doubt ? *doubt : DOUBT_NONE;
}

static Doubt worse(Doubt first, Doubt second)
{
    return first > second ? first : second;
}

void traced_rely(Tracer *tracer, const IrValue *value, bool shows_nan)
{
    Doubt doubt = traced_doubt(tracer, value);
    tracer->doubt = worse(tracer->doubt, doubt && !shows_nan ? DOUBT_HIDDEN : doubt);
}

/* The derivative of a `scale` puts 0 in place of a factor that is not finite, where it would meet a zero. */
static IrValue *unguarded(IrValue *factor)
{
    const IrOp *select = ir_defined_by(factor, IR_SELECT);
    const IrOp *either = select ? ir_defined_by(select->operands.items[0], IR_OR) : NULL;
    for (size_t i = 0; either && i < 2 && ir_is_number(select->operands.items[2], 0); i++) {
        const IrOp *test = ir_defined_by(either->operands.items[i], IR_EQUAL);
        const IrOp *gap = test ? ir_defined_by(test->operands.items[0], IR_SUBTRACT) : NULL;
        IrValue *kept = select->operands.items[1];
        IrValue *size = ir_defined_by(kept, IR_NEGATE) ? kept->op->operands.items[0] : kept;
        if (gap && gap->operands.items[0] == size && gap->operands.items[1] == size)
            return kept;
    }
    return factor;
}

static IrValue *apply_in_doubt(Tracer *tracer, IrOpcode code, IrValues operands, const IrType *type)
{
    bool is_replaced = code == IR_SCALE && tracer->takes_products;
    IrValue *result = apply(tracer, is_replaced ? IR_MULTIPLY : code, operands, type);
    Doubt doubt = is_replaced && !ir_is_constant(operands.items[0]) ? DOUBT_SHOWN : DOUBT_NONE;
    for (size_t i = 0; i < operands.count; i++) {
        if (result == operands.items[i])
            return result;
        doubt = worse(doubt, traced_doubt(tracer, operands.items[i]));
    }
    if (doubt && (!ir_element_is_float(type->element) || code == IR_POWER))
        doubt = DOUBT_HIDDEN;
    if (!ir_is_constant(result) && doubt > traced_doubt(tracer, result))
        map_put_pointer(tracer->builder->arena, &tracer->doubts, result,
                        arena_copy(tracer->builder->arena, &doubt, sizeof doubt));
    return result;
}

/* Takes a minus sign off `*value`, and gives whether it had one. */
static bool strip_sign(Tracer *tracer, IrValue **value)
{
    const IrOp *negation = ir_defined_by(*value, IR_NEGATE);
    bool is_negative = ir_is_constant(*value) && (*value)->real < 0;
    if (negation || is_negative)
        *value =
            negation ? negation->operands.items[0] : ir_number_like(tracer->builder, *value, -(*value)->real);
    return negation || is_negative;
}

/* Signs move outwards until a sum takes them in. So products that differ only in sign are one, and fuse with
 * it. */
IrValue *traced_apply(Tracer *tracer, IrOpcode code, IrValues operands, const IrType *type)
{
    bool is_sum = code == IR_ADD || code == IR_SUBTRACT;
    bool is_product =
        code == IR_MULTIPLY || code == IR_DIVIDE || (code == IR_SCALE && tracer->takes_products);
    if (!ir_element_is_float(type->element) || (!is_sum && !is_product && code != IR_NEGATE))
        return apply_in_doubt(tracer, code, operands, type);
    IrValue *first = operands.items[0], *second = VECTOR_LAST(&operands), *result = NULL;
    first = code == IR_SCALE ? unguarded(first) : first;
    bool is_negative = strip_sign(tracer, &first);
    bool differs = (strip_sign(tracer, &second) != (code == IR_SUBTRACT)) != is_negative;
    if (code == IR_NEGATE) {
        result = first;
        is_negative = !is_negative;
    } else if (is_product) {
        result = apply_in_doubt(tracer, code, IR_VALUES(first, second), type);
        is_negative = differs;
    } else if (differs) {
        result = apply_in_doubt(tracer, IR_SUBTRACT,
                                is_negative ? IR_VALUES(second, first) : IR_VALUES(first, second), type);
        is_negative = false;
    } else {
        result = apply_in_doubt(tracer, IR_ADD, IR_VALUES(first, second), type);
    }
    return is_negative && !ir_is_number(result, 0)
               ? apply_in_doubt(tracer, IR_NEGATE, IR_VALUES(result), type)
               : result;
}
