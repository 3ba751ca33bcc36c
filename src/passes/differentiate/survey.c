/* survey.c: facts about the call graph. */
#include "passes/differentiate/survey.h"

#include <string.h>

bool differentiator_refuse(Differentiator *pass, Span span, Message message, Message help)
{
    diagnostic_help(pass->diagnostics, diagnostic_error(pass->diagnostics, span, message), help);
    pass->failed = true;
    return false;
}

bool differentiator_has_reported(const Differentiator *pass, Span span)
{
    for (size_t i = 0; i < pass->diagnostics->errors.count; i++) {
        Span earlier = pass->diagnostics->errors.items[i]->span;
        if (earlier.source == span.source && earlier.start == span.start)
            return true;
    }
    return false;
}

Survey *survey_of(Differentiator *pass, const IrFunction *function)
{
    Survey *survey = map_get_pointer(&pass->surveys, function);
    if (!survey) {
        survey = ARENA_NEW(pass->arena, Survey);
        map_put_pointer(pass->arena, &pass->surveys, function, survey);
    }
    return survey;
}

void survey_list_ops(Arena *arena, const IrRegion *region, Ops *ops)
{
    IR_EACH_OP (op, region) {
        VECTOR_PUSH(arena, ops, op);
        for (size_t i = 0; i < COUNT_OF(op->regions) && op->regions[i]; i++)
            survey_list_ops(arena, op->regions[i], ops);
    }
}

static Ops ops_of(Differentiator *pass, const IrFunction *function)
{
    Ops ops = {0};
    survey_list_ops(pass->arena, function->body, &ops);
    return ops;
}

bool survey_can_carry(const IrType *type)
{
    if (type->kind == IR_TYPE_LIST)
        return survey_can_carry(type->item) ||
               (type->item->kind == IR_TYPE_SCALAR && type->item->element == IR_U8);
    return !ir_type_is_numeric(type) || ir_element_is_float(type->element);
}

/* What differentiating a call of `function` enters: the function itself; or, under a rule, the body that its
 * coverage has, or NULL. */
static IrFunction *entered_by_call(Differentiator *pass, IrFunction *function)
{
    if (!function || !function->rule)
        return function;
    const Coverage *coverage = survey_of(pass, function)->coverage;
    return coverage ? coverage->body : NULL;
}

static Functions callees_of(Differentiator *pass, const IrFunction *function, bool past_rules, Map *seen)
{
    Functions found = {0};
    for (size_t next = 0; function; function = next < found.count ? found.items[next++] : NULL) {
        Ops ops = ops_of(pass, function);
        for (size_t i = 0; i < ops.count; i++) {
            IrFunction *callee = ops.items[i]->attributes.callee;
            if (!past_rules)
                callee = entered_by_call(pass, callee);
            if (!callee || map_get_pointer(seen, callee))
                continue;
            map_put_pointer(pass->arena, seen, callee, callee);
            VECTOR_PUSH(pass->arena, &found, callee);
        }
    }
    return found;
}

static void add_unseen(Arena *arena, Functions *found, Map *seen, IrFunction *function)
{
    if (!function || map_get_pointer(seen, function))
        return;
    map_put_pointer(arena, seen, function, function);
    VECTOR_PUSH(arena, found, function);
}

Functions survey_all_reached(Arena *arena, IrFunction *function)
{
    Functions found = {0};
    Map seen = {0};
    add_unseen(arena, &found, &seen, function);
    for (size_t next = 0; next < found.count; next++) {
        Ops ops = {0};
        if (found.items[next]->body)
            survey_list_ops(arena, found.items[next]->body, &ops);
        for (size_t i = 0; i < ops.count; i++)
            add_unseen(arena, &found, &seen, ops.items[i]->attributes.callee);
        add_unseen(arena, &found, &seen, found.items[next]->rule);
        add_unseen(arena, &found, &seen, found.items[next]->tangent_rule);
    }
    return found;
}

Functions survey_reach(Differentiator *pass, const IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (!survey->has_reach) {
        survey->reach = callees_of(pass, function, false, &survey->reach_set);
        survey->has_reach = true;
    }
    return survey->reach;
}

Functions survey_callees(Differentiator *pass, const IrFunction *function)
{
    Functions callees = {0};
    Ops ops = ops_of(pass, function);
    for (size_t i = 0; i < ops.count; i++) {
        IrFunction *callee = entered_by_call(pass, ops.items[i]->attributes.callee);
        if (callee)
            VECTOR_PUSH(pass->arena, &callees, callee);
    }
    return callees;
}

/* A search that comes back to a function which is still being searched finds the first answer, rightly. */
bool survey_may_recurse(Differentiator *pass, const IrFunction *function)
{
    Survey *survey = survey_of(pass, function);
    if (survey->recursion != RECURSION_UNKNOWN)
        return survey->recursion == RECURSION_POSSIBLE;
    survey->recursion = RECURSION_POSSIBLE;
    Functions callees = survey_callees(pass, function);
    for (size_t i = 0; i < callees.count; i++)
        if (survey_may_recurse(pass, callees.items[i]))
            return true;
    survey->recursion = RECURSION_NONE;
    return false;
}

bool survey_leads_back(Differentiator *pass, const IrFunction *callee, const IrFunction *caller)
{
    if (!survey_may_recurse(pass, callee))
        return false;
    survey_reach(pass, callee);
    return map_get_pointer(&survey_of(pass, callee)->reach_set, caller) != NULL;
}

bool survey_is_handed_down(Differentiator *pass, const IrFunction *function, size_t parameter)
{
    if (function->rule || !survey_leads_back(pass, function, function))
        return false;
    Survey *survey = survey_of(pass, function);
    if (!survey->handed_down) {
        size_t count = function->parameter_types.count;
        survey->handed_down = memset(ARENA_ARRAY(pass->arena, bool, count), true, count);
        for (size_t i = 0; i < survey->reach.count; i++) {
            const IrFunction *caller = survey->reach.items[i];
            Ops ops = ops_of(pass, caller);
            for (size_t j = 0; j < ops.count; j++) {
                for (size_t k = 0; ops.items[j]->attributes.callee == function && k < count; k++) {
                    const IrValue *argument = ops.items[j]->operands.items[k];
                    survey->handed_down[k] &= !argument->op && argument->region == caller->body;
                }
            }
        }
    }
    return survey->handed_down[parameter];
}

bool survey_differentiates_itself(Differentiator *pass, const IrFunction *function)
{
    Functions callees = callees_of(pass, function, true, &(Map){0});
    Map under_gradients = {0};
    for (size_t i = 0; i <= callees.count; i++) {
        Ops ops = ops_of(pass, i < callees.count ? callees.items[i] : function);
        for (size_t j = 0; j < ops.count; j++) {
            IrFunction *callee = ops.items[j]->attributes.callee;
            if (!ir_is_derivative(ops.items[j]->code) || map_get_pointer(&under_gradients, callee))
                continue;
            map_put_pointer(pass->arena, &under_gradients, callee, callee);
            callees_of(pass, callee, true, &under_gradients);
        }
    }
    return map_get_pointer(&under_gradients, function) != NULL;
}

bool survey_runs_any(Differentiator *pass, const IrFunction *function, bool (*test)(const IrOp *))
{
    Map seen = {0};
    Functions callees = callees_of(pass, function, true, &seen);
    for (size_t i = 0; i <= callees.count; i++) {
        Ops ops = ops_of(pass, i < callees.count ? callees.items[i] : function);
        for (size_t j = 0; j < ops.count; j++)
            if (test(ops.items[j]))
                return true;
    }
    return false;
}
