#include "check/model/build.h"

#include <string.h>

#include "check/model/place.h"
#include "check/model/size.h"
#include "check/model/type_table.h"

Expression *build_node(Checker *checker, ExpressionKind kind, const Type *type, Span span,
                       Expression *const *operands, size_t count)
{
    Expression *node = ARENA_NEW(checker->arena, Expression);
    node->kind = kind;
    node->type = type;
    node->span = span;
    if (count) {
        node->operands.items =
            arena_copy(checker->arena, (const void *)operands, count * sizeof(Expression *));
        node->operands.count = node->operands.capacity = count;
    }
    return node;
}

Expression *build_copy(Checker *checker, const Expression *expression, Span span)
{
    Expression *copy = arena_copy(checker->arena, expression, sizeof *expression);
    copy->span = span;
    return copy;
}

Expression *build_zero(Checker *checker, const Type *type, Span span)
{
    return build_node(checker, EXPRESSION_ZERO, type, span, NULL, 0);
}

Expression *build_error(Checker *checker, Span span)
{
    return build_zero(checker, checker->common.error, span);
}

Expression *build_void(Checker *checker, Span span)
{
    return build_zero(checker, checker->common.void_type, span);
}

Expression *build_integer(Checker *checker, int64_t value, Span span)
{
    Expression *node = build_node(checker, EXPRESSION_INTEGER, checker->common.integer, span, NULL, 0);
    node->integer = value;
    node->real = (double)value;
    return node;
}

Expression *build_boolean(Checker *checker, bool value, Span span)
{
    Expression *node = build_integer(checker, value, span);
    node->type = checker->common.boolean;
    return node;
}

Expression *build_text(Checker *checker, const char *text, Span span)
{
    Expression *node = build_node(checker, EXPRESSION_TEXT, checker->common.text, span, NULL, 0);
    node->text.bytes = text;
    node->text.length = strlen(text);
    return node;
}

Expression *build_written_text(Checker *checker, TreeText text, const Type *type, Span span)
{
    Expression *value = build_node(checker, EXPRESSION_TEXT, type, span, NULL, 0);
    value->text.bytes = text.bytes ? text.bytes : "";
    value->text.length = text.length;
    return value;
}

Expression *build_size(Checker *checker, const Size *size, Span span)
{
    int64_t value = 0;
    if (!size)
        return build_error(checker, span);
    if (size_is_constant(size, &value))
        return build_integer(checker, value, span);
    Expression *node = build_node(checker, EXPRESSION_SIZE, checker->common.integer, span, NULL, 0);
    node->size = size;
    return node;
}

Expression *build_shape(Checker *checker, const Shape *shape, Span span)
{
    Expression *items[RANK_LIMIT];
    for (size_t i = 0; i < shape->rank; i++)
        items[i] = build_size(checker, shape->sizes[i], span);
    return build_node(checker, EXPRESSION_LIST, type_list(checker, checker->common.integer), span, items,
                      shape->rank);
}

Expression *build_variable(Checker *checker, Slot *slot, Span span)
{
    Expression *node = build_node(checker, EXPRESSION_VARIABLE, slot->variable.type, span, NULL, 0);
    node->variable = &slot->variable;
    return node;
}

Expression *build_member(Checker *checker, Expression *whole, size_t member, Span span)
{
    ExpressionKind kind = whole->type->kind == TYPE_UNION ? EXPRESSION_PAYLOAD : EXPRESSION_FIELD;
    Expression *node = build_node(checker, kind, whole->type->members[member].type, span, &whole, 1);
    node->member = member;
    return node;
}

Expression *build_union(Checker *checker, const Type *type, size_t member, Expression *payload)
{
    Expression *node = build_node(checker, EXPRESSION_UNION, type, payload->span, &payload, 1);
    node->member = member;
    return node;
}

Expression *build_holds(Checker *checker, Expression *value, size_t member)
{
    Expression *tag = build_node(checker, EXPRESSION_TAG, checker->common.integer, value->span, &value, 1);
    return build_comparison(checker, INTRINSIC_EQUAL, tag,
                            build_integer(checker, (int64_t)member, value->span));
}

