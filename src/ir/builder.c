/* The builder's core: appending ops, sharing equal ones, and the ops that are not numeric. */
#include <string.h>

#include "ir/builder_private.h"

static IrValue *new_value(IrBuilder *builder, IrRegion *region, const IrType *type, size_t index)
{
    IrValue *value = ARENA_NEW(builder->arena, IrValue);
    *value = (IrValue){
        .type = type, .region = region, .index = (uint32_t)index, .id = builder->function->value_count++};
    return value;
}

IrBuilder ir_function_begin(IrModule *module, IrFunction *function)
{
    IrBuilder builder = {
        .module = module, .arena = module->arena, .function = function, .span = function->span};
    function->value_count = 1;
    function->body = ir_region_begin(&builder);
    for (size_t i = 0; i < function->parameter_types.count; i++)
        ir_region_parameter(&builder, function->body, function->parameter_types.items[i]);
    return builder;
}

void ir_function_end(IrBuilder *builder, IrValues results)
{
    ir_region_end(builder, ir_cast_all(builder, results, builder->function->result_types));
}

IrRegion *ir_region_begin(IrBuilder *builder)
{
    IrRegion *region = ARENA_NEW(builder->arena, IrRegion);
    region->parent = builder->region;
    builder->region = region;
    return region;
}

IrValue *ir_region_parameter(IrBuilder *builder, IrRegion *region, const IrType *type)
{
    IrValue *parameter = new_value(builder, region, type, region->parameters.count);
    VECTOR_PUSH(builder->arena, &region->parameters, parameter);
    return parameter;
}

static IrValues copy_values(Arena *arena, IrValues values)
{
    return (IrValues){arena_copy(arena, values.items, values.count * sizeof(IrValue *)), values.count, 0};
}

void ir_region_end(IrBuilder *builder, IrValues yields)
{
    builder->region->yields = copy_values(builder->arena, yields);
    builder->region = builder->region->parent;
}

void ir_region_dissolve(IrBuilder *builder)
{
    IrRegion *region = builder->region;
    IrRegion *parent = builder->region = region->parent;
    IR_EACH_OP (op, region) {
        VECTOR_PUSH(builder->arena, &parent->ops, op);
        for (size_t i = 0; i < op->results.count; i++)
            op->results.items[i]->region = parent;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            op->regions[i]->parent = parent;
    }
}

static bool can_share(IrOpcode code, IrValues operands, const IrAttributes *attributes)
{
    if (code == IR_LOAD)
        return !operands.items[0]->is_buffer;
    if (code == IR_VECTOR || code == IR_LANE || code == IR_SHUFFLE)
        return true;
    if (code == IR_CALL && attributes->callee->is_elementary)
        return true;
    if (code == IR_RUNTIME)
        return attributes->integer == IR_RUNTIME_PURE;
    /* These cost nothing to make again, and a second owner would force a copy at the first write. */
    if (code == IR_UNDEFINED || code == IR_LIST_NEW || code == IR_LIST_FILL)
        return false;
    if (code == IR_SPECIALIZES || code == IR_HAS_TANGENTS) /* each is settled by where it stands */
        return false;
    if (attributes->callee || code == IR_IF || code == IR_LOOP || code == IR_MAP)
        return false;
    return !(ir_op_info(code)->traits & IR_TRAIT_SCHEDULED);
}

/* It lasts until the next one is made. */
static Buffer sharing_key(IrBuilder *builder, IrOpcode code, IrValues operands, IrTypes results,
                          const IrAttributes *attributes)
{
    Buffer *key = &builder->key;
    key->arena = builder->arena;
    key->length = 0;
    int64_t head[2] = {(int64_t)code + 256 * (int64_t)operands.count, attributes->integer};
    buffer_append(key, (const char *)head, sizeof head);
    buffer_append(key, (const char *)operands.items, operands.count * sizeof(IrValue *));
    buffer_append(key, (const char *)results.items, results.count * sizeof(IrType *));
    if (code == IR_PERMUTE)
        buffer_append(key, (const char *)attributes->axes, sizeof attributes->axes);
    if (code == IR_CALL)
        buffer_append(key, (const char *)&attributes->callee->id, sizeof attributes->callee->id);
    else if (attributes->foreign)
        buffer_append(key, (const char *)&attributes->foreign, sizeof(const IrForeign *));
    else if (code == IR_DATA)
        buffer_append(key, (const char *)&attributes->text, sizeof attributes->text);
    else
        buffer_append(key, attributes->text, attributes->length);
    return *key;
}

