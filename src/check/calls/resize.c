#include "check/calls/resize.h"

#include "check/calls/agreement.h"
#include "check/model/type_table.h"
#include "check/model/walk.h"
#include "check/names/scope.h"

/* A call of a function that is not a template, and has size parameters. */
struct SizedCall {
    Instance *callee;
    Use use;
    const Size *const *sizes;
    Module *module;
    Instance *context;
    bool is_settled;
    Instance *replacement; /* may be NULL */
    const Size **replacement_sizes;
};

/* Whether constant sizes for the present function might make `size` a constant. */
static bool could_be_constant(const Size *size)
{
    return size && !size->is_run_time && !size_is_constant(size, NULL);
}

static void mark(Checker *checker, Instance *first)
{
    VECTOR(Instance *) pending = {0};
    VECTOR_PUSH(checker->arena, &pending, first);
    while (pending.count) {
        Instance *instance = pending.items[--pending.count];
        if (instance->gains_from_constants)
            continue;
        instance->gains_from_constants = true;
        for (size_t i = 0; i < instance->symbolic_callers.count; i++)
            VECTOR_PUSH(checker->arena, &pending, instance->symbolic_callers.items[i]);
    }
}

void resize_note_question(Checker *checker, const Size *size)
{
    if (could_be_constant(size))
        mark(checker, instance_of(checker->frame->root->function));
}

void resize_note_call(Checker *checker, Instance *callee, const Use *use, const Size *const *sizes)
{
    Instance *caller = instance_of(checker->frame->root->function);
    bool has_constant = false;
    bool has_symbolic = false;
    for (size_t i = 0; i < callee->symbols.count; i++) {
        has_constant |= size_is_constant(sizes[i], NULL);
        has_symbolic |= could_be_constant(sizes[i]);
    }
    if (has_symbolic && callee->gains_from_constants)
        mark(checker, caller);
    else if (has_symbolic)
        VECTOR_PUSH(checker->arena, &callee->symbolic_callers, caller);
    if (!has_constant || callee->declaration->is_template)
        return;
    SizedCall *call = ARENA_NEW(checker->arena, SizedCall);
    *call = (SizedCall){callee, *use, sizes, checker->frame->module, .context = checker->frame->context};
    VECTOR_PUSH(checker->arena, &checker->sized_calls, call);
}

/* Recursion could go on to new sizes for ever. */
static bool is_recursive(const SizedCall *call)
{
    for (const Instance *outer = call->context; outer; outer = outer->caller)
        if (outer->declaration == call->callee->declaration)
            return true;
    return false;
}

static void replace(Checker *checker, SizedCall *call)
{
    Frame frame;
    frame_enter(checker, &frame, call->module, &call->module->space);
    frame.context = call->context;
    Instance *instance =
        instance_of_template(checker, call->callee->declaration, &call->use, &call->replacement_sizes);
    frame_leave(checker);
    if (!instance || !agreement_holds(instance))
        return;
    /* The caller has been checked with the general result, which an inferred one need not equal. */
    if (instance_type_at_call(checker, instance, call->replacement_sizes, instance->function.result) ==
        instance_type_at_call(checker, call->callee, call->sizes, call->callee->function.result))
        call->replacement = instance;
}

bool resize_make_instances(Checker *checker)
{
    bool has_made = false;
    for (size_t i = 0; i < checker->sized_calls.count && !checker->error_count; i++) {
        SizedCall *call = checker->sized_calls.items[i];
        if (call->is_settled || !call->callee->gains_from_constants || is_recursive(call))
            continue;
        call->is_settled = has_made = true;
        replace(checker, call);
    }
    return has_made;
}

static void redirect(void *context, const Expression *expression)
{
    const SizedCall *call = expression->kind == EXPRESSION_CALL && expression->call.sizes
                                ? map_get_pointer(context, (const void *)expression->call.sizes)
                                : NULL;
    if (!call || expression->call.function != &call->callee->function)
        return;
    Expression *node = (Expression *)expression;
    node->call.function = &call->replacement->function;
    node->call.sizes = call->replacement_sizes;
}

void resize_redirect_calls(Checker *checker)
{
    Map calls = {0};
    for (size_t i = 0; i < checker->sized_calls.count; i++) {
        SizedCall *call = checker->sized_calls.items[i];
        if (call->replacement)
            map_put_pointer(checker->arena, &calls, (const void *)call->sizes, call);
    }
    Program *program = checker->program;
    Walker walker = {&calls, NULL, redirect};
    for (size_t i = 0; i < program->functions.count; i++)
        walk_block(&walker, &program->functions.items[i]->body);
    walk_block(&walker, &program->globals);
}