Expression *build_element(Checker *checker, Expression *list, Expression *index, Span span)
{
    return build_node(checker, EXPRESSION_ELEMENT, list->type->element, span, OPERANDS(list, index));
}

Expression *build_length(Checker *checker, Expression *list)
{
    return build_intrinsic(checker, INTRINSIC_LIST_LENGTH, checker->common.integer, list->span, &list, 1);
}

Expression *build_retype(Checker *checker, Expression *value, const Type *type)
{
    if (value->type == type)
        return value;
    if (value->kind == EXPRESSION_TEXT) {
        value = build_copy(checker, value, value->span);
        value->type = type;
        return value;
    }
    return build_node(checker, EXPRESSION_RETYPE, type, value->span, &value, 1);
}

Expression *build_tuple(Checker *checker, Expression *const *items, size_t count, Span span)
{
    const Type **types = ARENA_ARRAY(checker->arena, const Type *, count);
    for (size_t i = 0; i < count; i++)
        types[i] = items[i]->type;
    return build_node(checker, EXPRESSION_RECORD, type_tuple(checker, types, count), span, items, count);
}

Expression *build_intrinsic(Checker *checker, Intrinsic id, const Type *type, Span span,
                            Expression *const *operands, size_t count)
{
    Expression *node = build_node(checker, EXPRESSION_INTRINSIC, type, span, operands, count);
    node->intrinsic.id = id;
    return node;
}

Expression *build_axes(Checker *checker, Expression *intrinsic, const size_t *axes, size_t count)
{
    intrinsic->intrinsic.axes = arena_copy(checker->arena, axes, count * sizeof *axes);
    intrinsic->intrinsic.axis_count = count;
    return intrinsic;
}

static Span both_spans(const Expression *left, const Expression *right)
{
    bool is_ordered = left->span.source == right->span.source && left->span.start <= right->span.end;
    return is_ordered ? span_join(left->span, right->span) : left->span;
}

Expression *build_arithmetic(Checker *checker, Intrinsic id, Expression *left, Expression *right)
{
    return build_intrinsic(checker, id, left->type, both_spans(left, right), OPERANDS(left, right));
}

Expression *build_comparison(Checker *checker, Intrinsic id, Expression *left, Expression *right)
{
    return build_intrinsic(checker, id, checker->common.boolean, both_spans(left, right),
                           OPERANDS(left, right));
}

Expression *build_not(Checker *checker, Expression *condition)
{
    if (is_error(condition))
        return condition;
    if (condition->kind == EXPRESSION_INTEGER)
        return build_boolean(checker, !condition->integer, condition->span);
    return build_intrinsic(checker, INTRINSIC_NOT, condition->type, condition->span, &condition, 1);
}

Expression *build_conditional(Checker *checker, Expression *condition, Expression *when_true,
                              Expression *when_false)
{
    if (is_error(condition) || is_error(when_true) || is_error(when_false))
        return build_error(checker, condition->span);
    return build_node(checker, EXPRESSION_CONDITIONAL, when_true->type, both_spans(condition, when_false),
                      OPERANDS(condition, when_true, when_false));
}

Expression *build_and(Checker *checker, Expression *left, Expression *right)
{
    if (left->kind == EXPRESSION_INTEGER)
        return left->integer ? right : left;
    Expression *node = build_conditional(checker, left, right, build_boolean(checker, false, right->span));
    node->traits = is_error(node) ? 0 : TRAIT_AND;
    return node;
}

Expression *build_or(Checker *checker, Expression *left, Expression *right)
{
    if (left->kind == EXPRESSION_INTEGER)
        return left->integer ? left : right;
    Expression *node = build_conditional(checker, left, build_boolean(checker, true, left->span), right);
    node->traits = is_error(node) ? 0 : TRAIT_OR;
    return node;
}

