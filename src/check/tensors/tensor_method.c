#include "check/tensors/tensor_method.h"

#include <string.h>

#include "check/calls/call.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/names/suggestion.h"
#include "check/statements/assign.h"
#include "check/tensors/index.h"
#include "check/tensors/product.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"
#include "check/values/literal.h"

/* `receiver` is a scalar or a tensor that may be repeated. */
typedef Expression *TensorMethod(Checker *checker, Block *prefix, Expression *receiver, const Call *call);

static Expression *method_rank(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    (void)prefix;
    return build_integer(checker, (int64_t)receiver->type->rank, call->span);
}

static Expression *method_dim(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    (void)prefix;
    size_t axis = 0;
    if (!shape_axis(checker, receiver->type, call_argument(checker, call, 1, NULL), &axis))
        return build_error(checker, call->span);
    return build_size(checker, receiver->type->sizes[axis], call->span);
}

static Expression *method_shape(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    (void)prefix;
    Shape shape = type_shape(receiver->type);
    return build_shape(checker, &shape, call->span);
}

static bool read_shape(Checker *checker, Block *prefix, const Call *call, size_t index, bool allows_blank,
                       Shape *shape)
{
    if (index < call->values.count)
        return shape_of_value(checker, prefix, call->values.items[index], call->hint, allows_blank, shape);
    return shape_argument(checker, prefix, call->trees.items[index - call->values.count], call->hint,
                          allows_blank, shape);
}

static Expression *method_reshape(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    Shape shape = {0};
    if (!read_shape(checker, prefix, call, 1, true, &shape))
        return build_error(checker, call->span);
    return tensor_reshape(checker, receiver, shape, call->span);
}

static Expression *method_matmul(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    Expression *other = prefix_split(checker, prefix, call_argument(checker, call, 1, NULL));
    return is_error(other) ? other : tensor_matmul(checker, receiver, other, "matmul", call->span);
}

static Expression *find_element(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    Expression *position = prefix_split(checker, prefix, call_argument(checker, call, 1, NULL));
    if (position->type->kind == TYPE_INTEGER)
        position = literal_list(checker, &position, 1, NULL, position->span);
    return is_error(position) ? position : index_by_list(checker, receiver, position, call->span);
}

static Expression *method_get(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    Expression *element = find_element(checker, prefix, receiver, call);
    return is_error(element) ? element : coerce(checker, element, type_nullable(checker, element->type));
}

static Expression *method_set(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    Expression *element = prefix_split(checker, prefix, find_element(checker, prefix, receiver, call));
    Expression *value = coerce(checker, call_argument(checker, call, 2, element->type), element->type);
    if (!place_allow_write(checker, element, true))
        return build_error(checker, call->span);
    emit_assign(checker, prefix, element, value);
    return build_void(checker, call->span);
}

static Expression *method_from_flat(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    const Type *list = type_list(checker, receiver->type->element);
    Expression *items =
        prefix_keep(checker, prefix, coerce(checker, call_argument(checker, call, 1, list), list));
    Shape shape = {0};
    if (!read_shape(checker, prefix, call, 2, false, &shape))
        return build_error(checker, call->span);
    const Type *type =
        shape_validate(checker, type_tensor(checker, FORM_PLAIN, list->element, &shape), call->span);
    /* A wrong count is a trap, which nothing catches. */
    Frame frame;
    frame_enter(checker, &frame, checker->frame->module, checker->frame->space);
    frame.traps_failures = true;
    Expression *tensor = convert_value(checker, items, type, NULL, call->span);
    frame_leave(checker);
    return tensor;
}

static Expression *method_create(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    const Type *element = receiver->type->element;
    Expression *value =
        prefix_hold(checker, prefix, coerce(checker, call_argument(checker, call, 1, element), element));
    Shape shape = {0};
    if (!read_shape(checker, prefix, call, 2, false, &shape) || is_error(value))
        return build_error(checker, call->span);
    value = tensor_broadcast(checker, coerce_settled(checker, value), &shape, call->span);
    return coerce(checker, value, type_tensor(checker, FORM_PLAIN, element, &shape));
}

static Expression *method_swizzle(Checker *checker, Block *prefix, Expression *receiver, const Call *call)
{
    (void)prefix;
    static const char lanes[] = "xyzw";
    const Type *type = receiver->type;
    const Expression *letters = call_argument(checker, call, 1, NULL);
    int64_t width = 0;
    bool is_valid = letters->kind == EXPRESSION_TEXT && letters->text.length && type->rank == 1 &&
                    size_is_constant(type->sizes[0], &width);
    Expression *result = build_node(checker, EXPRESSION_TENSOR, type, call->span, NULL, 0);
    for (size_t i = 0; is_valid && i < letters->text.length; i++) {
        const char *lane = memchr(lanes, letters->text.bytes[i], sizeof lanes - 1);
        is_valid = lane && lane - lanes < width;
        if (is_valid)
            VECTOR_PUSH(checker->arena, &result->operands,
                        index_row(checker, receiver, build_integer(checker, lane - lanes, call->span)));
    }
    if (!is_valid)
        return is_error(letters) ? build_error(checker, call->span)
                                 : report_error(checker, letters->span,
                                                MESSAGE(MESSAGE_WRONG_LANES, spell_type(checker, type)));
    Shape shape = {1, {size_constant(checker->sizes, (int64_t)result->operands.count)}};
    result->type = type_tensor(checker, type->form, type->element, &shape);
    return result;
}

static const struct {
    const char *name;
    TensorMethod *check;
    size_t argument_count;
    bool takes_scalars;
} methods[] = {
    {"rank", method_rank, 0, true},          {"dim", method_dim, 1, false},
    {"shape", method_shape, 0, true},        {"reshape", method_reshape, 1, true},
    {"matmul", method_matmul, 1, false},     {"get", method_get, 1, false},
    {"set", method_set, 2, false},           {"from_flat", method_from_flat, 2, false},
    {"structa", method_from_flat, 2, false}, {"create", method_create, 2, false},
    {"swizzle", method_swizzle, 1, false},
};

void tensor_method_offer(Suggestion *suggestion)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        suggestion_offer(suggestion, methods[i].name);
}

Expression *tensor_method_call(Checker *checker, const char *name, const Call *call)
{
    Expression *receiver = call->values.items[0];
    bool is_tensor = receiver->type->kind == TYPE_TENSOR;
    Slot *launch_index = checker->frame->launch_index;
    if (launch_index && is_tensor && !strcmp(name, "sum") && call_argument_count(call) == 1)
        return call_prelude(checker, "block_sum", NULL, call->span,
                            OPERANDS(receiver, build_variable(checker, launch_index, call->span)));
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (strcmp(methods[i].name, name) != 0 || (!is_tensor && !methods[i].takes_scalars))
            continue;
        size_t count = methods[i].argument_count + 1;
        if (!call_has_arguments(checker, call, name, count, count, true))
            return call_abandon(checker, call);
        Block prefix = {0};
        Expression *result = methods[i].check(checker, &prefix, prefix_pin(checker, &prefix, receiver), call);
        return build_sequence(checker, &prefix, result);
    }
    return NULL;
}
