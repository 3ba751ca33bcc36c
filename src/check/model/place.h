/* Places: a variable, or a part of one. */
#ifndef FABER_CHECK_MODEL_PLACE_H
#define FABER_CHECK_MODEL_PLACE_H

#include "check/model/program.h"

/* Is it a FIELD, PAYLOAD, ELEMENT, SLICE or RETYPE, of anything? */
static inline bool expression_is_part(const Expression *expression)
{
    ExpressionKind kind = expression->kind;
    return kind == EXPRESSION_FIELD || kind == EXPRESSION_PAYLOAD || kind == EXPRESSION_ELEMENT ||
           kind == EXPRESSION_SLICE || kind == EXPRESSION_RETYPE;
}

/* What a chain of parts starts from. */
static inline const Expression *expression_root(const Expression *expression)
{
    while (expression_is_part(expression))
        expression = expression->operands.items[0];
    return expression;
}

static inline bool expression_is_place(const Expression *expression)
{
    return expression_root(expression)->kind == EXPRESSION_VARIABLE;
}

static inline const Expression *place_without_retyping(const Expression *place)
{
    while (place->kind == EXPRESSION_RETYPE)
        place = place->operands.items[0];
    return place;
}

#endif
