#include "lower/places.h"

#include "check/model/place.h"
#include "lower/checks.h"
#include "lower/expressions.h"
#include "lower/flow.h"
#include "lower/layout.h"

static void add_steps(Body *body, Place *place, const Expression *expression)
{
    if (!expression_is_part(expression))
        return;
    add_steps(body, place, expression->operands.items[0]);
    if (!flow_is_running(body))
        return;
    Step step = {.expression = expression};
    if (expression->kind == EXPRESSION_ELEMENT)
        step.index = lower_scalar(body, expression->operands.items[1]);
    else if (expression->kind == EXPRESSION_SLICE)
        step.subscripts = subscripts_evaluate(body, expression);
    VECTOR_PUSH(body->arena, &place->steps, step);
}

Place place_evaluate(Body *body, const Expression *expression)
{
    Place place = {.variable = expression_root(expression)->variable, .type = expression->type};
    add_steps(body, &place, expression);
    return place;
}

static const Type *whole_type(const Step *step)
{
    return step->expression->operands.items[0]->type;
}

static bool is_member(const Step *step)
{
    return step->expression->kind == EXPRESSION_FIELD || step->expression->kind == EXPRESSION_PAYLOAD;
}

static bool opens_box(const Step *step)
{
    return is_member(step) && whole_type(step)->is_recursive;
}

/* The steps of a place from `first` on. Members commute with items, since a list of records is a record of
 * lists, so up to the next box these steps reach one run of the leaves that they start from. */
typedef struct Path {
    const Step *first, *end;
    const Type *target;
} Path;

static Path whole_path(const Place *place)
{
    const Step *steps = place->steps.items;
    return (Path){steps, steps ? steps + place->steps.count : NULL, place->type};
}

static Path rest_of(Path path)
{
    path.first++;
    return path;
}

/* `leaves` are those of a whole value, or the contents of the box that the path's first step opens. */
static IrValues reached_leaves(Body *body, Path path, IrValues leaves, bool is_opened, size_t *offset)
{
    size_t count = layout_count(body->lowering, path.target);
    size_t list_offset = 0;
    *offset = 0;
    for (const Step *step = path.first; step != path.end; step++) {
        if (opens_box(step) && !(is_opened && step == path.first)) {
            count = 1;
            break;
        }
        if (is_member(step))
            *offset += layout_offset(body->lowering, whole_type(step), step->expression->member);
        else if (step->index)
            list_offset = *offset + 1;
    }
    /* A part with no leaves still has its indices checked, against some leaf of the innermost list. */
    if (count == 0 && list_offset) {
        *offset = list_offset - 1;
        count = 1;
    }
    return ir_values_part(leaves, *offset, count);
}

static bool require_item(Body *body, const Step *step, IrValues lists)
{
    body->builder->span = step->expression->span;
    return require_index(body, step->index, ir_list_length(body->builder, lists.items[0]),
                         MESSAGE_TRAP_LIST_INDEX);
}

static bool select_part(Body *body, Path path, IrValue *tensor, Selection *selection)
{
    *selection = selection_whole(body, tensor);
    for (const Step *step = path.first; step != path.end; step++) {
        if (step->subscripts && !selection_narrow(body, selection, tensor, step->subscripts))
            return false;
    }
    return true;
}

/* One tensor, or the two of complex numbers. Out of a box they have lost their constant sizes. */
static IrValues tensors_of(Body *body, const Step *step, IrValues leaves)
{
    return leaves_copy(body, leaves_conform(body, leaves, whole_type(step)));
}

static IrValues read_reached(Body *body, Path path, IrValues leaves)
{
    size_t offset;
    for (; path.first != path.end; path.first++) {
        const Step *step = path.first;
        if (opens_box(step)) {
            leaves = reached_leaves(body, path, leaves_unbox(body, leaves, whole_type(step)), true, &offset);
        } else if (step->index) {
            if (!require_item(body, step, leaves))
                return IR_NO_VALUES;
            leaves = leaves_copy(body, leaves);
            for (size_t i = 0; i < leaves.count; i++)
                leaves.items[i] = ir_list_get(body->builder, leaves.items[i], step->index);
        } else if (step->subscripts) {
            leaves = tensors_of(body, step, leaves);
            Selection selection;
            if (!select_part(body, path, leaves.items[0], &selection))
                return IR_NO_VALUES;
            for (size_t i = 0; i < leaves.count; i++)
                leaves.items[i] = selection_read(body, &selection, leaves.items[i]);
            return leaves;
        }
    }
    return layout_count(body->lowering, path.target) ? leaves : IR_NO_VALUES;
}

static IrValues read_from(Body *body, const Place *place, IrValues whole)
{
    size_t offset;
    Path path = whole_path(place);
    IrValues part = read_reached(body, path, reached_leaves(body, path, whole, false, &offset));
    return flow_is_running(body) ? leaves_conform(body, part, place->type) : part;
}

IrValues lower_part(Body *body, const Expression *expression)
{
    IrValues whole = lower_expression(body, expression_root(expression));
    Place place = {.type = expression->type};
    add_steps(body, &place, expression);
    return flow_is_running(body) ? read_from(body, &place, whole) : IR_NO_VALUES;
}

IrValues place_read(Body *body, const Place *place)
{
    return read_from(body, place, variable_get(body, place->variable));
}

/* A write puts `value` in; a take leaves what was there in `value`. */
typedef struct Exchange {
    IrValues value;
    bool takes;
} Exchange;

static IrValues exchange_in(Body *body, Path path, IrValues leaves, bool is_opened, Exchange *exchange);
static IrValues exchange_reached(Body *body, Path path, IrValues leaves, Exchange *exchange);

