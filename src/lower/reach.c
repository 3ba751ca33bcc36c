#include "lower/reach.h"

#include "check/model/walk.h"
#include "lower/raising.h"

typedef VECTOR(const Function *) Functions;

typedef struct Survey {
    Arena *arena;
    size_t function_count;
    const Function *function; /* the one being walked */
    Functions *callers;       /* by id */
    Functions value_callers;  /* those that call a function value, which may be any closure */
    bool *is_closure;         /* by id */
    Functions raising;        /* in their own bodies */
} Survey;

static void note_statement(void *context, const Statement *statement)
{
    Survey *survey = context;
    if (statement->kind == STATEMENT_RAISE)
        VECTOR_PUSH(survey->arena, &survey->raising, survey->function);
}

static void note_expression(void *context, const Expression *expression)
{
    Survey *survey = context;
    Functions *list = NULL;
    if (raising_is_source(expression))
        list = &survey->raising;
    else if (expression->kind == EXPRESSION_CALL)
        list = &survey->callers[expression->call.function->id];
    else if (expression->kind == EXPRESSION_INTRINSIC && expression->intrinsic.id == INTRINSIC_MAP)
        list = &survey->callers[expression->operands.items[1]->closure->id];
    else if (expression->kind == EXPRESSION_CALL_VALUE)
        list = &survey->value_callers;
    else if (expression->kind == EXPRESSION_CLOSURE)
        survey->is_closure[expression->closure->id] = true;
    if (list)
        VECTOR_PUSH(survey->arena, list, survey->function);
}

static void push_all(Arena *arena, Functions *list, Functions more)
{
    for (size_t i = 0; i < more.count; i++)
        VECTOR_PUSH(arena, list, more.items[i]);
}

/* The functions in `pending`, and all that may call them. */
static Reach spread(const Survey *survey, Functions pending)
{
    Reach reach = {.functions = ARENA_ARRAY(survey->arena, bool, survey->function_count)};
    while (pending.count) {
        size_t id = pending.items[--pending.count]->id;
        if (reach.functions[id])
            continue;
        reach.functions[id] = true;
        push_all(survey->arena, &pending, survey->callers[id]);
        if (survey->is_closure[id] && !reach.has_closure) {
            reach.has_closure = true;
            push_all(survey->arena, &pending, survey->value_callers);
        }
    }
    return reach;
}

void reach_survey(Lowering *lowering)
{
    size_t count = lowering->program->functions.count;
    Survey survey = {.arena = lowering->arena,
                     .function_count = count,
                     .callers = ARENA_ARRAY(lowering->arena, Functions, count),
                     .is_closure = ARENA_ARRAY(lowering->arena, bool, count)};
    Functions impure = {0};
    for (size_t i = 0; i < count; i++) {
        survey.function = lowering->program->functions.items[i];
        walk_block(&(Walker){&survey, note_statement, note_expression}, &survey.function->body);
        if (survey.function->runtime_name && !survey.function->is_pure)
            VECTOR_PUSH(lowering->arena, &impure, survey.function);
    }
    lowering->raising = spread(&survey, survey.raising);
    lowering->effects = spread(&survey, impure);
}
