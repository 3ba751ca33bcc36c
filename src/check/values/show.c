#include "check/values/show.h"

#include "check/calls/call.h"
#include "check/model/build.h"
#include "check/upstream/widths.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"
#include "check/values/operator.h"
#include "check/values/union.h"

/* Calls the prelude's `function` with operands whose first is the value, unless that is text already. */
static Expression *show_by(Checker *checker, const char *function, Expression **operands, size_t count)
{
    Expression *value = operands[0];
    if (value->type->kind == TYPE_TEXT)
        return coerce(checker, value, checker->common.text);
    if (expression_core(value)->traits & TRAIT_ELEMENT)
        value = nullable_restore(checker, value);
    operands[0] = widths_use(checker, value);
    return call_prelude(checker, function, NULL, operands[0]->span, operands, count);
}

Expression *show_value(Checker *checker, Expression *value)
{
    return show_by(checker, "show", &value, 1);
}

Expression *show_printed(Checker *checker, Expression *value, bool is_warning, bool starts_line)
{
    return show_by(checker, "show_printed",
                   OPERANDS(value, build_boolean(checker, is_warning, value->span),
                            build_boolean(checker, starts_line, value->span)));
}

Expression *join_text(Checker *checker, Expression **pieces, size_t count, Span span)
{
    Block prefix = {0};
    Expression *text = pieces[0];
    for (size_t i = 1; i < count; i++) {
        text = prefix_split(checker, &prefix,
                            call_prelude(checker, "text_join", NULL, span, OPERANDS(text, pieces[i])));
        if (i % CHAIN_LENGTH == 0)
            text = prefix_hold(checker, &prefix, text);
    }
    return build_sequence(checker, &prefix, text);
}

Expression *show_template(Checker *checker, const TreeExpression *tree)
{
    const TreeExpressions *trees = &tree->rendering.arguments;
    Expression **arguments = ARENA_ARRAY(checker->arena, Expression *, trees->count);
    bool *is_formatted = ARENA_ARRAY(checker->arena, bool, trees->count);
    Block prefix = {0};
    for (size_t i = 0; i < tree->rendering.pieces.count; i++)
        if (tree->rendering.pieces.items[i].format)
            is_formatted[tree->rendering.pieces.items[i].argument] = true;
    for (size_t i = 0; i < trees->count; i++) {
        Expression *value = widths_use(checker, check_expression(checker, trees->items[i], NULL));
        if (!is_formatted[i] && (expression_core(value)->traits & TRAIT_ELEMENT))
            value = nullable_restore(checker, value);
        arguments[i] =
            prefix_hold(checker, &prefix, is_formatted[i] ? operator_operand(checker, value) : value);
    }
    Expressions pieces = {0};
    for (size_t i = 0; i < tree->rendering.pieces.count; i++) {
        const TreeTemplatePiece *piece = &tree->rendering.pieces.items[i];
        if (piece->text.length)
            VECTOR_PUSH(checker->arena, &pieces,
                        build_written_text(checker, piece->text, checker->common.text, tree->span));
        Expression *value = piece->argument < 0 ? NULL : arguments[piece->argument];
        if (value && piece->format)
            VECTOR_PUSH(checker->arena, &pieces,
                        call_prelude(checker, "show_formatted", NULL, value->span,
                                     OPERANDS(value, build_text(checker, piece->format, value->span))));
        else if (value)
            VECTOR_PUSH(checker->arena, &pieces, show_value(checker, value));
    }
    return build_sequence(checker, &prefix,
                          pieces.count ? join_text(checker, pieces.items, pieces.count, tree->span)
                                       : build_text(checker, "", tree->span));
}
