#include "check/calls/primitive.h"

#include <string.h>

#include "check/calls/call.h"
#include "check/calls/gradient.h"
#include "check/calls/query.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/statements/failure.h"
#include "check/tensors/complex.h"
#include "check/tensors/index.h"
#include "check/tensors/product.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"
#include "check/tensors/tensor_literal.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"
#include "check/values/expression.h"
#include "check/values/operator.h"

enum { PRIMITIVE_ARGUMENT_LIMIT = 12 };

/* One call, with its arguments checked and their statements in `prefix`. */
typedef struct Primitive {
    Intrinsic id;
    const char *name;
    const Call *call;
    Span span;
    Expression *values[PRIMITIVE_ARGUMENT_LIMIT];
    size_t count;
    Block prefix;
} Primitive;

static Expression *refuse(Checker *checker, const Primitive *primitive, size_t index)
{
    return report_error(
        checker, primitive->span,
        MESSAGE(MESSAGE_WRONG_OPERAND, primitive->name, spell_type(checker, primitive->values[index]->type)));
}

/* Whether it is right to apply it to the real and the imaginary parts in turn. */
static bool is_linear(const Primitive *primitive)
{
    Rule rule = intrinsic_row(primitive->id)->rule;
    return (rule != RULE_CONVERT && rule != RULE_REDUCE && rule != RULE_ARGSORT) ||
           primitive->id == INTRINSIC_CONVERT || primitive->id == INTRINSIC_REDUCE_SUM;
}

static Expression *build_result(Checker *checker, const Primitive *primitive, const Type *element,
                                const Shape *shape, size_t operand_count)
{
    return build_intrinsic(checker, primitive->id, shape_result(checker, element, shape, primitive->span),
                           primitive->span, primitive->values, operand_count);
}

static bool read_shape(Checker *checker, Primitive *primitive, size_t index, Shape *shape)
{
    return shape_of_value(checker, &primitive->prefix, primitive->values[index], primitive->call->hint,
                          primitive->id == INTRINSIC_RESHAPE, shape);
}

/* Gives their count, or NOT_FOUND after an error. */
static size_t read_axes(Checker *checker, const Primitive *primitive, size_t *axes)
{
    const Expression *list = primitive->values[1];
    if (list->kind != EXPRESSION_LIST || list->operands.count > RANK_LIMIT) {
        report_error(checker, list->span, MESSAGE(MESSAGE_NEEDS_CONSTANT));
        return NOT_FOUND;
    }
    for (size_t i = 0; i < list->operands.count; i++) {
        if (!shape_axis(checker, primitive->values[0]->type, list->operands.items[i], &axes[i]))
            return NOT_FOUND;
        for (size_t j = 0; j < i; j++) {
            if (axes[j] == axes[i]) {
                report_error(checker, list->span,
                             MESSAGE(MESSAGE_AXIS_TWICE, spell_number(checker, (int64_t)axes[i])));
                return NOT_FOUND;
            }
        }
    }
    return list->operands.count;
}

static Expression *check_convert(Checker *checker, Primitive *primitive)
{
    const Type *element = type_element(resolve_type(checker, primitive->call->types.items[0]));
    Expression *value = coerce_settled(checker, primitive->values[0]);
    if (element->has_error || !type_is_scalar(element))
        return element->has_error ? build_error(checker, primitive->span) : refuse(checker, primitive, 0);
    if (type_is_complex(element) && !is_linear(primitive))
        return report_error(checker, primitive->span,
                            MESSAGE(MESSAGE_WRONG_OPERAND, primitive->name, spell_type(checker, element)));
    if (primitive->id == INTRINSIC_CONVERT || type_element(value->type) == element)
        return convert_elements(checker, value, element, primitive->span);
    return build_intrinsic(checker, primitive->id, type_with_element(checker, value->type, element),
                           primitive->span, &value, 1);
}

static Expression *check_iota(Checker *checker, Primitive *primitive)
{
    Shape shape = {0};
    size_t axis = 0;
    if (!read_shape(checker, primitive, 0, &shape))
        return build_error(checker, primitive->span);
    Expression *result = build_result(checker, primitive, checker->common.integer, &shape, 0);
    if (is_error(result) || !shape_axis(checker, result->type, primitive->values[1], &axis))
        return build_error(checker, primitive->span);
    return build_axes(checker, result, &axis, 1);
}