IrOp *ir_append(IrBuilder *builder, IrOpcode code, IrValues operands, IrTypes results,
                const IrAttributes *attributes)
{
    static const IrAttributes no_attributes;
    Arena *arena = builder->arena;
    attributes = attributes ? attributes : &no_attributes;
    IrOp *op = NULL;
    Buffer key = {0};
    /* A check has no result to say where it is, so the map holds a value that stands for the op. */
    if (can_share(code, operands, attributes)) {
        key = sharing_key(builder, code, operands, results, attributes);
        const IrValue *known = map_get(&builder->shared, key.bytes, key.length);
        if (known && ir_region_within(builder->region, known->region))
            return known->op;
    }
    op = ARENA_NEW(arena, IrOp);
    *op = (IrOp){.code = code,
                 .operands = copy_values(arena, operands),
                 .attributes = *attributes,
                 .span = builder->span};
    op->results = (IrValues){ARENA_ARRAY(arena, IrValue *, results.count), results.count, 0};
    for (size_t i = 0; i < results.count; i++) {
        op->results.items[i] = new_value(builder, builder->region, results.items[i], i);
        op->results.items[i]->op = op;
    }
    VECTOR_PUSH(arena, &builder->region->ops, op);
    if (key.length) {
        const IrValue *marker =
            results.count
                ? op->results.items[0]
                : arena_copy(arena, &(IrValue){.op = op, .region = builder->region}, sizeof(IrValue));
        map_put(arena, &builder->shared, key.bytes, key.length, marker);
    }
    return op;
}

IrValue *ir_append_one(IrBuilder *builder, IrOpcode code, IrValues operands, const IrType *type,
                       const IrAttributes *attributes)
{
    return ir_append(builder, code, operands, (IrTypes){&type, 1, 0}, attributes)->results.items[0];
}

IrValue *ir_index(IrBuilder *builder, int64_t value)
{
    return ir_constant_integer(builder->module, IR_I64, value);
}

IrValue *ir_bool(IrBuilder *builder, bool value)
{
    return ir_constant_integer(builder->module, IR_BOOL, value);
}

IrValue *ir_number_like(IrBuilder *builder, const IrValue *like, double value)
{
    return ir_constant_real(builder->module, like->type->element, value);
}

IrValue *ir_text(IrBuilder *builder, const char *bytes, size_t length)
{
    IrAttributes attributes = {.text = arena_text(builder->arena, bytes, length), .length = length};
    return ir_append_one(builder, IR_TEXT, IR_NO_VALUES, ir_type_opaque(builder->module, IR_TYPE_TEXT),
                         &attributes);
}

