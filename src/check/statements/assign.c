#include "check/statements/assign.h"

#include "check/calls/call.h"
#include "check/model/build.h"
#include "check/model/place.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/binding.h"
#include "check/statements/flow.h"
#include "check/tensors/index.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"
#include "check/upstream/markers.h"
#include "check/upstream/open_union.h"
#include "check/upstream/sharing.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"
#include "check/values/expression.h"
#include "check/values/operator.h"
#include "check/values/postfix.h"

static bool refuse_write(Checker *checker, MessageId id, const Slot *slot, Span span)
{
    report_error(checker, span, MESSAGE(id, slot->variable.name));
    report_label(checker, slot->variable.span, MESSAGE(MESSAGE_DECLARED_HERE, slot->variable.name));
    if (id != MESSAGE_WRITES_CAPTURE)
        report_help(checker,
                    MESSAGE(slot->kind == SLOT_PARAMETER ? MESSAGE_MARK_THE_PARAMETER : MESSAGE_DECLARE_WITH,
                            spell_keyword(checker, slot->kind == SLOT_PARAMETER ? KEYWORD_MUT : KEYWORD_VAR),
                            spell_keyword(checker, KEYWORD_VAR)));
    return false;
}

bool place_allow_write(Checker *checker, Expression *place, bool allows_const)
{
    const Expression *core = expression_core(place);
    Slot *slot = place_root(core);
    if (is_error(place))
        return false;
    if (!slot || (slot->kind == SLOT_TEMPORARY && !allows_const)) {
        report_error(checker, place->span,
                     MESSAGE(core->traits & TRAIT_CONSTANT ? MESSAGE_WRITES_CONSTANT : MESSAGE_NOT_A_PLACE));
        return false;
    }
    if (slot->is_gathered) {
        report_error(checker, place->span, MESSAGE(MESSAGE_WRITES_ABSTRACT_FIELD));
        return false;
    }
    Function *function = checker->frame->function;
    if (slot->function != function && instance_of(function)->is_closure)
        return refuse_write(checker, MESSAGE_WRITES_CAPTURE, slot, place->span);
    if (slot->kind == SLOT_OUTPUT)
        function->parameters.items[slot->parameter].is_written = true;
    bool is_fixed = slot->kind == SLOT_CONST || slot->kind == SLOT_PARAMETER;
    if (is_fixed && (!allows_const || type_is_scalar(slot->variable.type)))
        return refuse_write(checker,
                            slot->kind == SLOT_CONST ? MESSAGE_WRITES_CONST : MESSAGE_WRITES_PARAMETER, slot,
                            place->span);
    slot->variable.is_mutable = slot->is_rewritten = true;
    slot->known = NULL;
    flow_write(checker, core);
    if (core->kind == EXPRESSION_VARIABLE)
        flow_assign(checker, slot, NULL);
    return true;
}

static bool is_same_index(const Expression *left, const Expression *right)
{
    if (!left || !right)
        return true;
    if (left->kind != right->kind)
        return false;
    return (left->kind == EXPRESSION_INTEGER && left->integer == right->integer) ||
           (left->kind == EXPRESSION_VARIABLE && left->variable == right->variable);
}

static bool is_same_place(const Expression *left, const Expression *right)
{
    left = place_without_retyping(left);
    right = place_without_retyping(right);
    if (left->kind != right->kind || left->kind == EXPRESSION_VARIABLE)
        return is_same_index(left, right);
    const Expression *whole = left->operands.items[0];
    if (!is_same_place(whole, right->operands.items[0]))
        return false;
    if (left->kind == EXPRESSION_ELEMENT)
        return is_same_index(left->operands.items[1], right->operands.items[1]);
    for (size_t i = 0; left->kind == EXPRESSION_SLICE && i < whole->type->rank; i++)
        if (!is_same_index(left->subscripts[i].start, right->subscripts[i].start))
            return false;
    return left->kind == EXPRESSION_SLICE || left->member == right->member;
}

static bool is_part_of(const Expression *part, const Expression *whole)
{
    while (!is_same_place(part, whole)) {
        if (part->kind == EXPRESSION_VARIABLE)
            return false;
        part = part->operands.items[0];
    }
    return true;
}

bool place_overlaps(const Expression *left, const Expression *right)
{
    return place_root(left) && place_root(right) && (is_part_of(left, right) || is_part_of(right, left));
}

/* `part`, here and below, is NULL unless the target is one of several, whose value is computed already. */
static Expression *assigned_value(Checker *checker, const TreeExpression *tree, Expression *part,
                                  const Type *type)
{
    if (part)
        return part;
    if (!tree->assign.converts)
        return check_expression(checker, tree->assign.value, type);
    return convert_value(checker, check_expression(checker, tree->assign.value, NULL), type,
                         tree->assign.fallback, tree->span);
}

