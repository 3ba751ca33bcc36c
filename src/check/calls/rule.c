#include "check/calls/rule.h"

#include "check/calls/call.h"
#include "check/calls/function.h"
#include "check/calls/gradient.h"
#include "check/calls/instance.h"
#include "check/calls/signature.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"

static Expression *kept_variable(Checker *checker, const TreeExpression *tree, Span return_span)
{
    if (tree->kind != TREE_NAME)
        return report_error(checker, tree->span, MESSAGE(MESSAGE_KEEPS_NEEDS_NAMES));
    const Entity *entity = scope_find(checker, tree->name);
    if (!entity || !entity->frame)
        return report_error(checker, return_span, MESSAGE(MESSAGE_KEPT_NOT_DECLARED, tree->name->text));
    return build_copy(checker, check_expression(checker, tree, NULL), return_span);
}

Variable *rule_keep(Checker *checker, Span span)
{
    Function *function = checker->frame->function;
    const Instance *instance = instance_of(function);
    if (!instance->declaration || instance->is_closure)
        return NULL;
    const TreeAnnotation *annotation =
        tree_annotation(&instance->declaration->function->annotations, ANNOTATION_GRADIENT);
    const TreeAnnotationField *field = tree_annotation_field(annotation, "keeps");
    if (!field || !field->value)
        return NULL;
    bool is_list = field->value->kind == TREE_LIST;
    size_t count = is_list ? field->value->list.items.count : 1;
    Expression **values = ARENA_ARRAY(checker->arena, Expression *, count);
    for (size_t i = 0; i < count; i++)
        values[i] = kept_variable(checker, is_list ? field->value->list.items.items[i] : field->value, span);
    Expression *kept = build_tuple(checker, values, count, span);
    if (!function->kept || is_error(kept))
        function->kept = type_forget(checker, kept->type, instance->first_symbol);
    kept = coerce(checker, kept, function->kept);
    Slot *slot = build_slot(checker, SLOT_TEMPORARY, "kept", function->kept, span);
    emit_declare(checker, checker->frame->block, &slot->variable, kept);
    return &slot->variable;
}

static Declaration *find_rule(Checker *checker, const TreeAnnotation *annotation, const char *key)
{
    const char *name = annotation_text(annotation, key);
    const Entity *entity = name ? scope_require(checker, (TreeName){name_of(checker, name), annotation->span},
                                                MESSAGE_NO_SUCH_NAME)
                                : NULL;
    if (entity && entity->kind == ENTITY_FUNCTION)
        return entity->declaration;
    if (entity || !name)
        report_error(checker, annotation->span, MESSAGE(MESSAGE_RULE_NOT_FUNCTION, key));
    return NULL;
}

/* The rule gives a gradient for each float parameter; the back end takes a tuple with a member for every one.
 */
static Expression *spread_gradients(Checker *checker, const Function *function, Expression *given)
{
    size_t count = function->parameters.count;
    Types wanted = {0};
    for (size_t i = 0; i < count; i++)
        if (gradient_applies_to(checker, function->parameters.items[i].variable->type))
            VECTOR_PUSH(checker->arena, &wanted, function->parameters.items[i].variable->type);
    given = coerce(checker, given,
                   wanted.count == 1 ? wanted.items[0] : type_tuple(checker, wanted.items, wanted.count));
    if (is_error(given))
        return given;
    given = prefix_hold(checker, checker->frame->block, given);
    Expression **members = ARENA_ARRAY(checker->arena, Expression *, count);
    for (size_t i = 0, taken = 0; i < count; i++) {
        if (!gradient_applies_to(checker, function->parameters.items[i].variable->type))
            members[i] = build_void(checker, given->span);
        else
            members[i] = wanted.count == 1 ? given : build_member(checker, given, taken++, given->span);
    }
    return build_tuple(checker, members, count, given->span);
}

static Expression *add_parameter(Checker *checker, Instance *wrapper, const Type *type)
{
    Span span = wrapper->function.span;
    return build_variable(
        checker, instance_add_parameter(checker, wrapper, SLOT_PARAMETER, (TreeName){.span = span}, type),
        span);
}

/* The function that calls the user's `rule` or `tangent`, or NULL after an error. */
static Function *wrap_rule(Checker *checker, Instance *instance, const TreeAnnotation *annotation,
                           bool is_tangent)
{
    const Declaration *declaration = instance->declaration;
    Function *function = &instance->function;
    Instance *wrapper = build_function(checker, function->name, annotation->span);
    wrapper->function.size_parameters = function->size_parameters;
    Frame frame;
    frame_enter_body(checker, &frame, declaration->module, declaration->space, wrapper);
    frame.context = instance->depth ? instance : NULL;
    Call call = {.span = annotation->span,
                 .given = instance->arguments + signature_inherited(declaration),
                 .given_count = declaration->function->generics.count};
    for (size_t i = 0; i < declaration->formals.count; i++) {
        Specialization own = instance->specializations[i];
        VECTOR_PUSH(checker->arena, &call.values,
                    own.known ? own.known : add_parameter(checker, wrapper, own.type));
    }
    VECTOR_PUSH(checker->arena, &call.values, add_parameter(checker, wrapper, function->result));
    for (size_t i = 0; function->kept && i < function->kept->member_count; i++)
        VECTOR_PUSH(checker->arena, &call.values,
                    add_parameter(checker, wrapper, function->kept->members[i].type));
    if (!is_tangent)
        VECTOR_PUSH(checker->arena, &call.values, add_parameter(checker, wrapper, function->result));
    for (size_t i = 0; is_tangent && i < function->parameters.count; i++) {
        const Type *type = function->parameters.items[i].variable->type;
        if (gradient_applies_to(checker, type))
            VECTOR_PUSH(checker->arena, &call.values, add_parameter(checker, wrapper, type));
    }
    Declaration *rule = find_rule(checker, annotation, is_tangent ? "tangent" : "rule");
    if (rule) {
        Expression *given = call_declaration(checker, rule, &call);
        given = is_tangent ? coerce(checker, given, function->result)
                           : spread_gradients(checker, function, given);
        wrapper->function.result = given->type;
        function_return_value(checker, given);
    }
    frame_leave(checker);
    return rule ? &wrapper->function : NULL;
}

void rule_check(Checker *checker, Instance *instance)
{
    Function *function = &instance->function;
    const TreeAnnotation *annotation =
        tree_annotation(&instance->declaration->function->annotations, ANNOTATION_GRADIENT);
    if (function->result->is_pending || instance->first_error)
        return;
    if (tree_annotation_field(annotation, "keeps") && !function->kept) {
        report_error(checker, annotation->span, MESSAGE(MESSAGE_KEEPS_NEEDS_NAMES));
        return;
    }
    if (function->kept && function->kept->has_error)
        return;
    function->gradient_rule = wrap_rule(checker, instance, annotation, false);
    if (function->gradient_rule && tree_annotation_field(annotation, "tangent"))
        function->tangent_rule = wrap_rule(checker, instance, annotation, true);
}