IrValue *ir_placeholder(IrBuilder *builder, const IrType *type)
{
    if (type->kind == IR_TYPE_SCALAR)
        return ir_constant_integer(builder->module, type->element, 0);
    if (type->kind == IR_TYPE_TEXT)
        return ir_text(builder, "", 0);
    if (type->kind == IR_TYPE_LIST)
        return ir_list_new(builder, type->item);
    if (type->kind != IR_TYPE_TENSOR || !builder->module->checks_nan)
        return ir_append_one(builder, IR_UNDEFINED, IR_NO_VALUES, type, NULL);
    /* The search for NaN looks at every tensor. */
    IrShape shape = {.rank = type->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = ir_index(builder, type->dims[axis] == IR_DYNAMIC ? 0 : type->dims[axis]);
    return ir_cast(builder, ir_zeros(builder, type->element, shape), type);
}

IrValue *ir_list_new(IrBuilder *builder, const IrType *item)
{
    return ir_append_one(builder, IR_LIST_NEW, IR_NO_VALUES, ir_type_list(builder->module, item), NULL);
}

IrValue *ir_list_fill(IrBuilder *builder, IrValue *length, IrValue *item)
{
    return ir_append_one(builder, IR_LIST_FILL, IR_VALUES(length, item),
                         ir_type_list(builder->module, item->type), NULL);
}

/* The length of a short list that is written out in the program, or -1. */
static int64_t literal_length(const IrValue *list)
{
    enum { LONGEST = 32 };
    int64_t length = 0;
    for (; ir_defined_by(list, IR_LIST_APPEND) && length < LONGEST; length++) {
        if (list->op->attributes.integer == IR_LIST_FRONT)
            return -1;
        list = list->op->operands.items[0];
    }
    return ir_defined_by(list, IR_LIST_NEW) ? length : -1;
}

IrValue *ir_list_length(IrBuilder *builder, IrValue *list)
{
    if (ir_defined_by(list, IR_LIST_FILL))
        return list->op->operands.items[0];
    int64_t length = literal_length(list);
    if (length >= 0)
        return ir_index(builder, length);
    return ir_append_one(builder, IR_LIST_LENGTH, IR_VALUES(list), ir_type_scalar(builder->module, IR_I64),
                         NULL);
}

IrValue *ir_list_get(IrBuilder *builder, IrValue *list, IrValue *index)
{
    int64_t length = literal_length(list);
    if (ir_is_constant(index) && index->integer >= 0 && index->integer < length) {
        while (--length > index->integer)
            list = list->op->operands.items[0];
        return list->op->operands.items[1];
    }
    return ir_append_one(builder, IR_LIST_GET, IR_VALUES(list, index), list->type->item, NULL);
}

IrValue *ir_list_take(IrBuilder *builder, IrValue **list, IrValue *index)
{
    const IrType *types[] = {(*list)->type, (*list)->type->item};
    IrOp *op = ir_append(builder, IR_LIST_TAKE, IR_VALUES(*list, index), (IrTypes){types, 2, 0}, NULL);
    *list = op->results.items[0];
    return op->results.items[1];
}

IrValue *ir_list_set(IrBuilder *builder, IrValue *list, IrValue *index, IrValue *item)
{
    item = ir_cast(builder, item, list->type->item);
    return ir_append_one(builder, IR_LIST_SET, IR_VALUES(list, index, item), list->type, NULL);
}

IrValue *ir_list_append(IrBuilder *builder, IrValue *list, IrValue *item)
{
    return ir_list_push(builder, list, item, IR_LIST_BACK);
}

IrValue *ir_list_push(IrBuilder *builder, IrValue *list, IrValue *item, IrListEnd end)
{
    item = ir_cast(builder, item, list->type->item);
    return ir_append_one(builder, IR_LIST_APPEND, IR_VALUES(list, item), list->type,
                         &(IrAttributes){.integer = end});
}

IrValue *ir_list_pop(IrBuilder *builder, IrValue *list, IrListEnd end)
{
    return ir_append_one(builder, IR_LIST_POP, IR_VALUES(list), list->type, &(IrAttributes){.integer = end});
}

IrValue *ir_list_peek(IrBuilder *builder, IrValue *list, IrListEnd end)
{
    if (end == IR_LIST_FRONT)
        return ir_list_get(builder, list, ir_index(builder, 0));
    return ir_list_get(builder, list,
                       ir_subtract(builder, ir_list_length(builder, list), ir_index(builder, 1)));
}

IrValue *ir_box_make(IrBuilder *builder, IrValues leaves)
{
    return ir_append_one(builder, IR_BOX_MAKE, leaves, ir_type_opaque(builder->module, IR_TYPE_BOX), NULL);
}

IrValues ir_box_get(IrBuilder *builder, IrValue *box, IrTypes leaves)
{
    /* In an arm that a tag will never choose, the box may hold other leaves than those asked for. */
    IrValues made = ir_defined_by(box, IR_BOX_MAKE) ? box->op->operands : IR_NO_VALUES;
    bool fits = made.count == leaves.count;
    for (size_t i = 0; fits && i < made.count; i++)
        fits = made.items[i]->type == leaves.items[i];
    if (fits)
        return copy_values(builder->arena, made);
    return ir_append(builder, IR_BOX_GET, IR_VALUES(box), leaves, NULL)->results;
}
