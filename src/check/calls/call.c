#include "check/calls/call.h"

#include "check/calls/arguments.h"
#include "check/calls/primitive.h"
#include "check/calls/signature.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/noting.h"
#include "check/names/report.h"
#include "check/statements/failure.h"
#include "check/tensors/shape.h"
#include "check/upstream/backward.h"
#include "check/upstream/markers.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"
#include "check/values/union.h"

Expression *call_argument(Checker *checker, const Call *call, size_t index, const Type *hint)
{
    if (index < call->values.count)
        return shape_open(checker, call->values.items[index]);
    return check_expression(checker, call->trees.items[index - call->values.count], hint);
}

Expression *call_abandon(Checker *checker, const Call *call)
{
    for (size_t i = 0; i < call->trees.count; i++) {
        const TreeExpression *tree = call->trees.items[i];
        check_expression(checker, tree->kind == TREE_SPREAD ? tree->operand : tree, checker->common.error);
    }
    return build_error(checker, call->span);
}

bool call_has_arguments(Checker *checker, const Call *call, const char *name, size_t least, size_t most,
                        bool has_receiver)
{
    size_t count = call_argument_count(call);
    if (count >= least && count <= most)
        return true;
    MessageId id = count < least ? MESSAGE_TOO_FEW_ARGUMENTS : MESSAGE_TOO_MANY_ARGUMENTS;
    report_error(checker, call->span,
                 MESSAGE(least == most ? MESSAGE_ARGUMENT_COUNT : id, name,
                         spell_number(checker, (int64_t)((count < least ? least : most) - has_receiver)),
                         spell_number(checker, (int64_t)(count - has_receiver))));
    return false;
}

Expression *call_finish(Checker *checker, const Call *call, const Block *prefix, Expression *node,
                        const Type *failure)
{
    if (!call->is_bare)
        node = shape_open(checker, failure_route(checker, node, failure));
    return build_sequence(checker, prefix, node);
}

bool call_expand_spread(Checker *checker, Block *prefix, Call *call, size_t count)
{
    const TreeExpression *tree = call->trees.count ? VECTOR_LAST(&call->trees) : NULL;
    if (!tree || tree->kind != TREE_SPREAD)
        return true;
    Expressions values = {0};
    for (size_t i = 0; i + 1 < call_argument_count(call); i++)
        VECTOR_PUSH(checker->arena, &values,
                    prefix_keep(checker, prefix, call_argument(checker, call, i, NULL)));
    Expression *list = prefix_hold(checker, prefix, check_expression(checker, tree->operand, NULL));
    if (list->type->kind != TYPE_LIST && list->type->form != FORM_TUPLE) {
        if (!is_error(list))
            report_error(checker, tree->span,
                         MESSAGE(MESSAGE_CANNOT_SPREAD, spell_type(checker, list->type)));
        return false;
    }
    size_t taken = count > values.count ? count - values.count : 0;
    if (list->type->kind == TYPE_LIST) {
        emit_check_sizes(checker, prefix, build_length(checker, list),
                         build_integer(checker, (int64_t)taken, tree->span), tree->span,
                         MESSAGE(MESSAGE_CHECKING_SPREAD));
    }
    for (size_t i = 0; i < (list->type->element ? taken : list->type->member_count); i++)
        VECTOR_PUSH(
            checker->arena, &values,
            list->type->element
                ? build_element(checker, list, build_integer(checker, (int64_t)i, tree->span), tree->span)
                : build_member(checker, list, i, tree->span));
    call->values = values;
    call->trees = (TreeExpressions){0};
    return true;
}

Expression *call_declaration(Checker *checker, Declaration *function, const Call *call)
{
    if (function->forward)
        return backward_call(checker, function, call);
    if (function->progress == PROGRESS_STARTED)
        return report_error(checker, call->span,
                            MESSAGE(MESSAGE_DEFINED_BY_ITSELF, function->name.name->text));
    if (!recursion_enter(checker, call->span))
        return build_error(checker, call->span);
    function_prepare(checker, function);
    Expression *result = function->primitive ? primitive_call(checker, function->primitive, call)
                                             : arguments_match(checker, function, *call);
    recursion_leave(checker);
    note_call(checker, call->name, function, result->type);
    return result;
}

Expression *call_function_value(Checker *checker, Expression *callee, const Call *written)
{
    const Type *type = callee->type;
    Call call = *written;
    if (type->form == FORM_GENERIC_FUNCTION)
        return call_declaration(checker, type->declaration, &call);
    if (type->kind != TYPE_FUNCTION) {
        if (!is_error(callee))
            report_error(checker, callee->span, MESSAGE(MESSAGE_NOT_CALLABLE, spell_type(checker, type)));
        if (!is_error(callee) && type_present(type)->kind == TYPE_FUNCTION)
            suggest_null_test(checker);
        return call_abandon(checker, &call);
    }
    Block prefix = {0};
    callee = prefix_hold(checker, &prefix, callee);
    if (!call_expand_spread(checker, &prefix, &call, type->member_count))
        return build_error(checker, call.span);
    if (!call_has_arguments(checker, &call, spell_type(checker, type), type->member_count, type->member_count,
                            false))
        return call_abandon(checker, &call);
    for (size_t i = 0; i < call.trees.count; i++)
        markers_refuse_mut(checker, call.trees.items[i]);
    Expression *node = build_node(checker, EXPRESSION_CALL_VALUE, type->result, call.span, &callee, 1);
    for (size_t i = 0; i < type->member_count; i++) {
        const Type *parameter = type->members[i].type;
        Expression *value = coerce(checker, call_argument(checker, &call, i, parameter), parameter);
        if (is_error(value))
            node->type = value->type;
        VECTOR_PUSH(checker->arena, &node->operands, value);
    }
    prefix_order(checker, &prefix, node->operands.items, node->operands.count);
    return call_finish(checker, &call, &prefix, node, type->failure);
}

Expression *call_with_operands(Checker *checker, Declaration *function, const Type *type_argument, Span span,
                               Expression *const *operands, size_t count)
{
    Call call = {
        .span = span, .given = &(TypeArgument){.type = type_argument}, .given_count = type_argument != NULL};
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(checker->arena, &call.values, operands[i]);
    return function ? call_declaration(checker, function, &call) : build_error(checker, span);
}

Expression *call_prelude(Checker *checker, const char *name, const Type *type_argument, Span span,
                         Expression *const *operands, size_t count)
{
    return call_with_operands(checker, scope_prelude(checker, name, span), type_argument, span, operands,
                              count);
}
