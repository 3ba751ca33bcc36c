#include "check/statements/dropped.h"

#include "check/model/build.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/scope.h"

static bool is_parameter(const Type *type)
{
    return type->kind == TYPE_TENSOR || type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX;
}

/* Is it a call of a built-in method that writes nothing, and calls nothing of the user's? */
static bool only_gives_a_value(const TreeExpression *tree, const Expression *value)
{
    if (tree->kind != TREE_POSTFIX || VECTOR_LAST(&tree->postfix.suffixes).kind != TREE_SUFFIX_METHOD ||
        value->type->kind == TYPE_VOID)
        return false;
    if (value->kind != EXPRESSION_CALL)
        return value->kind == EXPRESSION_INTRINSIC;
    const Function *method = value->call.function;
    const Declaration *declaration = instance_of(method)->declaration;
    for (size_t i = 0; i < method->parameters.count; i++) {
        const Type *type = method->parameters.items[i].variable->type;
        if (method->parameters.items[i].is_written || type->kind == TYPE_FUNCTION ||
            type->form == FORM_GENERIC_FUNCTION)
            return false;
    }
    return declaration && declaration->receivers;
}

/* The first variable among a call's operands that could take its result, or NULL. */
static const char *likely_target(const Expression *value)
{
    for (size_t i = 0; i < value->operands.count; i++) {
        const Expression *operand = value->operands.items[i];
        if (operand->kind == EXPRESSION_VARIABLE && operand->type == value->type &&
            slot_of(operand->variable)->kind == SLOT_VAR)
            return operand->variable->name;
    }
    return NULL;
}

void dropped_check(Checker *checker, const TreeExpression *tree, Expression *value)
{
    value = expression_core(value);
    const Type *type = value->type;
    if (tree->kind == TREE_ASSIGN || type->is_pending || in_library(checker))
        return;
    if (type->kind != TYPE_TENSOR && !only_gives_a_value(tree, value) &&
        !(type_is_parameter_record(type) && named_holds(checker, type, is_parameter)))
        return;
    const char *target = likely_target(value);
    report_error(checker, tree->span, MESSAGE(MESSAGE_VALUE_DROPPED, spell_type(checker, type)));
    report_help(checker, MESSAGE(MESSAGE_ASSIGN_THE_VALUE, target ? target : "x",
                                 spell_keyword(checker, KEYWORD_LET)));
}
