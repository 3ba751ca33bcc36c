#include "lower/raising.h"

#include <string.h>

#include "lower/flow.h"
#include "lower/layout.h"

bool raising_is_source(const Expression *expression)
{
    if (expression->kind != EXPRESSION_INTRINSIC)
        return false;
    return expression->intrinsic.id == INTRINSIC_CHECK ||
           (expression->intrinsic.id == INTRINSIC_CONVERT && span_is_user(expression->span) &&
            type_element(expression->type)->kind == TYPE_INTEGER);
}

void raising_extend_types(Lowering *lowering, IrTypes *types)
{
    VECTOR_PUSH(lowering->arena, types, ir_type_scalar(lowering->module, IR_BOOL));
    VECTOR_PUSH(lowering->arena, types, ir_type_opaque(lowering->module, IR_TYPE_TEXT));
}

void raise_text(Body *body, IrValue *text)
{
    slot_set(body, body->raised, leaves_of_one(body, text));
    flow_set(body, body->raised == &body->escaped ? EXIT_ESCAPE : EXIT_RAISE);
}

static IrValue *text_from(Body *body, const char *function, unsigned flags, IrValues operands)
{
    const IrType *text = ir_type_opaque(body->builder->module, IR_TYPE_TEXT);
    return ir_runtime(body->builder, function, IR_RUNTIME_PURE | flags, operands, (IrTypes){&text, 1, 0})
        .items[0];
}

static IrValue *show(Body *body, IrValue *x)
{
    IrBuilder *builder = body->builder;
    if (x->type->kind == IR_TYPE_TEXT)
        return x;
    IrElement element = x->type->element;
    if (element == IR_U64)
        return text_from(body, "faber_text_from_u64", 0, IR_VALUES(x));
    if (!ir_element_is_float(element))
        return text_from(body, "faber_text_from_i64", 0, IR_VALUES(ir_convert(builder, x, IR_I64)));
    x = ir_unary(builder, IR_STOP, x);
    IrValue *is_positional = ir_bool(builder, false);
    return element == IR_F64 ? text_from(body, "faber_text_from_f64", 0, IR_VALUES(x, is_positional))
                             : text_from(body, "faber_text_from_f32", 0,
                                         IR_VALUES(ir_convert(builder, x, IR_F32), is_positional));
}

static IrValue *append(Body *body, IrValue *head, IrValue *tail)
{
    return head ? text_from(body, "faber_text_append", IR_RUNTIME_CONSUMES, IR_VALUES(head, tail)) : tail;
}

/* The message, with its holes `{0}`, `{1}`… filled. */
static IrValue *fill(Body *body, const char *message, IrValues arguments)
{
    IrValue *text = NULL;
    for (const char *at = strchr(message, '{'); at; at = strchr(at + 1, '{')) {
        size_t hole = (size_t)(at[1] - '0');
        if (hole >= arguments.count || at[2] != '}')
            continue;
        text = append(body, text, ir_text(body->builder, message, (size_t)(at - message)));
        text = append(body, text, show(body, arguments.items[hole]));
        message = at + 3;
    }
    return append(body, text, ir_text(body->builder, message, strlen(message)));
}

void raise_unless(Body *body, IrValue *condition, const char *message, IrValues arguments)
{
    IrBuilder *builder = body->builder;
    IrValue *holds = ir_all(builder, condition);
    if (ir_is_number(holds, 1))
        return;
    Arm passed = arm_begin(body);
    arm_end(body, &passed);
    Arm failed = arm_begin(body);
    raise_text(body, fill(body, message, ir_at_first_false(builder, condition, arguments)));
    arm_end(body, &failed);
    arms_fork(body, holds, &passed, &failed);
}

void raise_if_flagged(Body *body, IrValues results)
{
    if (!flow_is_running(body))
        return;
    Arm failed = arm_begin(body);
    raise_text(body, results.items[results.count - 1]);
    arm_end(body, &failed);
    Arm passed = arm_begin(body);
    arm_end(body, &passed);
    arms_fork(body, results.items[results.count - RAISED_LEAF_COUNT], &failed, &passed);
}