static Expression *check_permute(Checker *checker, Primitive *primitive)
{
    const Type *type = primitive->values[0]->type;
    size_t axes[RANK_LIMIT];
    Shape shape = {.rank = read_axes(checker, primitive, axes)};
    if (shape.rank == NOT_FOUND)
        return build_error(checker, primitive->span);
    if (shape.rank != type->rank)
        return report_error(checker, primitive->span,
                            MESSAGE(MESSAGE_NOT_A_PERMUTATION, spell_type(checker, type)));
    if (!shape.rank)
        return primitive->values[0];
    for (size_t i = 0; i < shape.rank; i++)
        shape.sizes[i] = type->sizes[axes[i]];
    Expression *result =
        build_axes(checker, build_result(checker, primitive, type->element, &shape, 1), axes, shape.rank);
    return build_retype(checker, result, type_tensor(checker, type->form, type->element, &shape));
}

static Expression *check_rows(Checker *checker, Primitive *primitive)
{
    const Type *table = primitive->values[0]->type;
    if (primitive->values[1]->kind == EXPRESSION_LIST)
        primitive->values[1] =
            literal_as_tensor(checker, primitive->values[1], FORM_PLAIN, checker->common.integer);
    const Type *indices = primitive->values[1]->type;
    Shape shape = type_shape(indices);
    if (!table->rank || type_element(indices)->kind != TYPE_INTEGER)
        return refuse(checker, primitive, table->rank > 0);
    if (!shape_allows_rank(checker, shape.rank + table->rank - 1, primitive->span))
        return build_error(checker, primitive->span);
    for (size_t i = 1; i < table->rank; i++)
        shape.sizes[shape.rank++] = table->sizes[i];
    if (primitive->id == INTRINSIC_GATHER)
        return build_result(checker, primitive, table->element, &shape, 2);
    primitive->values[2] =
        coerce(checker, primitive->values[2], shape_result(checker, table->element, &shape, primitive->span));
    if (is_error(primitive->values[2]))
        return primitive->values[2];
    return build_intrinsic(checker, primitive->id, table, primitive->span, primitive->values, 3);
}

static Expression *check_window(Checker *checker, Primitive *primitive)
{
    const Type *type = primitive->values[0]->type;
    SizeTable *sizes = checker->sizes;
    Shape shape = type_shape(type);
    size_t axis = 0;
    const Size *width = size_hoist(checker, &primitive->prefix, primitive->values[2]);
    const Size *step = size_hoist(checker, &primitive->prefix, primitive->values[3]);
    if (!shape_axis(checker, type, primitive->values[1], &axis) ||
        !shape_allows_rank(checker, shape.rank + 1, primitive->span))
        return build_error(checker, primitive->span);
    shape.sizes[axis] =
        size_add(sizes, size_divide(sizes, size_subtract(sizes, shape.sizes[axis], width), step),
                 size_constant(sizes, 1));
    shape.sizes[shape.rank++] = width;
    primitive->values[1] =
        build_node(checker, EXPRESSION_SIZE, checker->common.integer, primitive->span, NULL, 0);
    primitive->values[1]->size = step;
    return build_axes(checker, build_result(checker, primitive, type->element, &shape, 2), &axis, 1);
}

static Expression *check_convolve(Checker *checker, Primitive *primitive)
{
    Expression **values = primitive->values;
    size_t count = intrinsic_row(primitive->id)->operand_count;
    Shape shape = {0};
    if (!read_shape(checker, primitive, 2, &shape))
        return build_error(checker, primitive->span);
    for (size_t i = 2; i < count; i++)
        values[i] = coerce_index(checker, values[i + 1]);
    return build_result(checker, primitive, values[0]->type->element, &shape, count);
}

static Expression *check_reduce(Checker *checker, Primitive *primitive)
{
    const Type *type = primitive->values[0]->type;
    size_t axes[RANK_LIMIT];
    size_t count = read_axes(checker, primitive, axes);
    if (!count || count == NOT_FOUND)
        return count ? build_error(checker, primitive->span) : primitive->values[0];
    bool is_dropped[RANK_LIMIT] = {0};
    for (size_t i = 0; i < count; i++)
        is_dropped[axes[i]] = true;
    Shape shape = {0};
    for (size_t i = 0; i < type->rank; i++) {
        if (is_dropped[i])
            axes[i - shape.rank] = i;
        else
            shape.sizes[shape.rank++] = type->sizes[i];
    }
    return build_axes(checker, build_result(checker, primitive, type->element, &shape, 1), axes, count);
}

