#include "lower/expressions.h"

#include "lower/calls.h"
#include "lower/checks.h"
#include "lower/closures.h"
#include "lower/comptime.h"
#include "lower/flow.h"
#include "lower/intrinsics.h"
#include "lower/layout.h"
#include "lower/lists.h"
#include "lower/places.h"
#include "lower/raising.h"
#include "lower/sizes.h"
#include "lower/statements.h"

/* The leaves of all its operands in turn. */
static IrValues lower_operands(Body *body, const Expression *expression)
{
    size_t mark = body->forks.count;
    IrValues leaves = {0};
    for (size_t i = 0; i < expression->operands.count && flow_resume(body); i++) {
        ir_values_extend(body->arena, &leaves, lower_expression(body, expression->operands.items[i]));
        if (body->forks.count == mark || !flow_is_running(body))
            continue;
        /* Operands that can fail each open a fork, and those so far must outlive its closing. */
        Slot *so_far = ARENA_NEW(body->arena, Slot);
        slot_set(body, so_far, leaves);
        forks_limit(body, mark);
        if (so_far->leaves.items != leaves.items)
            leaves = so_far->leaves;
        slot_set(body, so_far, IR_NO_VALUES);
    }
    flow_resume(body);
    body->builder->span = expression->span;
    return leaves;
}

static IrValues make_union(Body *body, const Type *type, size_t member, IrValues payload)
{
    IrValues leaves = leaves_of_one(body, ir_index(body->builder, (int64_t)member));
    for (size_t i = 0; i < type->member_count; i++) {
        const Type *held = type->members[i].type;
        if (i == member)
            ir_values_extend(body->arena, &leaves, payload);
        else if (type->is_recursive)
            ir_values_extend(body->arena, &leaves,
                             leaves_placeholders(body, layout_erased(body->lowering, held)));
        else
            ir_values_extend(body->arena, &leaves, leaves_unused(body, held));
    }
    return leaves_box(body, leaves, type);
}

/* The recursive types whose blanks are being made. */
typedef struct Nesting {
    const Type *type;
    const struct Nesting *outer;
} Nesting;

static IrValues blank(Body *body, const Type *type, const Nesting *outer)
{
    IrBuilder *builder = body->builder;
    for (const Nesting *nesting = outer; nesting; nesting = nesting->outer) {
        if (nesting->type == type)
            return leaves_unused(body, type);
    }
    Nesting nesting = {type, outer};
    IrValues leaves = {0};
    IrShape shape;
    switch (type->kind) {
    case TYPE_BOOL:
    case TYPE_INTEGER:
    case TYPE_FLOAT:
    case TYPE_COMPLEX:
    case TYPE_TENSOR:
        if (!require_shape(body, type, &shape))
            return leaves_unused(body, type);
        while (leaves.count < layout_count(body->lowering, type))
            VECTOR_PUSH(body->arena, &leaves, ir_zeros(builder, layout_element(type), shape));
        return leaves;
    case TYPE_TEXT: return leaves_of_one(body, ir_text(builder, "", 0));
    case TYPE_TABLE:
        return ir_runtime(builder, "faber_table_new", IR_RUNTIME_PURE, IR_NO_VALUES,
                          layout_erased(body->lowering, type));
    case TYPE_LIST: return list_literal(body, type, 0, IR_NO_VALUES);
    case TYPE_RECORD:
        for (size_t i = 0; i < type->member_count; i++)
            ir_values_extend(body->arena, &leaves, blank(body, type->members[i].type, &nesting));
        return leaves_box(body, leaves, type);
    case TYPE_UNION:
        if (type->member_count > 0)
            leaves = blank(body, type->members[0].type, &nesting);
        return make_union(body, type, 0, leaves);
    case TYPE_VOID:
    case TYPE_FUNCTION:
    case TYPE_PENDING: break;
    }
    return leaves_unused(body, type);
}

static IrValues lower_conditional(Body *body, const Expression *expression)
{
    IrValue *condition = lower_scalar(body, expression->operands.items[0]);
    if (!flow_is_running(body))
        return IR_NO_VALUES;
    if (ir_is_constant(condition))
        return lower_expression(body, expression->operands.items[condition->integer ? 1 : 2]);

    Slot *result = ARENA_NEW(body->arena, Slot);
    result->is_outcome = true;
    Arm arms[2];
    for (int side = 0; side < 2; side++) {
        arms[side] = arm_begin(body);
        IrValues value = lower_expression(body, expression->operands.items[1 + side]);
        if (flow_is_running(body))
            slot_set(body, result, value);
        arm_end(body, &arms[side]);
    }
    body->builder->span = expression->span;
    arms_join(body, condition, &arms[0], &arms[1]);
    result->is_outcome = false;
    IrValues leaves = result->leaves;
    slot_set(body, result, IR_NO_VALUES);
    flow_resume(body);
    return leaves;
}

