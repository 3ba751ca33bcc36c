#include "lower/checks.h"

#include <assert.h>
#include <inttypes.h>

#include "lower/flow.h"
#include "lower/instances.h"
#include "lower/layout.h"
#include "lower/raising.h"
#include "lower/ranges.h"
#include "lower/sizes.h"

static bool is_settled(Body *body, const IrValue *condition)
{
    if (!flow_is_running(body) || ir_is_number(condition, 1))
        return true;
    const IrRegion *checked = map_get_pointer(&body->checked, condition);
    return checked && ir_region_within(body->builder->region, checked);
}

bool require_worded(Body *body, IrValue *condition, const char *message, IrValues arguments)
{
    if (body->raises_checks && !is_settled(body, condition)) {
        raise_unless(body, condition, message, arguments);
    } else if (!is_settled(body, condition)) {
        ir_check(body->builder, condition, message, arguments);
        if (ir_is_constant(condition))
            flow_trap(body);
        else
            map_put_pointer(body->arena, &body->checked, condition, body->builder->region);
    }
    return flow_is_running(body);
}

bool require_detailed(Body *body, IrValue *condition, MessageId message, IrValues arguments,
                      const char *detail, const char *second_detail)
{
    if (is_settled(body, condition))
        return flow_is_running(body);
    /* The arguments' holes are left for the running program to fill. */
    const char *texts[] = {"{0}", "{1}", "{2}", NULL, NULL};
    size_t count = arguments.count;
    assert(count + 2 <= COUNT_OF(texts));
    if (detail)
        texts[count++] = detail;
    if (second_detail)
        texts[count++] = second_detail;
    return require_worded(body, condition, message_text(body->arena, (Message){message, texts, count}),
                          arguments);
}

bool require(Body *body, IrValue *condition, MessageId message, IrValues arguments)
{
    return require_detailed(body, condition, message, arguments, NULL, NULL);
}

IrValue *test_at_most(Body *body, IrValue *value, IrValue *greatest)
{
    Range range = range_of(body, value);
    if (value == greatest || range.below == greatest || range.greatest <= range_of(body, greatest).least)
        return ir_bool(body->builder, true);
    return ir_binary(body->builder, IR_LESS_EQUAL, value, greatest);
}

IrValue *test_both(Body *body, IrValue *first, IrValue *second)
{
    if (ir_is_constant(first))
        return first->integer ? second : first;
    if (ir_is_constant(second))
        return second->integer ? first : second;
    return ir_binary(body->builder, IR_AND, first, second);
}

bool require_index(Body *body, IrValue *index, IrValue *count, MessageId message)
{
    Range range = range_of(body, index);
    if (range.least >= 0 && (range.below == count || range.greatest < range_of(body, count).least))
        return true;
    IrBuilder *builder = body->builder;
    IrValue *is_within =
        ir_binary(builder, IR_LESS, ir_convert(builder, index, IR_U64), ir_convert(builder, count, IR_U64));
    return require(body, is_within, message, IR_VALUES(index, count));
}

static bool is_fixed_by_source(const Type *type)
{
    for (size_t axis = 0; axis < type->rank; axis++) {
        if (type->sizes[axis] && type->sizes[axis]->is_run_time)
            return false;
    }
    return true;
}

static bool refuse_shape(Body *body, Message message)
{
    Span span = body->builder->span;
    diagnostic_error(body->lowering->diagnostics, instance_user_span(body->instance, span), message);
    body->lowering->failed = true;
    flow_trap(body);
    return false;
}

static const char *describe_shape(Body *body, const IrShape *shape)
{
    Buffer out = {.arena = body->arena};
    for (int axis = 0; axis < shape->rank; axis++)
        buffer_format(&out, "%s%" PRId64, axis ? ", " : "[", shape->sizes[axis]->integer);
    buffer_append_char(&out, ']');
    return buffer_text(&out);
}

static bool accept_fixed_shape(Body *body, const IrShape *shape, int64_t element_limit)
{
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->sizes[axis]->integer;
        if (size < 0)
            return refuse_shape(body,
                                MESSAGE(MESSAGE_SHAPE_NEGATIVE, arena_format(body->arena, "%" PRId64, size)));
        count *= size ? (double)size : 1;
    }
    if (count > (double)element_limit)
        return refuse_shape(body, MESSAGE(MESSAGE_SHAPE_TOO_LARGE, describe_shape(body, shape)));
    return true;
}

static bool require_size_within(Body *body, IrValue *size, int64_t limit)
{
    Range range = range_of(body, size);
    if (range.least >= 0 && range.greatest <= limit)
        return true;
    IrBuilder *builder = body->builder;
    IrValue *is_within = ir_binary(builder, IR_LESS_EQUAL, ir_convert(builder, size, IR_U64),
                                   ir_constant_integer(builder->module, IR_U64, limit));
    return require(body, is_within, MESSAGE_TRAP_SIZE_RANGE, IR_VALUES(size));
}

/* The constant sizes use up part of the limit, so one dynamic size needs one comparison. */
static bool require_sizes(Body *body, const IrShape *shape, int64_t element_limit)
{
    int64_t limit = element_limit;
    int dynamic_count = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        IrValue *size = shape->sizes[axis];
        if (!ir_is_constant(size))
            dynamic_count++;
        else if (!require_size_within(body, size, limit))
            return false;
        else if (size->integer)
            limit /= size->integer;
    }
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!ir_is_constant(shape->sizes[axis]) && !require_size_within(body, shape->sizes[axis], limit))
            return false;
    }
    if (dynamic_count < 2)
        return true;
    IrBuilder *builder = body->builder;
    IrElement real = builder->module->target.has_runtime ? IR_F64 : IR_F32;
    IrValue *count = ir_convert(builder, shape->sizes[0], real);
    for (int axis = 1; axis < shape->rank; axis++)
        count = ir_multiply(builder, count, ir_convert(builder, shape->sizes[axis], real));
    IrValue *fits =
        ir_binary(builder, IR_LESS_EQUAL, count, ir_number_like(builder, count, (double)element_limit));
    return require(body, fits, MESSAGE_TRAP_SHAPE_TOO_LARGE, IR_VALUES(count));
}

bool require_shape(Body *body, const Type *type, IrShape *shape)
{
    shape->rank = type->kind == TYPE_TENSOR ? (int)type->rank : 0;
    bool is_constant = true;
    for (int axis = 0; axis < shape->rank; axis++) {
        const Size *size = type->sizes[axis];
        shape->sizes[axis] = size ? size_checked(body, size) : ir_index(body->builder, 0);
        is_constant &= ir_is_constant(shape->sizes[axis]);
    }
    if (!flow_is_running(body))
        return false;
    int64_t element_limit = LARGEST_SIZE / ir_element_size(layout_element(type));
    if (is_constant && is_fixed_by_source(type))
        return accept_fixed_shape(body, shape, element_limit);
    return require_sizes(body, shape, element_limit);
}