static Expression *check_along_axis(Checker *checker, Primitive *primitive)
{
    const Type *type = primitive->values[0]->type;
    size_t axis = 0;
    if (!shape_axis(checker, type, primitive->values[1], &axis))
        return build_error(checker, primitive->span);
    if (primitive->id == INTRINSIC_ARGSORT)
        type = type_with_element(checker, type, checker->common.integer);
    return build_axes(checker,
                      build_intrinsic(checker, primitive->id, type, primitive->span, primitive->values, 1),
                      &axis, 1);
}

/* What MAP makes of one result. */
static const Type *stacked(Checker *checker, const Type *type, const Size *count, Span span)
{
    if (type->form == FORM_TUPLE) {
        const Type **members = ARENA_ARRAY(checker->arena, const Type *, type->member_count);
        for (size_t i = 0; i < type->member_count; i++)
            members[i] = stacked(checker, type->members[i].type, count, span);
        return type_tuple(checker, members, type->member_count);
    }
    if (!type_is_shaped(type) || type->has_blanks)
        return report_error(checker, span, MESSAGE(MESSAGE_CANNOT_STACK, spell_type(checker, type)))->type;
    if (!shape_allows_rank(checker, type->rank + 1, span))
        return checker->common.error;
    Shape shape = {type->rank + 1, {count}};
    for (size_t i = 0; i < type->rank; i++)
        shape.sizes[i + 1] = type->sizes[i];
    return shape_result(checker, type_element(type), &shape, span);
}

static Expression *check_map(Checker *checker, Primitive *primitive)
{
    Expression *count =
        build_node(checker, EXPRESSION_SIZE, checker->common.integer, primitive->span, NULL, 0);
    Expression *closure = primitive->values[1];
    count->size = size_hoist(checker, &primitive->prefix, primitive->values[0]);
    if (closure->kind != EXPRESSION_CLOSURE)
        return refuse(checker, primitive, 1);
    const Type *type = stacked(checker, closure->type->result, count->size, primitive->span);
    Expression *map =
        build_intrinsic(checker, INTRINSIC_MAP, type, primitive->span, OPERANDS(count, closure));
    return failure_route(checker, map, closure->type->failure);
}

static Expression *check_list(Checker *checker, Primitive *primitive)
{
    Expression **values = primitive->values;
    const Expression *list = values[0];
    if (list->type->kind != TYPE_LIST)
        return refuse(checker, primitive, 0);
    if (primitive->id == INTRINSIC_LIST_LENGTH)
        return list->kind == EXPRESSION_LIST
                   ? build_integer(checker, (int64_t)list->operands.count, primitive->span)
                   : build_length(checker, values[0]);
    for (size_t i = 1; i < primitive->count; i++) {
        values[i] = primitive->id == INTRINSIC_LIST_APPEND ? coerce(checker, values[i], list->type->element)
                                                           : coerce_index(checker, values[i]);
        if (is_error(values[i]))
            return values[i];
    }
    int64_t start = 0;
    int64_t end = 0;
    if (primitive->id == INTRINSIC_LIST_SLICE && list->kind == EXPRESSION_LIST &&
        size_is_constant(size_of(checker, values[1]), &start) &&
        size_is_constant(size_of(checker, values[2]), &end) && start >= 0 && start <= end &&
        (size_t)end <= list->operands.count)
        return build_node(checker, EXPRESSION_LIST, list->type, primitive->span,
                          end ? list->operands.items + start : NULL, (size_t)(end - start));
    return build_intrinsic(checker, primitive->id, list->type, primitive->span, values, primitive->count);
}

/* Only a known message has holes. A computed one is shown as it is. */
static Expression *check_requirement(Checker *checker, Primitive *primitive)
{
    Expression **values = primitive->values;
    Expression *message = primitive->count > 1 ? known_value(checker, values[1]) : NULL;
    if (primitive->count < 2 || values[1]->type->kind != TYPE_TEXT)
        return refuse(checker, primitive, primitive->count > 1);
    if (!message && primitive->count > 2)
        return report_error(checker, values[1]->span, MESSAGE(MESSAGE_NEEDS_CONSTANT));
    if (!message)
        values[primitive->count++] = values[1];
    values[1] = message ? message : build_text(checker, "{0}", primitive->span);
    return build_intrinsic(checker, primitive->id, checker->common.void_type, primitive->span, values,
                           primitive->count);
}

