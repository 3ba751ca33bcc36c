#include "lower/survey.h"

#include "check/model/walk.h"
#include "lower/closures.h"
#include "lower/layout.h"
#include "lower/reach.h"

typedef struct Survey {
    Lowering *lowering;
    const Function *function; /* the one being walked */
    Map seen;                 /* types and closures */
    VECTOR(const Function *) closures;
} Survey;

static bool is_new(Survey *survey, const void *item)
{
    if (map_get_pointer(&survey->seen, item))
        return false;
    map_put_pointer(survey->lowering->arena, &survey->seen, item, item);
    return true;
}

static void note_symbol(void *context, const Symbol *symbol)
{
    Lowering *lowering = context;
    if (symbol->variable)
        map_put_pointer(lowering->arena, &lowering->size_variables, symbol->variable, symbol->variable);
}

static void note_type(Survey *survey, const Type *type, Span span)
{
    Lowering *lowering = survey->lowering;
    if (!is_new(survey, type))
        return;
    if (type->has_symbols)
        type_visit_symbols(type, note_symbol, lowering);
    bool has_members = type->kind == TYPE_RECORD || type->kind == TYPE_UNION;
    size_t count =
        has_members ? layout_offset(lowering, type, type->member_count) : layout_count(lowering, type);
    if (count > LEAF_LIMIT && !lowering->failed) {
        const char *limit = arena_format(lowering->arena, "%d", LEAF_LIMIT);
        if (!span_is_user(span) && survey->function->user_call.source)
            span = survey->function->user_call;
        diagnostic_error(lowering->diagnostics, span, MESSAGE(MESSAGE_TOO_MANY_LEAVES, limit));
        lowering->failed = true;
    }
}

static void note_statement(void *context, const Statement *statement)
{
    if (statement->variable)
        note_type(context, statement->variable->type, statement->span);
}

static void note_expression(void *context, const Expression *expression)
{
    Survey *survey = context;
    note_type(survey, expression->type, expression->span);
    if (expression->kind == EXPRESSION_CLOSURE && is_new(survey, expression->closure))
        VECTOR_PUSH(survey->lowering->arena, &survey->closures, expression->closure);
}

bool survey_program(Lowering *lowering)
{
    Survey survey = {.lowering = lowering};
    Walker walker = {&survey, note_statement, note_expression};
    const Program *program = lowering->program;
    for (size_t i = 0; i < program->functions.count; i++) {
        const Function *function = survey.function = program->functions.items[i];
        for (size_t j = 0; j < function->parameters.count; j++)
            note_type(&survey, function->parameters.items[j].variable->type, function->span);
        if (function->result)
            note_type(&survey, function->result, function->span);
        walk_block(&walker, &function->body);
    }
    if (lowering->failed)
        return false;
    reach_survey(lowering);

    IrTypes open_captures = {0};
    for (size_t i = 0; program->has_gradients && i < survey.closures.count; i++) {
        if (span_is_user(survey.closures.items[i]->span))
            closure_reserve_open_captures(lowering, survey.closures.items[i], &open_captures);
    }
    lowering->open_captures = open_captures;
    lowering->layouts = (Map){0};
    lowering->leaf_counts = (Map){0}; /* they were counted without those */
    return true;
}
