#include "check/values/expression.h"

#include "check/calls/agreement.h"
#include "check/calls/call.h"
#include "check/calls/closure.h"
#include "check/lanes/reduction.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/noting.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/assign.h"
#include "check/statements/failure.h"
#include "check/statements/flow.h"
#include "check/statements/statement.h"
#include "check/tensors/shape.h"
#include "check/upstream/host_call.h"
#include "check/upstream/sugar.h"
#include "check/values/coerce.h"
#include "check/values/common_type.h"
#include "check/values/comptime.h"
#include "check/values/literal.h"
#include "check/values/operator.h"
#include "check/values/postfix.h"
#include "check/values/record.h"

Expression *known_value(Checker *checker, Expression *value)
{
    value = expression_core(value);
    if (is_error(value))
        return NULL;
    if (value->kind <= EXPRESSION_SIZE && value->kind != EXPRESSION_ZERO)
        return value;
    if (value->kind != EXPRESSION_LIST) {
        const Size *size = size_of(checker, value);
        return size ? build_size(checker, size, value->span) : NULL;
    }
    Expression *list = build_node(checker, EXPRESSION_LIST, value->type, value->span, NULL, 0);
    list->traits = value->traits;
    for (size_t i = 0; i < value->operands.count; i++) {
        Expression *item = known_value(checker, value->operands.items[i]);
        if (!item)
            return NULL;
        VECTOR_PUSH(checker->arena, &list->operands, item);
    }
    return list;
}

bool known_integer(Checker *checker, Expression *value, int64_t *found)
{
    if (is_error(value))
        return false;
    if (size_is_constant(size_of(checker, expression_core(value)), found))
        return true;
    report_error(checker, value->span, MESSAGE(MESSAGE_NEEDS_CONSTANT));
    return false;
}

static Expression *read_variable(Checker *checker, Slot *slot, Span span)
{
    const Frame *frame = checker->frame;
    const Expression *known = slot->known;
    if (known && (known->kind != EXPRESSION_LIST || in_library(checker) || frame->is_comptime)) {
        Expression *value = build_copy(checker, known, span);
        value->traits |= TRAIT_CONSTANT;
        return value;
    }
    if (slot->facts.assigned != ASSIGNED_ALWAYS && !slot->is_global) {
        report_error(checker, span, MESSAGE(MESSAGE_NOT_ASSIGNED, slot->variable.name));
        report_label(checker, slot->variable.span, MESSAGE(MESSAGE_DECLARED_HERE, slot->variable.name));
        return build_error(checker, span);
    }
    if (type_has_holes(slot->variable.type))
        return report_error(checker, span, MESSAGE(MESSAGE_NOT_ASSIGNED, slot->variable.name));
    Expression *value = build_variable(checker, slot, span);
    const Type *narrowed = flow_type(checker, slot);
    /* A call, or a later iteration of a loop, can undo a test in ways that are not followed. */
    bool may_be_stale =
        slot->variable.is_mutable && (slot->is_global || frame->loop_depth > slot->loop_depth);
    Block prefix = {0};
    while (value->type != narrowed && value->type->kind == TYPE_UNION) {
        size_t member = value->type->form == FORM_NULLABLE;
        while (value->type->form != FORM_NULLABLE && member < value->type->member_count &&
               value->type->members[member].type != narrowed)
            member++;
        if (member == value->type->member_count)
            break;
        if (may_be_stale)
            emit_trap_if(checker, &prefix, build_not(checker, build_holds(checker, value, member)), span,
                         MESSAGE(MESSAGE_CHANGED_SINCE_TEST, slot->variable.name));
        value = build_member(checker, value, member, span);
        value->traits = TRAIT_NARROWED;
    }
    return build_sequence(checker, &prefix, value);
}