static Expression *check_layout(Checker *checker, Primitive *primitive, Rule rule)
{
    Expression *value = primitive->values[0] = tensor_unwrap(checker, primitive->values[0]);
    Shape shape = {0};
    if (!type_is_shaped(value->type))
        return refuse(checker, primitive, 0);
    if (type_is_complex(value->type) && !is_linear(primitive)) {
        Expression *error = refuse(checker, primitive, 0);
        complex_advise(checker);
        return error;
    }
    switch (rule) {
    case RULE_CONVERT: return check_convert(checker, primitive);
    case RULE_PERMUTE: return check_permute(checker, primitive);
    case RULE_GATHER:
    case RULE_SCATTER_ADD: return check_rows(checker, primitive);
    case RULE_WINDOW: return check_window(checker, primitive);
    case RULE_REDUCE: return check_reduce(checker, primitive);
    case RULE_SCAN:
    case RULE_ARGSORT: return check_along_axis(checker, primitive);
    default: break;
    }
    if (!read_shape(checker, primitive, 1, &shape))
        return build_error(checker, primitive->span);
    value = coerce_settled(checker, value);
    return rule == RULE_RESHAPE ? tensor_reshape(checker, value, shape, primitive->span)
                                : tensor_broadcast(checker, value, &shape, primitive->span);
}

/* `math.complex(0.0, 1.0)` is as wide as its context. */
static Expression *check_complex(Checker *checker, Primitive *primitive)
{
    const Type *hint = primitive->call->hint;
    const Type *part = hint ? type_real(checker, type_element(hint)) : checker->common.real;
    part = part->kind == TYPE_FLOAT ? part : checker->common.real;
    Expression **values = primitive->values;
    for (size_t i = 0; i < 2; i++)
        if (values[i]->kind == EXPRESSION_LIST && values[1 - i]->type->kind != TYPE_TENSOR)
            values[i] = literal_as_tensor(checker, values[i], FORM_PLAIN,
                                          is_literal(values[i]) ? part : type_innermost(values[i]->type));
    Expression *value =
        tensor_elementwise(checker, INTRINSIC_COMPLEX, primitive->name, primitive->span, values, 2);
    return complex_is_literal(value) ? complex_adapt_literal(checker, value, type_complex(checker, part))
                                     : value;
}

static Expression *check_intrinsic(Checker *checker, Primitive *primitive)
{
    Rule rule = intrinsic_row(primitive->id)->rule;
    Expression **values = primitive->values;
    if (primitive->id == INTRINSIC_COMPLEX)
        return check_complex(checker, primitive);
    if (rule <= RULE_SELECT)
        return tensor_elementwise(checker, primitive->id, primitive->name, primitive->span, values,
                                  primitive->count);
    switch (rule) {
    case RULE_SAME:
        return build_intrinsic(checker, primitive->id, values[0]->type, primitive->span, values, 1);
    case RULE_CHECK: return check_requirement(checker, primitive);
    case RULE_COUNT:
        return build_intrinsic(checker, primitive->id,
                               primitive->id == INTRINSIC_DERIVATIVE_ORDER ? checker->common.integer
                                                                           : checker->common.boolean,
                               primitive->span, values, 0);
    case RULE_IOTA: return check_iota(checker, primitive);
    case RULE_MATMUL: return tensor_matmul(checker, values[0], values[1], primitive->name, primitive->span);
    case RULE_CONVOLVE: return check_convolve(checker, primitive);
    case RULE_MAP: return check_map(checker, primitive);
    case RULE_LIST_LENGTH:
    case RULE_LIST_APPEND:
    case RULE_LIST_SLICE:
    case RULE_LIST_SHRINK: return check_list(checker, primitive);
    default: return check_layout(checker, primitive, rule);
    }
}

static Expression *check_slice(Checker *checker, Primitive *primitive)
{
    Expression **values = primitive->values;
    Subscript subscripts[RANK_LIMIT] = {0};
    size_t axis = 0;
    if (!shape_axis(checker, values[0]->type, values[1], &axis))
        return build_error(checker, primitive->span);
    subscripts[axis] =
        (Subscript){.start = coerce_index(checker, values[2]),
                    .count = size_hoist(checker, &primitive->prefix, coerce_index(checker, values[3]))};
    if (values[4]->kind != EXPRESSION_INTEGER || values[4]->integer != 1)
        subscripts[axis].step = coerce_index(checker, values[4]);
    return index_slice(checker, values[0], subscripts, primitive->span);
}

