#include "check/tensors/index.h"

#include "check/calls/call.h"
#include "check/calls/method.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"
#include "check/values/expression.h"
#include "check/values/union.h"

Expression *index_slice(Checker *checker, Expression *tensor, const Subscript *subscripts, Span span)
{
    const Type *type = tensor->type;
    Shape shape = {0};
    for (size_t i = 0; i < type->rank; i++)
        if (!subscripts[i].start || subscripts[i].count)
            shape.sizes[shape.rank++] = subscripts[i].start ? subscripts[i].count : type->sizes[i];
    if (!type->rank)
        return tensor_unwrap(checker, tensor);
    const Type *result = shape_result(checker, type->element, &shape, span);
    Expression *slice = build_node(checker, EXPRESSION_SLICE, result, span, &tensor, 1);
    slice->subscripts = arena_copy(checker->arena, subscripts, type->rank * sizeof *subscripts);
    slice->traits = shape.rank ? 0 : TRAIT_ELEMENT;
    if (type->form != FORM_PLAIN && shape.rank && !result->has_error)
        return build_retype(
            checker, slice,
            type_tensor(checker, shape.rank == 1 ? FORM_VECTOR : FORM_MATRIX, type->element, &shape));
    return slice;
}

Expression *index_row(Checker *checker, Expression *tensor, Expression *index)
{
    Subscript subscripts[RANK_LIMIT] = {{.start = index}};
    Expression *row = index_slice(
        checker,
        build_retype(checker, tensor,
                     type_shaped(checker, tensor->type->element, (Shape[]){type_shape(tensor->type)})),
        subscripts, index->span);
    row->traits = 0;
    return row;
}

static bool allows_index_count(Checker *checker, const Type *type, size_t count, Span span)
{
    if (count > type->rank)
        report_error(checker, span,
                     MESSAGE(MESSAGE_TOO_MANY_INDICES, spell_type(checker, type),
                             spell_number(checker, (int64_t)type->rank),
                             spell_number(checker, (int64_t)count)));
    return count <= type->rank;
}

Expression *index_by_list(Checker *checker, Expression *tensor, Expression *position, Span span)
{
    Block prefix = {0};
    Subscript subscripts[RANK_LIMIT] = {0};
    size_t count = tensor->type->rank;
    tensor = prefix_pin(checker, &prefix, tensor);
    position = prefix_keep(checker, &prefix, position);
    if (position->type->kind != TYPE_LIST)
        return coerce(checker, position, type_list(checker, checker->common.integer));
    if (position->kind == EXPRESSION_LIST) {
        count = position->operands.count;
        if (!allows_index_count(checker, tensor->type, count, position->span))
            return build_error(checker, span);
    } else {
        emit_check_sizes(checker, &prefix, build_length(checker, position),
                         build_integer(checker, (int64_t)count, span), span,
                         MESSAGE(MESSAGE_CHECKING_INDEX_COUNT));
    }
    for (size_t i = 0; i < count; i++) {
        subscripts[i].start = coerce_index(
            checker, position->kind == EXPRESSION_LIST
                         ? position->operands.items[i]
                         : build_element(checker, position, build_integer(checker, (int64_t)i, span), span));
        if (is_error(subscripts[i].start))
            return subscripts[i].start;
    }
    return build_sequence(checker, &prefix, index_slice(checker, tensor, subscripts, span));
}

typedef VECTOR(Slot *) Slots;

/* Lets the `var`s in a bound be sizes for a moment, so that `x[i‥i + 4]` has four rows whatever `i` is. */
static void name_variables(Checker *checker, Block *prefix, const Expression *value, Slots *named)
{
    if (value->type != checker->common.integer)
        return;
    if (value->kind == EXPRESSION_VARIABLE && !size_of(checker, value)) {
        Slot *slot = slot_of(value->variable);
        slot->size = size_hoist(checker, prefix, build_variable(checker, slot, value->span));
        VECTOR_PUSH(checker->arena, named, slot);
    }
    for (size_t i = 0; value->kind == EXPRESSION_INTRINSIC && i < value->operands.count; i++)
        name_variables(checker, prefix, value->operands.items[i], named);
}

static bool allows_bounds(Checker *checker, const Size *start, const Size *end, const Size *length, Span span)
{
    int64_t first = 0;
    int64_t last = 0;
    int64_t limit = INT64_MAX;
    bool has_first = size_is_constant(start, &first);
    bool has_last = size_is_constant(end, &last);
    if (!size_is_constant(length, &limit))
        limit = INT64_MAX;
    int64_t count = 0;
    if ((!has_first || (first >= 0 && first <= limit)) && (!has_last || last <= limit) &&
        (!size_is_constant(size_subtract(checker->sizes, end, start), &count) || count >= 0))
        return true;
    report_error(checker, span,
                 MESSAGE(MESSAGE_SLICE_OUTSIDE_AXIS, spell_size(checker, start), spell_size(checker, end),
                         spell_size(checker, length)));
    return false;
}

