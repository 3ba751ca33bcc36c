#include "check/values/literal.h"

#include "check/calls/call.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/noting.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor_literal.h"
#include "check/values/coerce.h"
#include "check/values/common_type.h"
#include "check/values/expression.h"
#include "check/values/range.h"
#include "check/values/show.h"

static Expression *check_number(Checker *checker, const TreeExpression *tree)
{
    Expression *value = build_integer(checker, (int64_t)tree->number.integer, tree->span);
    value->real = tree->number.real;
    value->traits = TRAIT_LITERAL;
    if (tree->kind == TREE_FLOAT) {
        value->kind = EXPRESSION_FLOAT;
        value->type = checker->common.real;
    } else if (tree->number.integer > INT64_MAX) {
        value->type = checker->common.widths[TREE_U64];
    }
    return value;
}

static Expression *check_bytes(Checker *checker, const TreeExpression *tree)
{
    const Type *byte = checker->common.widths[TREE_U8];
    Expression *list = build_node(checker, EXPRESSION_LIST, type_list(checker, byte), tree->span, NULL, 0);
    for (size_t i = 0; i < tree->text.length; i++) {
        Expression *item = build_integer(checker, (unsigned char)tree->text.bytes[i], tree->span);
        item->type = byte;
        VECTOR_PUSH(checker->arena, &list->operands, item);
    }
    return list;
}

static Expression *check_empty(Checker *checker, Span span, const Type *hint)
{
    if (hint && hint->has_error)
        return build_error(checker, span);
    const Type *type = in_library(checker) ? hint : type_present(hint);
    if (!type || type->is_pending)
        return report_error(checker, span,
                            MESSAGE(MESSAGE_EMPTY_NEEDS_TYPE, spell_keyword(checker, KEYWORD_EMPTY)));
    if (!in_library(checker) && (type->kind == TYPE_FUNCTION || type->kind == TYPE_UNION))
        return report_error(checker, span,
                            MESSAGE(MESSAGE_NO_EMPTY_VALUE, spell_type(checker, type),
                                    spell_keyword(checker, KEYWORD_EMPTY)));
    return build_zero(checker, type, span);
}

static const Type *item_hint(Checker *checker, const Type *hint, size_t position)
{
    hint = type_present(hint);
    if (!hint || hint->has_error)
        return hint;
    if (hint->form == FORM_TUPLE)
        return position < hint->member_count ? hint->members[position].type : NULL;
    if (type_collection(hint) == COLLECTION_SET)
        return hint->arguments[0].type;
    if (hint->kind != TYPE_TENSOR || hint->rank <= 1)
        return hint->element;
    if (hint->rank == RANK_UNKNOWN)
        return hint;
    Shape row = {.rank = hint->rank - 1};
    for (size_t i = 0; i < row.rank; i++)
        row.sizes[i] = hint->sizes[i + 1];
    return type_shaped(checker, hint->element, &row);
}

/* The hint's type if the items cannot do without it, else their own. */
static const Type *item_type(Checker *checker, Expression *const *items, size_t count, const Type *wanted)
{
    bool follows_hint = wanted && !wanted->is_pending;
    bool are_literals = true;
    for (size_t i = 0; follows_hint && i < count; i++) {
        const Expression *item = items[i];
        are_literals &= is_literal(item) && type_is_number(item->type);
        if (item->kind == EXPRESSION_LIST)
            follows_hint = wanted->kind == TYPE_LIST
                               ? type_accepts(checker, wanted, item->type) || !item->operands.count
                               : wanted->form == FORM_TUPLE || wanted->kind == TYPE_UNION;
        else if (wanted->kind == TYPE_TENSOR && item->type->kind == TYPE_TENSOR)
            follows_hint = wanted->has_blanks && type_accepts(checker, wanted, item->type);
        else
            follows_hint = type_accepts(checker, wanted, item->type) || wanted->kind == TYPE_UNION ||
                           wanted->kind == TYPE_FUNCTION ||
                           (is_literal(item) && literal_suits(item, wanted)) ||
                           (item->traits & TRAIT_TRUSTED);
    }
    if (follows_hint && !(count && are_literals && type_is_number(wanted)))
        return wanted;
    return type_common(checker, items, count, type_wants_choice(wanted));
}

Expression *literal_list(Checker *checker, Expression **items, size_t count, const Type *hint, Span span)
{
    Block prefix = {0};
    prefix_order(checker, &prefix, items, count);
    for (size_t i = 0; i < count; i++)
        if (is_error(items[i]))
            return build_error(checker, span);
    const Type *present = type_present(hint);
    if (present && present->form == FORM_TUPLE && present->member_count == count)
        return build_sequence(checker, &prefix, build_tuple(checker, items, count, span));
    const Type *wanted = item_hint(checker, hint, 0);
    bool holds_tensors =
        present && present->kind == TYPE_LIST && wanted->kind == TYPE_TENSOR && !wanted->is_pending;
    const Type *element = holds_tensors ? wanted : item_type(checker, items, count, wanted);
    Expression *list = build_node(checker, EXPRESSION_LIST, type_list(checker, element), span, items, count);
    list->traits = TRAIT_LITERAL;
    for (size_t i = 0; i < count; i++) {
        Expression *item = list->operands.items[i] = coerce(checker, items[i], element);
        if (is_error(item))
            return item;
        list->traits &= item->traits;
    }
    return build_sequence(checker, &prefix, list);
}