/* The `T` of a `fields_of<T>`. Naming its `_` sizes checks that the fields agree on them. */
static Expression *check_from_fields(Checker *checker, Primitive *primitive)
{
    const Type *type = resolve_type(checker, primitive->call->types.items[0]);
    Expression *fields = primitive->values[0];
    if (type->has_error || type->form != FORM_CLASS || fields->type->form != FORM_TUPLE)
        return fields;
    Expression *record = build_node(checker, EXPRESSION_RECORD, type, primitive->span, NULL, 0);
    for (size_t i = 0; i < fields->type->member_count; i++)
        VECTOR_PUSH(checker->arena, &record->operands, build_member(checker, fields, i, primitive->span));
    return shape_open(checker, record);
}

/* `member`, `tag` and `inject`. */
static Expression *check_member(Checker *checker, Primitive *primitive)
{
    Expression **values = primitive->values;
    if (!strcmp(primitive->name, "tag")) {
        Expression *tag =
            build_node(checker, EXPRESSION_TAG, checker->common.integer, primitive->span, values, 1);
        tag->traits = TRAIT_OPAQUE;
        return tag;
    }
    bool injects = !strcmp(primitive->name, "inject");
    if (!injects && strcmp(primitive->name, "member") != 0)
        return report_error(checker, primitive->span,
                            MESSAGE(MESSAGE_NO_SUCH_ITEM, "primitive", primitive->name));
    const Type *type = named_resolve_members(
        checker, injects ? resolve_type(checker, primitive->call->types.items[0]) : values[0]->type);
    int64_t member = 0;
    if (type->has_error || !known_integer(checker, values[!injects], &member))
        return build_error(checker, primitive->span);
    if ((uint64_t)member >= type->member_count)
        return refuse(checker, primitive, 0);
    if (!injects)
        return build_member(checker, values[0], (size_t)member, primitive->span);
    Expression *payload = coerce(checker, values[1], type->members[member].type);
    return is_error(payload) ? payload : build_union(checker, type, (size_t)member, payload);
}

static bool check_arguments(Checker *checker, Primitive *primitive)
{
    const Call *call = primitive->call;
    const IntrinsicRow *row = primitive->id < INTRINSIC_COUNT ? intrinsic_row(primitive->id) : NULL;
    bool is_elementwise = row && row->rule <= RULE_SELECT;
    bool is_counted = is_elementwise || (row && row->rule == RULE_COUNT);
    if (!call_has_arguments(checker, call, primitive->name, is_counted ? row->operand_count : 1,
                            is_counted ? row->operand_count : PRIMITIVE_ARGUMENT_LIMIT,
                            call->values.count > 0))
        return false;
    bool is_valid = true;
    for (size_t i = 0; i < primitive->count; i++) {
        const Type *hint = is_elementwise && i ? primitive->values[i - 1]->type : NULL;
        Expression *value = call_argument(checker, call, i, hint);
        /* The place that `member` or `slice` is part of must stay one. */
        if (!i && !row)
            value = prefix_pin(checker, &primitive->prefix, value);
        primitive->values[i] = is_elementwise ? operator_operand(checker, value) : value;
        is_valid &= !is_error(value);
    }
    prefix_order(checker, &primitive->prefix, primitive->values + !row, primitive->count - !row);
    return is_valid;
}

Expression *primitive_call(Checker *checker, const Name *name, const Call *call)
{
    Expression *result = gradient_primitive(checker, name, call);
    result = result ? result : query_call(checker, name, call);
    if (result)
        return result;
    Primitive primitive = {
        .name = name->text, .call = call, .span = call->span, .count = call_argument_count(call)};
    while (primitive.id < INTRINSIC_COUNT && !name_is(name, intrinsic_row(primitive.id)->name))
        primitive.id++;
    if (!check_arguments(checker, &primitive))
        return build_error(checker, call->span);
    if (primitive.id < INTRINSIC_COUNT)
        result = check_intrinsic(checker, &primitive);
    else if (name_is(name, "from_fields"))
        result = check_from_fields(checker, &primitive);
    else
        result =
            name_is(name, "slice") ? check_slice(checker, &primitive) : check_member(checker, &primitive);
    return build_sequence(checker, &primitive.prefix, result);
}