static bool count_positions(Checker *checker, const Size *start, const Size *end, const Size *step,
                            Subscript *subscript)
{
    SizeTable *sizes = checker->sizes;
    const Size *one = size_constant(sizes, 1);
    int64_t stride = 0;
    bool counts_down = size_is_constant(step, &stride) && stride < 0;
    const Size *distance = counts_down ? size_subtract(sizes, start, end) : size_subtract(sizes, end, start);
    if (counts_down)
        step = size_subtract(sizes, size_constant(sizes, 0), step);
    subscript->count = size_divide(sizes, size_subtract(sizes, size_add(sizes, distance, step), one), step);
    subscript->end = step == one || counts_down ? NULL : end;
    return subscript->count;
}

static bool check_range(Checker *checker, Block *prefix, const TreeExpression *tree, const Size *length,
                        Subscript *subscript)
{
    const TreeExpression *trees[] = {tree->range.start, tree->range.end, tree->range.step};
    const Size *parts[] = {NULL, NULL, size_constant(checker->sizes, 1)};
    Expression *values[3] = {0};
    Slots named = {0};
    for (size_t i = 0; i < 3 && trees[i]; i++)
        values[i] =
            prefix_split(checker, prefix,
                         coerce_index(checker, check_expression(checker, trees[i], checker->common.integer)));
    for (size_t i = 0; i < 3 && values[i]; i++) {
        name_variables(checker, prefix, values[i], &named);
        parts[i] = size_hoist(checker, prefix, values[i]);
    }
    for (size_t i = 0; i < named.count; i++)
        named.items[i]->size = NULL;
    if (!parts[0] || !parts[1] || !parts[2])
        return false;
    int64_t step = 1;
    if (!size_is_constant(parts[2], &step)) {
        step = 1;
        Expression *is_wrong =
            build_comparison(checker, INTRINSIC_LESS_EQUAL, build_size(checker, parts[2], tree->span),
                             build_integer(checker, 0, tree->span));
        emit_trap_if(checker, prefix, is_wrong, tree->span, MESSAGE(MESSAGE_STEP_NOT_POSITIVE));
    } else if (!step) {
        report_error(checker, trees[2]->span, MESSAGE(MESSAGE_STEP_IS_ZERO));
        return false;
    }
    if (tree->range.is_inclusive)
        parts[1] = size_add(checker->sizes, parts[1], size_constant(checker->sizes, step < 0 ? -1 : 1));
    if (step > 0 && parts[1] && !allows_bounds(checker, parts[0], parts[1], length, tree->span))
        return false;
    subscript->start = build_size(checker, parts[0], trees[0]->span);
    subscript->step = trees[2] ? build_size(checker, parts[2], trees[2]->span) : NULL;
    if (!count_positions(checker, parts[0], parts[1], parts[2], subscript))
        report_error(checker, tree->span, MESSAGE(MESSAGE_SIZE_TOO_COMPLEX));
    return subscript->count;
}

static Expression *index_tensor(Checker *checker, Expression *tensor, const TreeExpressions *trees, Span span)
{
    Block prefix = {0};
    Subscript subscripts[RANK_LIMIT] = {0};
    bool is_valid = true;
    tensor = prefix_pin(checker, &prefix, tensor);
    if (trees->count > 1 && !allows_index_count(checker, tensor->type, trees->count, span))
        return build_error(checker, span);
    for (size_t i = 0; i < trees->count; i++) {
        const TreeExpression *tree = trees->items[i];
        Expression *index = tree->kind == TREE_WILDCARD || tree->kind == TREE_RANGE
                                ? NULL
                                : check_expression(checker, tree, NULL);
        if (index && index->type->kind == TYPE_LIST && trees->count == 1)
            return build_sequence(checker, &prefix, index_by_list(checker, tensor, index, span));
        if (!allows_index_count(checker, tensor->type, trees->count, span))
            return build_error(checker, span);
        if (tree->kind == TREE_RANGE)
            is_valid &= check_range(checker, &prefix, tree, tensor->type->sizes[i], &subscripts[i]);
        if (index)
            subscripts[i].start = prefix_hold(checker, &prefix, coerce_index(checker, index));
        if (index && index->type->kind == TYPE_TENSOR && index->type->rank)
            report_help(checker, MESSAGE(MESSAGE_USE_INSTEAD, index->type->element->kind == TYPE_BOOL
                                                                  ? "mask.select(a, b)"
                                                                  : ".gather(indices)"));
        is_valid &= !index || !is_error(subscripts[i].start);
    }
    return is_valid ? build_sequence(checker, &prefix, index_slice(checker, tensor, subscripts, span))
                    : build_error(checker, span);
}