static Expression *concatenate(Checker *checker, Expression *left, Expression *right, Span span)
{
    if (!left || left->type->kind == TYPE_TENSOR)
        return literal_join(checker, left, right, 0, span);
    return call_prelude(checker, "list_concat", NULL, span, OPERANDS(left, right));
}

/* The items between two spreads, as a list or a tensor like `spread`. */
static Expression *items_beside(Checker *checker, Expressions items, const Type *spread, Span span)
{
    Block prefix = {0};
    Expression *list =
        prefix_split(checker, &prefix, literal_list(checker, items.items, items.count, spread, span));
    if (spread->kind == TYPE_TENSOR && !is_error(list))
        list = literal_beside(checker, list, spread);
    return build_sequence(checker, &prefix, list);
}

/* A part of a tensor does not have the length of the whole. */
static const Type *spread_hint(Checker *checker, const Type *hint)
{
    if (!hint || hint->kind != TYPE_TENSOR || !hint->rank || hint->rank == RANK_UNKNOWN)
        return hint;
    Shape shape = type_shape(hint);
    shape.sizes[0] = NULL;
    return type_tensor(checker, hint->form, hint->element, &shape);
}

static bool can_spread(const Expression *spread, const Expression *front)
{
    const Type *type = spread->type;
    return (type->kind == TYPE_LIST || (type->kind == TYPE_TENSOR && type->rank)) &&
           (!front || spread->kind == EXPRESSION_LIST || is_error(front) || front->type->kind == type->kind);
}

static Expression *check_list(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    Block prefix = {0};
    Expressions items = {0};
    Expression *front = NULL; /* all up to the last spread of a tensor, or of a list that is no literal */
    for (size_t i = 0; i < tree->list.items.count; i++) {
        const TreeExpression *item = tree->list.items.items[i];
        if (item->kind != TREE_SPREAD) {
            VECTOR_PUSH(checker->arena, &items, check_expression(checker, item, item_hint(checker, hint, i)));
            continue;
        }
        for (size_t j = 0; j < items.count; j++)
            items.items[j] = prefix_keep(checker, &prefix, items.items[j]);
        Expression *spread = prefix_split(
            checker, &prefix, check_expression(checker, item->operand, spread_hint(checker, hint)));
        if (!can_spread(spread, front))
            return is_error(spread)
                       ? spread
                       : report_error(checker, item->span,
                                      MESSAGE(MESSAGE_CANNOT_SPREAD, spell_type(checker, spread->type)));
        for (size_t j = 0; spread->kind == EXPRESSION_LIST && j < spread->operands.count; j++)
            VECTOR_PUSH(checker->arena, &items, spread->operands.items[j]);
        if (spread->kind == EXPRESSION_LIST)
            continue;
        if (items.count)
            front = concatenate(checker, front, items_beside(checker, items, spread->type, tree->span),
                                tree->span);
        front = prefix_hold(checker, &prefix, concatenate(checker, front, spread, tree->span));
        items = (Expressions){0};
    }
    if (!front)
        front = literal_list(checker, items.items, items.count, hint, tree->span);
    else if (items.count)
        front =
            concatenate(checker, front, items_beside(checker, items, front->type, tree->span), tree->span);
    return build_sequence(checker, &prefix, front);
}

/* Whether it is a list of lists, with no spread in either. */
static bool is_grid(const TreeExpression *tree)
{
    for (size_t i = 0; i < tree->list.items.count; i++) {
        const TreeExpression *row = tree->list.items.items[i];
        if (row->kind != TREE_LIST)
            return false;
        for (size_t j = 0; j < row->list.items.count; j++)
            if (row->list.items.items[j]->kind == TREE_SPREAD)
                return false;
    }
    return tree->list.items.count;
}

/* Whether the rows hold matrices of several shapes, which no list of lists can unless its type is written. */
static bool has_unequal_blocks(Checker *checker, Expression *const *rows, size_t count)
{
    const Expression *first = literal_first_block(checker, rows, count);
    for (size_t i = 0; first && i < count; i++) {
        for (size_t j = 0; j < rows[i]->operands.count; j++) {
            Shape shape = literal_shape(checker, rows[i]->operands.items[j]);
            for (size_t axis = 0; axis < 2; axis++)
                if (!size_may_equal(shape.sizes[axis], first->type->sizes[axis]))
                    return true;
        }
    }
    return false;
}