Expression *entity_value(Checker *checker, Entity *entity, Span span)
{
    if (!entity)
        return build_error(checker, span);
    switch (entity->kind) {
    case ENTITY_VARIABLE: return read_variable(checker, entity->slot, span);
    case ENTITY_FUNCTION: return closure_of_declaration(checker, entity->declaration, span);
    case ENTITY_KNOWN: {
        Expression *value = build_copy(checker, entity->known, span);
        value->traits |= TRAIT_CONSTANT;
        return value;
    }
    case ENTITY_TYPE:
    case ENTITY_NAMED:
        return report_error(checker, span, MESSAGE(MESSAGE_TYPE_AS_VALUE, entity->name.name->text));
    case ENTITY_MODULE:
    case ENTITY_PRIMITIVE:
        return report_error(checker, span, MESSAGE(MESSAGE_MODULE_AS_VALUE, entity->name.name->text));
    default: return build_error(checker, span);
    }
}

static Expression *check_name(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    TreeName name = {tree->name, tree->span};
    Declaration *owner =
        scope_find(checker, name.name) ? NULL : record_variant_owner(checker, name.name, hint);
    if (owner)
        return record_static(checker, owner, name, hint);
    return entity_value(checker, scope_require(checker, name, MESSAGE_NO_SUCH_NAME), tree->span);
}

static bool can_become(Checker *checker, Expression *value, const Type *type)
{
    value = expression_core(value);
    return type_accepts(checker, type, value->type) ||
           (is_literal(value) && literal_suits(value, type_present(type))) ||
           (value->kind == EXPRESSION_LIST && type->element);
}

Expression *expression_either(Checker *checker, Expression *condition, Expression *when_true,
                              Expression *when_false, const Type *hint, uint32_t first_symbol)
{
    Expression *cores[] = {expression_core(when_true), expression_core(when_false)};
    const Type *type = type_common(checker, cores, 2, type_wants_choice(hint));
    bool is_united = can_become(checker, when_true, type) && can_become(checker, when_false, type);
    bool are_lists = cores[0]->kind == EXPRESSION_LIST && cores[1]->kind == EXPRESSION_LIST;
    if (hint && !hint->is_pending && (!is_united || are_lists) && can_become(checker, when_true, hint) &&
        can_become(checker, when_false, hint))
        type = hint;
    type = type_forget(checker, type, first_symbol);
    if (type->form == FORM_NEVER)
        type = checker->common.void_type;
    when_true = coerce(checker, when_true, type);
    when_false = coerce(checker, when_false, type);
    Expression *result = build_conditional(checker, condition, when_true, when_false);
    if (is_literal(when_true) && is_literal(when_false) && type_is_number(type) && !is_error(result))
        result->traits = TRAIT_LITERAL;
    return result;
}

static Expression *check_arm(Checker *checker, const TreeExpression *tree, const Expression *condition,
                             bool is_true, const Type *hint)
{
    size_t mark = flow_mark(checker);
    size_t assignment_count = checker->assignments.count;
    flow_assume(checker, condition, is_true);
    Expression *value = check_expression(checker, tree, hint);
    flow_undo(checker, mark);
    flow_forget_since(checker, assignment_count);
    return value;
}

static Expression *check_conditional(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    Block prefix = {0};
    Expression *condition =
        prefix_split(checker, &prefix,
                     tree->conditional.allows_mask
                         ? check_expression(checker, tree->conditional.condition, checker->common.boolean)
                         : check_condition(checker, tree->conditional.condition));
    if (condition->type->kind == TYPE_TENSOR && condition->type->rank)
        return build_sequence(checker, &prefix, sugar_select(checker, condition, tree, hint));
    condition = prefix_split(checker, &prefix, coerce(checker, condition, checker->common.boolean));
    bool is_decided = condition->kind == EXPRESSION_INTEGER;
    if (is_decided && (in_library(checker) || checker->frame->is_comptime || checker->frame->is_size))
        return build_sequence(
            checker, &prefix,
            check_expression(checker,
                             condition->integer ? tree->conditional.when_true : tree->conditional.when_false,
                             hint));
    uint32_t first_symbol = checker->sizes->symbol_count;
    Expression *when_true = check_arm(checker, tree->conditional.when_true, condition, true, hint);
    Expression *when_false = check_arm(checker, tree->conditional.when_false, condition, false,
                                       hint || is_literal(when_true) ? hint : when_true->type);
    Expression *result = expression_either(checker, condition, when_true, when_false, hint, first_symbol);
    result->span = tree->span;
    return build_sequence(checker, &prefix, result);
}