static bool allows_first_value(Checker *checker, Slot *slot, Span span)
{
    const Frame *frame = checker->frame;
    if (slot->function != frame->function)
        return refuse_write(checker, slot->is_global ? MESSAGE_WRITES_CONST : MESSAGE_WRITES_CAPTURE, slot,
                            span);
    if (slot->facts.assigned != ASSIGNED_NEVER || slot->loop_depth != frame->loop_depth)
        return refuse_write(checker, MESSAGE_ASSIGNED_TWICE, slot, span);
    return true;
}

static Expression *assign_variable(Checker *checker, Block *prefix, const TreeExpression *tree,
                                   Expression *part, Slot *slot)
{
    Span span = tree->assign.target->span;
    Expression *value =
        prefix_split(checker, prefix, assigned_value(checker, tree, part, slot->variable.type));
    if (type_has_holes(slot->variable.type))
        slot->variable.type = type_forget(checker, binding_type(checker, slot->variable.type, &value, true),
                                          slot->first_symbol);
    const Type *found = value->type;
    Expression *place = build_variable(checker, slot, span);
    bool is_allowed = slot->is_deferred && slot->kind == SLOT_CONST
                          ? allows_first_value(checker, slot, span)
                          : place_allow_write(checker, place, false);
    value = open_union_admits(checker, slot, value) ? build_zero(checker, place->type, span)
                                                    : coerce(checker, value, place->type);
    if (is_allowed)
        sharing_note_assignment(checker, tree, emit_assign(checker, prefix, place, value));
    bool is_present = place->type->form == FORM_NULLABLE && found->form != FORM_NULLABLE &&
                      found->form != FORM_NULL && expression_core(value)->kind == EXPRESSION_UNION &&
                      !slot->is_global;
    flow_assign(checker, slot, is_present ? type_present(place->type) : NULL);
    return place;
}

static Expression *assign_place(Checker *checker, Block *prefix, const TreeExpression *tree, Expression *part,
                                Expression *place, uint32_t first_symbol)
{
    /* The value comes first, since computing it may move or resize the place, unless it may need a size from
     * there. */
    Expression *value = assigned_value(checker, tree, part, place->type);
    if (place->kind == EXPRESSION_SEQUENCE && type_forget(checker, place->type, first_symbol) == place->type)
        value = prefix_keep(checker, prefix, value);
    place = prefix_split(checker, prefix, place);
    value = prefix_split(checker, prefix, value);
    const Slot *root = place_root(place);
    if (!markers_allow_assignment(checker, place) ||
        !place_allow_write(checker, place, root && root->kind != SLOT_TEMPORARY))
        return build_error(checker, tree->span);
    if (place->kind == EXPRESSION_SLICE && place->type->kind == TYPE_TENSOR && type_is_scalar(value->type)) {
        value = coerce(checker, value, place->type->element);
        value = is_error(value) ? value : tensor_stretch(checker, value, (Shape[]){type_shape(place->type)});
    }
    sharing_note_assignment(checker, tree,
                            emit_assign(checker, prefix, place, coerce(checker, value, place->type)));
    return place;
}

static Expression *assign_entry(Checker *checker, Block *prefix, const TreeExpression *tree, Expression *part,
                                Expression *map, const TreeExpression *written_key)
{
    const Type *type = map->type->arguments[1].type;
    Expression *key = check_as(checker, written_key, map->type->arguments[0].type);
    Expression *value =
        prefix_hold(checker, prefix, coerce(checker, assigned_value(checker, tree, part, type), type));
    emit_statement(checker, prefix, STATEMENT_EVALUATE, tree->span,
                   call_prelude(checker, "map_put", NULL, tree->span, OPERANDS(map, key, value)));
    return value;
}

static Expression *assign_target(Checker *checker, Block *prefix, const TreeExpression *tree,
                                 Expression *part);

/* A copy that later assignments leave alone. */
static Expression *snapshot(Checker *checker, Block *prefix, Expression *value)
{
    value = prefix_split(checker, prefix, value);
    if (is_error(value) || is_literal(value))
        return value;
    if (value->kind != EXPRESSION_LIST)
        return emit_temporary(checker, prefix, value->type, value, value->span);
    value = build_node(checker, EXPRESSION_LIST, value->type, value->span, value->operands.items,
                       value->operands.count);
    for (size_t i = 0; i < value->operands.count; i++)
        value->operands.items[i] = snapshot(checker, prefix, value->operands.items[i]);
    return value;
}

