#include "lower/lists.h"

#include "lower/layout.h"

/* From this many items on, constants are better copied from data than appended one by one. */
enum { DATA_LENGTH = 4 };

static IrValue *call_runtime(Body *body, const char *name, unsigned flags, IrValues operands,
                             const IrType *result)
{
    return ir_runtime(body->builder, name, flags, operands, (IrTypes){&result, 1, 0}).items[0];
}

static bool may_need_derivative(const Body *body, const IrValue *list)
{
    return body->lowering->program->has_gradients && ir_type_is_differentiable(list->type);
}

static IrValue *column_literal(Body *body, const IrType *type, IrValues column)
{
    IrBuilder *builder = body->builder;
    bool is_data = column.count >= DATA_LENGTH;
    for (size_t i = 0; i < column.count; i++)
        is_data &= ir_is_constant(column.items[i]);
    if (is_data) {
        int64_t length = (int64_t)column.count;
        IrValue *data =
            ir_pack(builder, ir_type_tensor(builder->module, type->item->element, 1, &length), column);
        return call_runtime(body, "faber_list_from_tensor", IR_RUNTIME_PURE, IR_VALUES(data), type);
    }
    IrValue *list = ir_list_new(builder, type->item);
    for (size_t i = 0; i < column.count; i++)
        list = ir_list_append(builder, list, column.items[i]);
    return list;
}

IrValues list_literal(Body *body, const Type *type, size_t count, IrValues items)
{
    IrTypes types = layout_of(body->lowering, &body->scope, type);
    IrValues list = {0};
    for (size_t leaf = 0; leaf < types.count; leaf++) {
        IrValues column = {0};
        for (size_t i = 0; i < count; i++)
            VECTOR_PUSH(body->arena, &column,
                        items.count ? items.items[i * types.count + leaf] : ir_bool(body->builder, false));
        VECTOR_PUSH(body->arena, &list, column_literal(body, types.items[leaf], column));
    }
    return list;
}

IrValues list_append(Body *body, IrValues list, IrValues item)
{
    IrValues longer = leaves_copy(body, list);
    for (size_t i = 0; i < list.count; i++)
        longer.items[i] = ir_list_append(body->builder, list.items[i],
                                         item.count ? item.items[i] : ir_bool(body->builder, false));
    return longer;
}

/* `change` may be NULL. */
static IrValue *copy_items(Body *body, IrValue *list, IrValue *start, IrValue *end, NumberChange *change)
{
    IrBuilder *builder = body->builder;
    IrValue *count = ir_subtract(builder, end, start);
    IrValue *empty = ir_list_new(builder, list->type->item);
    IrRegion *iteration = ir_loop_begin(builder, IR_VALUES(empty));
    IrValue *item = ir_list_get(builder, list, ir_add(builder, start, iteration->parameters.items[0]));
    if (change)
        item = list_change_numbers(body, item, change);
    IrValue *longer = ir_list_append(builder, iteration->parameters.items[1], item);
    ir_region_end(builder, IR_VALUES(ir_bool(builder, true), longer));
    return ir_loop(builder, count, IR_VALUES(empty), iteration).items[0];
}

IrValue *list_change_numbers(Body *body, IrValue *leaf, NumberChange *change)
{
    if (leaf->type->kind != IR_TYPE_LIST)
        return change(body, leaf);
    return copy_items(body, leaf, ir_index(body->builder, 0), ir_list_length(body->builder, leaf), change);
}

static IrValue *zeros_like(Body *body, IrValue *x)
{
    return ir_zeros(body->builder, x->type->element, ir_shape(body->builder, x));
}

IrValue *list_zeroed(Body *body, IrValue *leaf)
{
    return list_change_numbers(body, leaf, zeros_like);
}

IrValues list_slice(Body *body, IrValues list, IrValue *start, IrValue *end)
{
    IrValues part = leaves_copy(body, list);
    for (size_t i = 0; i < list.count; i++) {
        IrValue *leaf = list.items[i];
        part.items[i] = may_need_derivative(body, leaf)
                            ? copy_items(body, leaf, start, end, NULL)
                            : call_runtime(body, "faber_list_slice", IR_RUNTIME_PURE,
                                           IR_VALUES(leaf, start, end), leaf->type);
    }
    return part;
}

IrValues list_without_last(Body *body, IrValues list)
{
    IrValues shorter = leaves_copy(body, list);
    for (size_t i = 0; i < list.count; i++)
        shorter.items[i] = ir_list_pop(body->builder, list.items[i], IR_LIST_BACK);
    return shorter;
}

static IrValue *without_first(Body *body, IrValue *leaf)
{
    IrBuilder *builder = body->builder;
    if (!builder->module->exported)
        return ir_list_pop(builder, leaf, IR_LIST_FRONT);
    /* In exported C a list starts at a fixed place in the workspace, so its items have to move. */
    if (may_need_derivative(body, leaf))
        return copy_items(body, leaf, ir_index(builder, 1), ir_list_length(builder, leaf), NULL);
    return call_runtime(body, "faber_list_remove_first", IR_RUNTIME_PURE | IR_RUNTIME_CONSUMES,
                        IR_VALUES(leaf), leaf->type);
}

IrValues list_without_first(Body *body, IrValues list)
{
    IrValues shorter = leaves_copy(body, list);
    for (size_t i = 0; i < list.count; i++)
        shorter.items[i] = without_first(body, list.items[i]);
    return shorter;
}