static bool goes_deeper(Path path)
{
    for (const Step *step = path.first; step != path.end; step++) {
        if (step->index || step->subscripts || opens_box(step))
            return true;
    }
    return false;
}

static IrValues exchange_item(Body *body, Path path, IrValues lists, Exchange *exchange)
{
    IrBuilder *builder = body->builder;
    IrValue *index = path.first->index;
    if (!require_item(body, path.first, lists))
        return lists;
    lists = leaves_copy(body, lists);
    IrValues items = exchange->value;
    bool is_last = !goes_deeper(rest_of(path));
    if (exchange->takes || !is_last) {
        items = leaves_copy(body, lists);
        for (size_t i = 0; i < lists.count; i++) {
            bool is_scalar = lists.items[i]->type->item->kind == IR_TYPE_SCALAR;
            items.items[i] = is_scalar ? ir_list_get(builder, lists.items[i], index)
                                       : ir_list_take(builder, &lists.items[i], index);
        }
        if (is_last) {
            exchange->value = items;
            return lists;
        }
        items = exchange_reached(body, rest_of(path), items, exchange);
    }
    for (size_t i = 0; i < lists.count; i++)
        lists.items[i] = ir_list_set(builder, lists.items[i], index, items.items[i]);
    return lists;
}

static IrValues exchange_reached(Body *body, Path path, IrValues leaves, Exchange *exchange)
{
    for (; path.first != path.end; path.first++) {
        const Step *step = path.first;
        if (opens_box(step)) {
            IrValues contents = leaves_unbox(body, leaves, whole_type(step));
            return leaves_box(body, exchange_in(body, path, contents, true, exchange), whole_type(step));
        }
        if (step->index)
            return exchange_item(body, path, leaves, exchange);
        if (step->subscripts) {
            IrValues tensors = tensors_of(body, step, leaves);
            Selection selection;
            if (!select_part(body, path, tensors.items[0], &selection))
                return leaves;
            for (size_t i = 0; i < tensors.count; i++)
                tensors.items[i] =
                    selection_write(body, &selection, tensors.items[i], exchange->value.items[i]);
            return tensors;
        }
    }
    if (!exchange->takes)
        return exchange->value;
    exchange->value = leaves;
    return leaves_placeholders(body, ir_types_of(body->arena, leaves));
}

static IrValues exchange_in(Body *body, Path path, IrValues leaves, bool is_opened, Exchange *exchange)
{
    size_t offset;
    IrValues reached = reached_leaves(body, path, leaves, is_opened, &offset);
    IrValues changed = exchange_reached(body, is_opened ? rest_of(path) : path, reached, exchange);
    leaves = leaves_copy(body, leaves);
    for (size_t i = 0; i < changed.count; i++)
        leaves.items[offset + i] = ir_cast(body->builder, changed.items[i], reached.items[i]->type);
    return leaves;
}

static void exchange_at(Body *body, const Place *place, Exchange *exchange)
{
    IrValues leaves =
        exchange_in(body, whole_path(place), variable_get(body, place->variable), false, exchange);
    if (flow_is_running(body))
        variable_set(body, place->variable, leaves);
}

void place_write(Body *body, const Place *place, IrValues value)
{
    if (value.count == 0)
        place_read(body, place);
    else
        exchange_at(body, place, &(Exchange){.value = value});
}

IrValues place_take(Body *body, const Place *place)
{
    bool is_in_tensor = false;
    for (size_t i = 0; i < place->steps.count; i++)
        is_in_tensor |= place->steps.items[i].subscripts != NULL;
    if (is_in_tensor || !goes_deeper(whole_path(place)) || layout_count(body->lowering, place->type) == 0)
        return place_read(body, place);
    Exchange exchange = {.takes = true};
    exchange_at(body, place, &exchange);
    return flow_is_running(body) ? leaves_conform(body, exchange.value, place->type) : IR_NO_VALUES;
}

static const Step *skip_retypes(const Step *step, const Step *end)
{
    while (step != end && step->expression->kind == EXPRESSION_RETYPE)
        step++;
    return step;
}

/* Where in their tensor the subscripts of `path` lead. Bounds are checked when the place is read. */
static Selection compose_subscripts(Body *body, Path path)
{
    Selection selection = selection_unsized(body, path.first->subscripts->tensor);
    for (const Step *step = path.first; step != path.end; step++)
        if (step->subscripts)
            selection_compose(body, &selection, step->subscripts);
    return selection;
}

void places_require_apart(Body *body, const Place *first, const Place *second)
{
    IrBuilder *builder = body->builder;
    IrValue *are_apart = ir_bool(builder, false);
    Path one = whole_path(first);
    Path other = whole_path(second);
    for (;; one.first++, other.first++) {
        one.first = skip_retypes(one.first, one.end);
        other.first = skip_retypes(other.first, other.end);
        if (one.first == one.end || other.first == other.end)
            break;
        if (is_member(one.first) && one.first->expression->member != other.first->expression->member)
            return;
        if (one.first->index) {
            IrValue *differ = ir_binary(builder, IR_NOT_EQUAL, one.first->index, other.first->index);
            are_apart = ir_binary(builder, IR_OR, are_apart, differ);
        } else if (one.first->subscripts) {
            Selection parts[] = {compose_subscripts(body, one), compose_subscripts(body, other)};
            are_apart =
                ir_binary(builder, IR_OR, are_apart, selection_test_apart(body, &parts[0], &parts[1]));
            break;
        }
    }
    require(body, are_apart, MESSAGE_TRAP_SAME_PLACE, IR_NO_VALUES);
}