static Expression *check_kind(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    Span span = tree->span;
    Declaration *owner = tree->new_word ? record_variant_owner(checker, tree->new_word, hint) : NULL;
    if (owner)
        return record_static(checker, owner, (TreeName){tree->new_word, span}, hint);
    switch (tree->kind) {
    case TREE_PRELUDE_CALL: return sugar_call(checker, tree);
    case TREE_RECOVERY: return failure_default(checker, tree, hint);
    case TREE_REDUCTION: return reduction_check(checker, tree, hint);
    case TREE_EXPRESSION_ERROR: return build_error(checker, span);
    case TREE_NAME: return check_name(checker, tree, hint);
    case TREE_SELF:
        if (checker->frame->self)
            return build_variable(checker, checker->frame->self, span);
        return report_error(checker, span,
                            MESSAGE(MESSAGE_SELF_OUTSIDE_METHOD, spell_keyword(checker, KEYWORD_SELF)));
    case TREE_WILDCARD: return report_error(checker, span, MESSAGE(MESSAGE_MISPLACED_WILDCARD));
    case TREE_SPREAD:
        return report_error(checker, span,
                            MESSAGE(MESSAGE_MISPLACED_SPREAD, spell_keyword(checker, KEYWORD_SPREAD)));
    case TREE_RECORD:
    case TREE_VARIANT: return record_check(checker, tree, hint);
    case TREE_UNARY: return operator_check_unary(checker, tree, hint);
    case TREE_BINARY: return operator_check_binary(checker, tree, hint);
    case TREE_POSTFIX: return postfix_check(checker, tree, tree->postfix.suffixes.count, hint);
    case TREE_CONDITIONAL: return check_conditional(checker, tree, hint);
    case TREE_ASSIGN: return assign_check(checker, tree, true);
    case TREE_CLOSURE: return closure_check(checker, tree->closure, hint);
    case TREE_COMPTIME: return comptime_check(checker, tree, hint);
    case TREE_HOST_CALL: return host_call_check(checker, tree);
    case TREE_READ:
        statement_refuse_in_kernel(checker, KEYWORD_READ, span);
        return call_prelude(checker, "read_line", NULL, span, NULL, 0);
    default: return literal_check(checker, tree, hint);
    }
}

Expression *check_expression(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    if (!recursion_enter(checker, tree->span))
        return build_error(checker, tree->span);
    Expression *value = shape_open(checker, check_kind(checker, tree, hint));
    recursion_leave(checker);
    note_value(checker, tree->span, value->type);
    agreement_note(checker, tree, value);
    return type_is_within_limits(checker, value->type, tree->span) ? value : build_error(checker, tree->span);
}

Expression *check_as(Checker *checker, const TreeExpression *tree, const Type *type)
{
    return coerce(checker, check_expression(checker, tree, type), type);
}

Expression *check_default(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    checker->default_count = checker->default_depth ? checker->default_count + 1 : 0;
    if (checker->default_count > INSTANCE_COUNT_LIMIT)
        return checker->default_count == INSTANCE_COUNT_LIMIT + 1
                   ? report_error(checker, tree->span, MESSAGE(MESSAGE_ENDLESS_DEFAULTS))
                   : build_error(checker, tree->span);
    checker->default_depth++;
    Expression *value = check_expression(checker, tree, hint);
    checker->default_depth--;
    return value;
}

Expression *check_condition(Checker *checker, const TreeExpression *tree)
{
    const Type *boolean = checker->common.boolean;
    Expression *value = check_expression(checker, tree, boolean);
    if (value->type->kind != TYPE_TENSOR || value->type->element != boolean || !value->type->rank)
        return coerce(checker, value, boolean);
    report_error(checker, tree->span, MESSAGE(MESSAGE_TENSOR_AS_CONDITION, spell_type(checker, value->type)));
    report_help(checker, MESSAGE(MESSAGE_REDUCE_THE_MASK));
    return build_error(checker, tree->span);
}