/* `[s, b] ← g(a, b)`: the whole value is computed, and then its parts are assigned from left to right. */
static Expression *assign_several(Checker *checker, Block *prefix, const TreeExpression *tree,
                                  Expression *whole)
{
    const TreeExpressions *targets = &tree->assign.target->list.items;
    if (!whole) {
        const Type **holes = ARENA_ARRAY(checker->arena, const Type *, targets->count);
        for (size_t i = 0; i < targets->count; i++)
            holes[i] = checker->common.inferred;
        const Type *hint =
            tree->assign.value->kind == TREE_LIST ? type_tuple(checker, holes, targets->count) : NULL;
        whole = operator_operand(checker, check_expression(checker, tree->assign.value, hint));
        whole = prefix_split(checker, prefix, whole);
    }
    const Type *type = whole->type;
    bool is_written_out =
        whole->kind == EXPRESSION_LIST || (whole->kind == EXPRESSION_RECORD && type->form == FORM_TUPLE);
    int64_t count = is_written_out             ? (int64_t)whole->operands.count
                    : type->form == FORM_TUPLE ? (int64_t)type->member_count
                                               : -1;
    if (type->kind == TYPE_TENSOR && type->rank && !size_is_constant(type->sizes[0], &count))
        count = -1;
    if (is_error(whole))
        return whole;
    if (count != (int64_t)targets->count)
        return report_error(checker, tree->span,
                            MESSAGE(MESSAGE_PLACES_DIFFER, spell_number(checker, (int64_t)targets->count),
                                    spell_type(checker, type)));
    if (!is_written_out)
        whole = snapshot(checker, prefix, whole);
    Expression **parts = ARENA_ARRAY(checker->arena, Expression *, targets->count);
    for (size_t i = 0; i < targets->count; i++) {
        Span span = targets->items[i]->span;
        if (is_written_out)
            parts[i] = snapshot(checker, prefix, whole->operands.items[i]);
        else if (type->form == FORM_TUPLE)
            parts[i] = build_member(checker, whole, i, span);
        else
            parts[i] = index_row(checker, whole, build_integer(checker, (int64_t)i, span));
    }
    for (size_t i = 0; i < targets->count; i++) {
        TreeExpression one = *tree;
        one.assign.target = targets->items[i];
        assign_target(checker, prefix, &one, shape_open(checker, parts[i]));
    }
    return build_void(checker, tree->span);
}

static Expression *assign_target(Checker *checker, Block *prefix, const TreeExpression *tree,
                                 Expression *part)
{
    const TreeExpression *target = tree->assign.target;
    const Entity *entity = target->kind == TREE_NAME ? scope_find(checker, target->name) : NULL;
    uint32_t first_symbol = checker->sizes->symbol_count;
    if (entity && entity->kind == ENTITY_VARIABLE)
        return assign_variable(checker, prefix, tree, part, entity->slot);
    if (target->kind == TREE_WILDCARD)
        return part ? part
                    : prefix_hold(checker, prefix, check_expression(checker, tree->assign.value, NULL));
    if (target->kind == TREE_LIST && !tree->assign.converts)
        return assign_several(checker, prefix, tree, part);
    if (target->kind != TREE_POSTFIX)
        return assign_place(checker, prefix, tree, part, check_expression(checker, target, NULL),
                            first_symbol);
    size_t count = target->postfix.suffixes.count;
    const TreeSuffix *last = &VECTOR_LAST(&target->postfix.suffixes);
    if (last->kind != TREE_SUFFIX_INDEX || last->access != TREE_ACCESS_PLAIN)
        return assign_place(checker, prefix, tree, part, postfix_check(checker, target, count, NULL),
                            first_symbol);
    Expression *whole = shape_open(checker, postfix_check(checker, target, count - 1, NULL));
    if (type_collection(whole->type) == COLLECTION_MAP && last->arguments.count == 1)
        return assign_entry(checker, prefix, tree, part, whole, last->arguments.items[0]);
    Block finding = {0};
    Expression *place = index_check(checker, prefix_split(checker, &finding, whole), last, target->span);
    return assign_place(checker, prefix, tree, part, build_sequence(checker, &finding, place), first_symbol);
}

Expression *assign_check(Checker *checker, const TreeExpression *tree, bool gives_value)
{
    Block prefix = {0};
    Expression *place = assign_target(checker, &prefix, tree, NULL);
    return build_sequence(checker, &prefix, gives_value ? place : build_void(checker, tree->span));
}

Expression *assign_increment(Checker *checker, const TreeExpression *target, TreeOperator operation,
                             Span span)
{
    Block prefix = {0};
    Expression *place = check_expression(checker, target, NULL);
    const Slot *root = place_root(expression_core(place));
    if (!markers_allow_assignment(checker, place) ||
        !place_allow_write(checker, place, root && root->kind != SLOT_TEMPORARY))
        return build_error(checker, span);
    place = prefix_pin(checker, &prefix, place);
    Expression *one = build_integer(checker, 1, span);
    one->traits = TRAIT_LITERAL;
    emit_assign(checker, &prefix, place,
                coerce(checker, operator_apply(checker, operation, span, place, one), place->type));
    return build_sequence(checker, &prefix, build_void(checker, span));
}
