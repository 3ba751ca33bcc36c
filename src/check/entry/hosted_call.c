#include "check/entry/hosted_call.h"

#include <string.h>

#include "check/calls/function.h"
#include "check/calls/gradient.h"
#include "check/calls/instance.h"
#include "check/calls/signature.h"
#include "check/model/build.h"
#include "check/model/type_table.h"

static Instance *public_function(const Checker *checker, const char *name)
{
    for (size_t i = 0; i < checker->program->functions.count; i++) {
        Function *function = checker->program->functions.items[i];
        if (function->is_public && !function->is_kernel && !strcmp(function->name, name))
            return instance_of(function);
    }
    return NULL;
}

static bool is_omitted(const HostedCall *call, size_t parameter)
{
    for (size_t i = 0; i < call->omitted.count; i++)
        if (call->omitted.items[i] == (int64_t)parameter)
            return true;
    return false;
}

static bool fits(Checker *checker, const HostedCall *call, const Declaration *declaration)
{
    bool is_valid = true;
    for (size_t i = 0; i < declaration->formals.count; i++) {
        const TreeParameter *tree = declaration->formals.items[i].tree;
        is_valid &= !is_omitted(call, i) || tree->fallback || tree->is_optional;
    }
    for (size_t i = 0; i < call->selected.count; i++) {
        size_t position = (size_t)call->selected.items[i];
        is_valid &= position < declaration->formals.count &&
                    (!i || call->selected.items[i - 1] < (int64_t)position) &&
                    gradient_applies_to(checker, declaration->formals.items[position].pattern);
    }
    return is_valid;
}

/* Whether the host can find a size parameter from the arguments that it gives. */
static bool is_given(const HostedCall *call, const Instance *callee, size_t size)
{
    for (size_t i = 0; i < callee->declaration->formals.count; i++) {
        const Formal *formal = &callee->declaration->formals.items[i];
        if (!is_omitted(call, i) &&
            (formal->size_source == size + 1 || type_mentions(formal->pattern, callee->symbols.items[size])))
            return true;
    }
    return false;
}

/* The tuple of the gradients, for an upstream gradient that is a last parameter. */
static Expression *pull_back(Checker *checker, const HostedCall *call, Instance *wrapper, Expression *value)
{
    Span span = wrapper->function.span;
    Block *block = checker->frame->block;
    value = prefix_split(checker, block, value);
    if (is_error(value))
        return value;
    TreeName name = {name_of(checker, "upstream"), span};
    Slot *upstream = instance_add_parameter(checker, wrapper, SLOT_PARAMETER, name, value->type);
    size_t count = call->selected.count;
    size_t *selected = ARENA_ARRAY(checker->arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        selected[i] = (size_t)call->selected.items[i];
    Expression *node =
        gradient_node(checker, value, selected, count, build_variable(checker, upstream, span));
    node = prefix_hold(checker, block, gradient_route_failure(checker, node));
    Expression **gradients = ARENA_ARRAY(checker->arena, Expression *, count);
    for (size_t i = 0; i < count; i++)
        gradients[i] = build_member(checker, node, i + 1, span);
    return build_tuple(checker, gradients, count, span);
}

/* `sizes` stands for the callee's size parameters. `result` is in terms of those, and may have holes. */
static Instance *wrap(Checker *checker, const HostedCall *hosted, const Instance *callee,
                      const Size *const *sizes, const Type *result)
{
    Declaration *declaration = callee->declaration;
    Instance *wrapper = build_function(checker, callee->function.name, callee->function.span);
    wrapper->function.result = instance_type_at_call(checker, callee, sizes, result);
    wrapper->function.failure = instance_type_at_call(checker, callee, sizes, callee->function.failure);
    Frame frame;
    frame_enter_body(checker, &frame, declaration->module, declaration->space, wrapper);
    TypeArgument *given = ARENA_ARRAY(checker->arena, TypeArgument, callee->symbols.count);
    for (size_t i = 0; i < callee->symbols.count; i++)
        given[i].size = sizes[i];
    Call call = {.span = callee->function.span,
                 .given = given,
                 .given_count = callee->symbols.count,
                 .is_bare = hosted->selected.count > 0};
    for (size_t i = 0; i < declaration->formals.count; i++) {
        const Formal *formal = &declaration->formals.items[i];
        Slot *slot =
            is_omitted(hosted, i)
                ? NULL
                : instance_add_parameter(checker, wrapper, formal_is_mut(formal) ? SLOT_VAR : SLOT_PARAMETER,
                                         formal->tree->name,
                                         instance_type_at_call(checker, callee, sizes, formal->pattern));
        if (slot && formal->size_source)
            slot->size = sizes[formal->size_source - 1];
        VECTOR_PUSH(checker->arena, &call.values, slot ? build_variable(checker, slot, call.span) : NULL);
    }
    Expression *value = call_declaration(checker, declaration, &call);
    function_return_value(checker, call.is_bare ? pull_back(checker, hosted, wrapper, value) : value);
    function_settle_result(checker);
    frame_leave(checker);
    return wrapper;
}

void hosted_call_check(Checker *checker, const HostedCall *call, bool may_resize)
{
    Instance *callee = public_function(checker, call->name);
    if (!callee || !fits(checker, call, callee->declaration))
        return;
    size_t count = callee->symbols.count;
    const Size **sizes = ARENA_ARRAY(checker->arena, const Size *, count);
    Variables size_parameters = {0};
    for (size_t i = 0; i < count; i++) {
        if (call->omitted.count && !is_given(call, callee, i))
            continue;
        sizes[i] = size_of_symbol(checker->sizes, callee->symbols.items[i]);
        VECTOR_PUSH(checker->arena, &size_parameters, callee->symbols.items[i]->variable);
    }
    if (call->sizes.count && call->sizes.count != size_parameters.count)
        return;
    bool is_plain = !call->omitted.count && !call->selected.count;
    Function *general =
        &(is_plain ? callee : wrap(checker, call, callee, sizes, checker->common.inferred))->function;
    general->size_parameters = size_parameters;
    checker->program->hosted = general;
    if (!may_resize || !call->sizes.count || !callee->gains_from_constants)
        return;
    const Size **constants = ARENA_ARRAY(checker->arena, const Size *, count);
    for (size_t i = 0, taken = 0; i < count; i++)
        constants[i] = sizes[i] ? size_constant(checker->sizes, call->sizes.items[taken++]) : NULL;
    checker->program->hosted_sized = &wrap(checker, call, callee, constants, general->result)->function;
}
