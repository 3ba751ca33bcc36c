#include "check/values/union.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"

void suggest_null_test(Checker *checker)
{
    report_help(checker, MESSAGE(MESSAGE_HANDLE_NULL, spell_keyword(checker, KEYWORD_COALESCE),
                                 spell_keyword(checker, KEYWORD_IS), spell_keyword(checker, KEYWORD_NULL)));
}

Expression *nullable_restore(Checker *checker, Expression *value)
{
    Expression *core = expression_core(value);
    if (core->traits & TRAIT_NARROWED)
        return build_variable(checker, place_root(core), value->span);
    if (!(core->traits & TRAIT_ELEMENT))
        return value;
    Block prefix = {0};
    core = build_copy(checker, prefix_split(checker, &prefix, value), value->span);
    core->traits = 0;
    Expression *tensor = prefix_pin(checker, &prefix, core->operands.items[0]);
    core->operands = (Expressions){0};
    VECTOR_PUSH(checker->arena, &core->operands, tensor);
    Subscript *subscripts =
        arena_copy(checker->arena, core->subscripts, tensor->type->rank * sizeof *subscripts);
    core->subscripts = subscripts;
    Expression *is_inside = build_boolean(checker, true, value->span);
    for (size_t i = 0; i < tensor->type->rank; i++) {
        Expression *size = build_size(checker, tensor->type->sizes[i], value->span);
        subscripts[i].start = prefix_hold(checker, &prefix, subscripts[i].start);
        is_inside = build_and(checker, is_inside,
                              build_comparison(checker, INTRINSIC_LESS, subscripts[i].start, size));
    }
    const Type *type = type_nullable(checker, core->type);
    Expression *result = build_conditional(checker, is_inside, build_union(checker, type, 1, core),
                                           build_zero(checker, type, value->span));
    result->span = value->span;
    return build_sequence(checker, &prefix, result);
}

Expression *nullable_assert(Checker *checker, Expression *value, Span span)
{
    if (value->type->form != FORM_NULLABLE)
        return value;
    Block prefix = {0};
    value = prefix_pin(checker, &prefix, value);
    emit_trap_if(checker, &prefix, build_holds(checker, value, 0), span,
                 MESSAGE(MESSAGE_VALUE_IS_NULL, spell_keyword(checker, KEYWORD_NULL)));
    return build_sequence(checker, &prefix, build_member(checker, value, 1, value->span));
}

Expression *union_map(Checker *checker, Expression *value, const Type *type, UnionArm *arm,
                      const void *context)
{
    Block prefix = {0};
    Span span = value->span;
    value = prefix_hold(checker, &prefix, value);
    Expression *result = emit_temporary(checker, &prefix, type, NULL, span);
    named_resolve_members(checker, value->type);
    for (size_t i = 0; i < value->type->member_count; i++) {
        Expression *mapped = arm(checker, build_member(checker, value, i, span), context);
        if (is_error(mapped))
            return mapped;
        emit_assign(
            checker,
            &emit_statement(checker, &prefix, STATEMENT_IF, span, build_holds(checker, value, i))->body,
            result, mapped);
    }
    return build_sequence(checker, &prefix, result);
}