Slot *build_slot(Checker *checker, SlotKind kind, const char *name, const Type *type, Span span)
{
    Slot *slot = ARENA_NEW(checker->arena, Slot);
    slot->variable = (Variable){name, span, type, checker->program->variable_count++, kind == SLOT_VAR};
    slot->kind = kind;
    slot->facts.assigned = ASSIGNED_ALWAYS;
    slot->first_symbol = checker->sizes->symbol_count;
    if (checker->frame) {
        slot->function = checker->frame->function;
        slot->loop_depth = checker->frame->loop_depth;
    }
    return slot;
}

Symbol *build_symbol(Checker *checker, SymbolKind kind, const char *name, Span span)
{
    Symbol *symbol = size_new_symbol(checker->sizes, kind, name, span);
    Slot *slot = build_slot(checker, SLOT_TEMPORARY, name, checker->common.integer, span);
    slot->size = size_of_symbol(checker->sizes, symbol);
    symbol->variable = &slot->variable;
    return symbol;
}

Instance *build_function(Checker *checker, const char *name, Span span)
{
    Instance *instance = ARENA_NEW(checker->arena, Instance);
    instance->function = (Function){.name = name,
                                    .span = span,
                                    .id = (uint32_t)checker->program->functions.count,
                                    .result = checker->common.void_type};
    VECTOR_PUSH(checker->arena, &checker->program->functions, &instance->function);
    return instance;
}

Statement *emit_statement(Checker *checker, Block *block, StatementKind kind, Span span, Expression *value)
{
    Statement *statement = ARENA_NEW(checker->arena, Statement);
    statement->kind = kind;
    statement->span = span;
    statement->value = value;
    VECTOR_PUSH(checker->arena, block, statement);
    return statement;
}

Statement *emit_declare(Checker *checker, Block *block, Variable *variable, Expression *value)
{
    if (value)
        value = prefix_split(checker, block, value);
    Statement *statement = emit_statement(checker, block, STATEMENT_DECLARE, variable->span, value);
    statement->variable = variable;
    slot_of(variable)->initial = value;
    return statement;
}

Statement *emit_assign(Checker *checker, Block *block, Expression *place, Expression *value)
{
    Statement *statement = emit_statement(checker, block, STATEMENT_ASSIGN, place->span, value);
    statement->place = place;
    return statement;
}

void emit_check_sizes(Checker *checker, Block *block, Expression *left, Expression *right, Span span,
                      Message what)
{
    Statement *check = emit_statement(checker, block, STATEMENT_CHECK_SIZES, span, left);
    check->end = right;
    check->message = message_text(checker->arena, what);
}

void emit_trap(Checker *checker, Block *block, Span span, Message message)
{
    emit_statement(checker, block, STATEMENT_TRAP, span,
                   build_text(checker, message_text(checker->arena, message), span));
}

Statement *emit_trap_if(Checker *checker, Block *block, Expression *condition, Span span, Message message)
{
    Statement *test = emit_statement(checker, block, STATEMENT_IF, span, condition);
    emit_trap(checker, &test->body, span, message);
    return test;
}

void emit_block(Checker *checker, Block *block, const Block *statements)
{
    for (size_t i = 0; i < statements->count; i++)
        VECTOR_PUSH(checker->arena, block, statements->items[i]);
}

Expression *emit_temporary(Checker *checker, Block *block, const Type *type, Expression *value, Span span)
{
    Slot *slot = build_slot(checker, SLOT_VAR, "value", type, span);
    emit_declare(checker, block, &slot->variable, value);
    return build_variable(checker, slot, span);
}

Expression *build_sequence(Checker *checker, const Block *prefix, Expression *value)
{
    if (!prefix->count || is_error(value))
        return value;
    Block statements = *prefix;
    value = prefix_split(checker, &statements, value);
    Expression *node = build_node(checker, EXPRESSION_SEQUENCE, value->type, value->span, &value, 1);
    node->statements = statements;
    return node;
}