static IrValue *pack(IrBuilder *builder, const IrType *tensor, IrShape shape, IrValues elements)
{
    if (ir_type_count(tensor) != IR_DYNAMIC)
        return ir_pack(builder, tensor, elements);
    int64_t count = (int64_t)elements.count;
    IrValue *flat = ir_pack(builder, ir_type_tensor(builder->module, tensor->element, 1, &count), elements);
    return ir_reshape(builder, flat, shape);
}

static IrValues lower_tensor(Body *body, const Type *type, IrValues elements)
{
    IrShape shape;
    if (type->rank == 0 || !require_shape(body, type, &shape))
        return elements;
    const IrType *tensor = layout_of(body->lowering, &body->scope, type).items[0];
    size_t part_count = layout_count(body->lowering, type);
    IrValues parts = {0};
    for (size_t part = 0; part < part_count; part++) {
        IrValues own = {0};
        for (size_t i = part; i < elements.count; i += part_count)
            VECTOR_PUSH(body->arena, &own, elements.items[i]);
        VECTOR_PUSH(body->arena, &parts, pack(body->builder, tensor, shape, own));
    }
    return parts;
}

/* The kinds that evaluate all their operands first. */
static IrValues lower_strict(Body *body, const Expression *expression)
{
    IrValues operands = lower_operands(body, expression);
    if (!flow_is_running(body))
        return IR_NO_VALUES;
    const Type *type = expression->type;
    switch (expression->kind) {
    case EXPRESSION_RECORD: return leaves_box(body, operands, type);
    case EXPRESSION_LIST: return list_literal(body, type, expression->operands.count, operands);
    case EXPRESSION_TENSOR: return lower_tensor(body, type, operands);
    case EXPRESSION_UNION: return make_union(body, type, expression->member, operands);
    case EXPRESSION_TAG:
        return ir_values_part(leaves_unbox(body, operands, expression->operands.items[0]->type), 0, 1);
    case EXPRESSION_CALL_VALUE: {
        const Type *callee = expression->operands.items[0]->type;
        size_t count = layout_count(body->lowering, callee);
        return call_value(body, callee, ir_values_part(operands, 0, count), ir_values_from(operands, count));
    }
    default: break;
    }
    body->raises_checks = body->raised && raising_is_source(expression);
    IrValues results = lower_intrinsic(body, expression, operands);
    body->raises_checks = false;
    return results;
}

static IrValues lower_by_kind(Body *body, const Expression *expression)
{
    IrBuilder *builder = body->builder;
    const Type *type = expression->type;
    switch (expression->kind) {
    case EXPRESSION_INTEGER:
        return leaves_of_one(body,
                             ir_constant_integer(builder->module, layout_element(type), expression->integer));
    case EXPRESSION_FLOAT:
        return leaves_of_one(body, ir_constant_real(builder->module, layout_element(type), expression->real));
    case EXPRESSION_TEXT:
        return leaves_of_one(body, ir_text(builder, expression->text.bytes, expression->text.length));
    case EXPRESSION_DATA:
        return leaves_of_one(body, comptime_data(body, layout_of(body->lowering, &body->scope, type).items[0],
                                                 expression->text.bytes));
    case EXPRESSION_ZERO: return blank(body, type, NULL);
    case EXPRESSION_SIZE: return leaves_of_one(body, size_checked(body, expression->size));
    case EXPRESSION_VARIABLE: return variable_get(body, expression->variable);
    case EXPRESSION_FIELD:
    case EXPRESSION_PAYLOAD:
    case EXPRESSION_ELEMENT:
    case EXPRESSION_SLICE:
    case EXPRESSION_RETYPE: return lower_part(body, expression);
    case EXPRESSION_RECORD:
    case EXPRESSION_LIST:
    case EXPRESSION_TENSOR:
    case EXPRESSION_UNION:
    case EXPRESSION_TAG:
    case EXPRESSION_INTRINSIC:
    case EXPRESSION_CALL_VALUE: return lower_strict(body, expression);
    case EXPRESSION_CALL: return lower_call(body, expression);
    case EXPRESSION_GRADIENT: return lower_gradient(body, expression);
    case EXPRESSION_CLOSURE:
        return closure_make(body, expression->closure, variables_get(body, expression->closure->captures));
    case EXPRESSION_CONDITIONAL: return lower_conditional(body, expression);
    case EXPRESSION_SEQUENCE:
        lower_block(body, &expression->statements);
        flow_resume(body);
        return lower_expression(body, expression->operands.items[0]);
    }
    return IR_NO_VALUES;
}

IrValues lower_expression(Body *body, const Expression *expression)
{
    if (flow_is_running(body)) {
        body->builder->span = expression->span;
        IrValues leaves = lower_by_kind(body, expression);
        if (flow_is_running(body))
            return expression->kind == EXPRESSION_VARIABLE ? leaves
                                                           : leaves_conform(body, leaves, expression->type);
    }
    return leaves_unused(body, expression->type);
}

IrValue *lower_scalar(Body *body, const Expression *expression)
{
    return lower_expression(body, expression).items[0];
}