/* All the cells are checked before any row is made a list, since they may be the blocks of a matrix. */
static Expression *check_grid(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    size_t count = tree->list.items.count;
    Expression **rows = ARENA_ARRAY(checker->arena, Expression *, count);
    for (size_t i = 0; i < count; i++) {
        const TreeExpression *row = tree->list.items.items[i];
        const Type *row_hint = item_hint(checker, hint, i);
        rows[i] = build_node(checker, EXPRESSION_LIST, checker->common.void_type, row->span, NULL, 0);
        for (size_t j = 0; j < row->list.items.count; j++)
            VECTOR_PUSH(checker->arena, &rows[i]->operands,
                        check_expression(checker, row->list.items.items[j], item_hint(checker, row_hint, j)));
    }
    const Type *present = type_present(hint);
    bool allows_matrix = !present || present->kind == TYPE_TENSOR ||
                         (present->kind == TYPE_PENDING && !type_wants_choice(present));
    if (allows_matrix && has_unequal_blocks(checker, rows, count))
        return literal_join_blocks(checker, rows, count, tree->span);
    for (size_t i = 0; i < count; i++) {
        Span span = rows[i]->span;
        rows[i] = literal_list(checker, rows[i]->operands.items, rows[i]->operands.count,
                               item_hint(checker, hint, i), span);
        note_value(checker, span, rows[i]->type);
    }
    return literal_list(checker, rows, count, hint, tree->span);
}

static Expression *check_tuple(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    size_t count = tree->list.items.count;
    const Type *type = tree->list.type->arguments.count ? resolve_type(checker, tree->list.type) : NULL;
    if (type && !type->has_error && type->member_count != count)
        return report_error(checker, tree->span,
                            MESSAGE(MESSAGE_TUPLE_LENGTH, spell_type(checker, type),
                                    spell_number(checker, (int64_t)type->member_count),
                                    spell_number(checker, (int64_t)count)));
    Expression **items = ARENA_ARRAY(checker->arena, Expression *, count);
    for (size_t i = 0; i < count; i++) {
        const Type *member = item_hint(checker, type ? type : hint, i);
        items[i] = check_expression(checker, tree->list.items.items[i], member);
        if (type && member)
            items[i] = coerce(checker, items[i], type_complete(checker, member, items[i]->type, true));
    }
    Block prefix = {0};
    prefix_order(checker, &prefix, items, count);
    return build_sequence(checker, &prefix, build_tuple(checker, items, count, tree->span));
}

static Expression *check_map(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    hint = type_present(hint);
    const Type *wanted = hint && type_collection(hint) == COLLECTION_MAP ? hint->arguments[1].type : NULL;
    size_t count = tree->list.items.count / 2;
    Block prefix = {0};
    Expression **values = ARENA_ARRAY(checker->arena, Expression *, count);
    for (size_t i = 0; i < count; i++)
        values[i] = prefix_keep(checker, &prefix,
                                check_expression(checker, tree->list.items.items[2 * i + 1], wanted));
    TypeArgument arguments[] = {{.type = checker->common.text}, {.type = wanted}};
    if (!wanted || wanted->is_pending)
        arguments[1].type = count ? type_common(checker, values, count, true) : checker->common.null;
    if (wanted && !hint->arguments[0].type->is_pending &&
        (!count || hint->arguments[0].type->kind == TYPE_TEXT))
        arguments[0] = hint->arguments[0];
    const Type *type = resolve_collection(checker, COLLECTION_MAP, arguments, tree->span);
    if (type->has_error)
        return build_error(checker, tree->span);
    Expression *map =
        emit_temporary(checker, &prefix, type, build_zero(checker, type, tree->span), tree->span);
    for (size_t i = 0; i < count; i++) {
        const TreeExpression *key = tree->list.items.items[2 * i];
        Expression *put = call_prelude(
            checker, "map_put", NULL, key->span,
            OPERANDS(map, build_written_text(checker, key->text, arguments[0].type, key->span), values[i]));
        if (is_error(put))
            return put;
        emit_statement(checker, &prefix, STATEMENT_EVALUATE, key->span, put);
    }
    return build_sequence(checker, &prefix,
                          build_node(checker, EXPRESSION_RETYPE, type, tree->span, &map, 1));
}

Expression *literal_check(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    switch (tree->kind) {
    case TREE_INTEGER:
    case TREE_FLOAT: return check_number(checker, tree);
    case TREE_BOOLEAN: return build_boolean(checker, tree->boolean, tree->span);
    case TREE_NULL: return build_zero(checker, checker->common.null, tree->span);
    case TREE_TEXT: return build_written_text(checker, tree->text, checker->common.text, tree->span);
    case TREE_ASCII: return build_written_text(checker, tree->text, checker->common.ascii, tree->span);
    case TREE_BYTES: return check_bytes(checker, tree);
    case TREE_TEMPLATE: return show_template(checker, tree);
    case TREE_EMPTY: return check_empty(checker, tree->span, hint);
    case TREE_LIST: return (is_grid(tree) ? check_grid : check_list)(checker, tree, hint);
    case TREE_TUPLE: return check_tuple(checker, tree, hint);
    case TREE_MAP: return check_map(checker, tree, hint);
    default: return range_check(checker, tree, hint);
    }
}