Expression *prefix_split(Checker *checker, Block *prefix, Expression *value)
{
    if (value->kind != EXPRESSION_SEQUENCE)
        return value;
    emit_block(checker, prefix, &value->statements);
    return value->operands.items[0];
}

static bool is_repeatable(const Expression *value)
{
    if (value->kind == EXPRESSION_VARIABLE) {
        const Slot *slot = slot_of(value->variable);
        return slot->kind == SLOT_TEMPORARY || (!value->variable->is_mutable && type_is_scalar(value->type));
    }
    return value->kind <= EXPRESSION_SIZE;
}

Expression *prefix_hold(Checker *checker, Block *prefix, Expression *value)
{
    value = prefix_split(checker, prefix, value);
    if (is_repeatable(value))
        return value;
    Slot *slot = build_slot(checker, SLOT_TEMPORARY, "value", value->type, value->span);
    /* Messages name the variable that a temporary copies. */
    if (value->kind == EXPRESSION_VARIABLE)
        slot->variable =
            (Variable){value->variable->name, value->variable->span, value->type, slot->variable.id, false};
    emit_declare(checker, prefix, &slot->variable, value)->span = value->span;
    return build_variable(checker, slot, value->span);
}

Expression *prefix_keep(Checker *checker, Block *prefix, Expression *value)
{
    value = prefix_split(checker, prefix, value);
    if (is_literal(value) || value->kind == EXPRESSION_CLOSURE)
        return value;
    if (value->kind == EXPRESSION_LIST ||
        (value->kind == EXPRESSION_RECORD && value->type->form == FORM_TUPLE)) {
        value = build_node(checker, value->kind, value->type, value->span, value->operands.items,
                           value->operands.count);
        for (size_t i = 0; i < value->operands.count; i++)
            value->operands.items[i] = prefix_keep(checker, prefix, value->operands.items[i]);
        return value;
    }
    Expression *held = prefix_hold(checker, prefix, value);
    held->traits |= value->traits & TRAIT_TRUSTED;
    return held;
}

void prefix_order(Checker *checker, Block *prefix, Expression **values, size_t count)
{
    while (count && values[count - 1]->kind != EXPRESSION_SEQUENCE)
        count--;
    for (size_t i = 0; i < count; i++)
        values[i] = (i + 1 < count ? prefix_keep : prefix_split)(checker, prefix, values[i]);
}

static Expression *pin_place(Checker *checker, Block *prefix, Expression *place)
{
    if (place->kind == EXPRESSION_VARIABLE)
        return place;
    Expression *whole = pin_place(checker, prefix, place->operands.items[0]);
    Expression *pinned = build_copy(checker, place, place->span);
    pinned->operands = (Expressions){0};
    VECTOR_PUSH(checker->arena, &pinned->operands, whole);
    if (place->kind == EXPRESSION_ELEMENT)
        VECTOR_PUSH(checker->arena, &pinned->operands,
                    prefix_hold(checker, prefix, place->operands.items[1]));
    if (place->kind == EXPRESSION_SLICE) {
        Subscript *subscripts =
            arena_copy(checker->arena, place->subscripts, whole->type->rank * sizeof(Subscript));
        for (size_t i = 0; i < whole->type->rank; i++) {
            if (subscripts[i].start)
                subscripts[i].start = prefix_hold(checker, prefix, subscripts[i].start);
            if (subscripts[i].step)
                subscripts[i].step = prefix_hold(checker, prefix, subscripts[i].step);
        }
        pinned->subscripts = subscripts;
    }
    return pinned;
}

Expression *prefix_pin(Checker *checker, Block *prefix, Expression *value)
{
    value = prefix_split(checker, prefix, value);
    return place_root(value) ? pin_place(checker, prefix, value) : prefix_hold(checker, prefix, value);
}

Expression *expression_core(Expression *expression)
{
    return expression->kind == EXPRESSION_SEQUENCE ? expression->operands.items[0] : expression;
}

Slot *place_root(const Expression *place)
{
    place = expression_root(place);
    return place->kind == EXPRESSION_VARIABLE ? slot_of(place->variable) : NULL;
}