static Expression *slice_sequence(Checker *checker, Expression *value, Expression *range, Span span)
{
    Block prefix = {0};
    range = prefix_hold(checker, &prefix, range);
    named_resolve_members(checker, range->type);
    Expression *parts[4];
    for (size_t i = 0; i < 4; i++)
        parts[i] = i < 3 ? coerce_index(checker, build_member(checker, range, i, span))
                         : convert_elements(checker, build_member(checker, range, i, span),
                                            checker->common.integer, span);
    if (is_error(parts[0]))
        return parts[0];
    emit_trap_if(checker, &prefix,
                 build_comparison(checker, INTRINSIC_NOT_EQUAL, parts[2], build_integer(checker, 1, span)),
                 span, MESSAGE(MESSAGE_STEP_NOT_ONE));
    Expression *end = build_arithmetic(checker, INTRINSIC_ADD, parts[1], parts[3]);
    return build_sequence(
        checker, &prefix,
        value->type->kind == TYPE_TEXT
            ? call_prelude(checker, "text_slice", NULL, span, OPERANDS(value, parts[0], end))
            : method_call_named(checker, "slice", span, OPERANDS(value, parts[0], end)));
}

Expression *index_list(Checker *checker, Expression *list, Expression *index, Span span)
{
    index = coerce_index(checker, index);
    if (is_error(index))
        return index;
    Expression *known = index->kind == EXPRESSION_INTEGER && list->kind == EXPRESSION_LIST
                            ? known_value(checker, list)
                            : NULL;
    if (known && (uint64_t)index->integer < known->operands.count)
        return build_copy(checker, known->operands.items[index->integer], span);
    return build_element(checker, list, index, span);
}

static Expression *index_tuple(Checker *checker, Expression *tuple, Expression *index, Span span)
{
    int64_t position = 0;
    if (!known_integer(checker, index, &position))
        return build_error(checker, span);
    if ((uint64_t)position < tuple->type->member_count)
        return build_member(checker, tuple, (size_t)position, span);
    return report_error(
        checker, index->span,
        MESSAGE(MESSAGE_NO_SUCH_FIELD, spell_type(checker, tuple->type), spell_number(checker, position)));
}

static Expression *index_map(Checker *checker, Block *prefix, Expression *map, Expression *key, Span span)
{
    Expression *position =
        prefix_hold(checker, prefix, call_prelude(checker, "map_position", NULL, span, OPERANDS(map, key)));
    size_t values = named_position(checker, map->type, "values");
    return is_error(position)
               ? position
               : build_element(checker, build_member(checker, map, values, span), position, span);
}

static Expression *index_collection(Checker *checker, Block *prefix, Expression *value,
                                    const TreeSuffix *suffix, Span span)
{
    const Type *type = value->type;
    bool is_map = type_collection(type) == COLLECTION_MAP;
    Expression *index =
        check_expression(checker, suffix->arguments.items[0], is_map ? type->arguments[0].type : NULL);
    if (is_map || (index->kind == EXPRESSION_SEQUENCE && value->kind != EXPRESSION_LIST))
        value = prefix_pin(checker, prefix, value);
    index = prefix_split(checker, prefix, index);
    if (type->form == FORM_TUPLE)
        return index_tuple(checker, value, index, span);
    if (suffix->access == TREE_ACCESS_OPTIONAL && type->kind != TYPE_TEXT)
        return method_call_named(checker, "get", span, OPERANDS(value, index));
    if (is_map)
        return index_map(checker, prefix, value, index, span);
    if (type_collection(index->type) == COLLECTION_RANGE)
        return slice_sequence(checker, value, index, span);
    if (type->kind == TYPE_TEXT)
        return call_prelude(checker, "text_at", NULL, span, OPERANDS(value, coerce_index(checker, index)));
    return index_list(checker, value, index, span);
}

Expression *index_check(Checker *checker, Expression *value, const TreeSuffix *suffix, Span span)
{
    const Type *type = value->type;
    if (is_error(value))
        return value;
    if (type->kind == TYPE_TENSOR) {
        Expression *result = index_tensor(checker, value, &suffix->arguments, span);
        if (suffix->access == TREE_ACCESS_ASSERTED)
            expression_core(result)->traits &= ~(uint32_t)TRAIT_ELEMENT;
        return suffix->access == TREE_ACCESS_OPTIONAL ? nullable_restore(checker, result) : result;
    }
    if (type->kind != TYPE_LIST && type->kind != TYPE_TEXT && type->form != FORM_TUPLE &&
        type_collection(type) != COLLECTION_MAP) {
        report_error(checker, span, MESSAGE(MESSAGE_CANNOT_INDEX, spell_type(checker, type)));
        if (type->form == FORM_NULLABLE)
            suggest_null_test(checker);
        return build_error(checker, span);
    }
    if (suffix->arguments.count != 1)
        return report_error(checker, suffix->span,
                            MESSAGE(MESSAGE_NEEDS_ONE_INDEX, spell_type(checker, type)));
    Block prefix = {0};
    Expression *result = index_collection(checker, &prefix, value, suffix, span);
    return build_sequence(checker, &prefix, result);
}
