#include "check/calls/method.h"

#include <string.h>

#include "check/calls/call.h"
#include "check/calls/closure.h"
#include "check/calls/function.h"
#include "check/calls/instance.h"
#include "check/calls/query.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/module.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/names/suggestion.h"
#include "check/tensors/tensor_method.h"
#include "check/upstream/conflicts.h"
#include "check/upstream/left_out.h"
#include "check/values/coerce.h"
#include "check/values/union.h"

static bool lists_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = strstr(words, word); at; at = strstr(at + 1, word))
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static bool takes_receiver(const Declaration *method, const Type *type, bool as_record)
{
    if (as_record)
        return type_is_parameter_record(type) &&
               (method->is_leafwise || lists_word(method->receivers, "record"));
    if (type_is_complex(type) && lists_word(method->receivers, "complex"))
        return true;
    return lists_word(method->receivers, query_kind(type)) ||
           ((type_is_number(type) || type->kind == TYPE_COMPLEX) && lists_word(method->receivers, "number"));
}

static bool takes_count(const Declaration *method, size_t count)
{
    const TreeFunction *tree = method->function;
    if (count >= tree->parameters.count)
        return count == tree->parameters.count;
    return tree->parameters.items[count].is_optional || tree->parameters.items[count].fallback;
}

/* Prefers one that takes this many arguments, and then one that is written for complex numbers. */
static Declaration *find_builtin(const Checker *checker, const Name *name, const Call *call, bool as_record)
{
    Declaration *found = NULL;
    size_t count = call_argument_count(call);
    for (Declaration *method = map_get_pointer(&checker->builtin_methods, name); method;
         method = method->next_method) {
        if (!takes_receiver(method, call->values.items[0]->type, as_record))
            continue;
        if (takes_count(method, count) && lists_word(method->receivers, "complex"))
            return method;
        if (!found || takes_count(method, count))
            found = method;
    }
    return found;
}

static Expression *call_leafwise(Checker *checker, Declaration *method, const Call *call)
{
    size_t count = method->function->parameters.count;
    if (!call_has_arguments(checker, call, method->name.name->text, count, count, true))
        return call_abandon(checker, call);
    Declaration *function =
        scope_prelude(checker, arena_format(checker->arena, "leafwise%zu", count), call->span);
    Call outer = *call;
    outer.name = (Span){0};
    outer.values = (Expressions){0};
    VECTOR_PUSH(checker->arena, &outer.values, closure_of_declaration(checker, method, call->span));
    for (size_t i = 0; i < call->values.count; i++)
        VECTOR_PUSH(checker->arena, &outer.values, call->values.items[i]);
    return function ? call_declaration(checker, function, &outer) : build_error(checker, call->span);
}

/* A nullable that a built-in method reads from a collection may be used as its value. */
static Expression *trusted(Expression *result)
{
    if (result->type->form == FORM_NULLABLE)
        expression_core(result)->traits |= TRAIT_TRUSTED;
    return result;
}

/* NULL if the receiver has no built-in method of this English name. */
static Expression *call_builtin(Checker *checker, const Name *name, const Call *call, bool as_record)
{
    Expression *receiver = call->values.items[0];
    const Type *type = receiver->type;
    if (type_collection(type) && !as_record) {
        Declaration *own = map_get_pointer(&type->declaration->methods, name);
        if (own)
            return trusted(call_declaration(checker, own, call));
    }
    Expression *result =
        type_is_shaped(type) && !as_record ? tensor_method_call(checker, name->text, call) : NULL;
    Declaration *method = result ? NULL : find_builtin(checker, name, call, as_record);
    if (!method)
        return result ? trusted(result) : NULL;
    if (as_record && !lists_word(method->receivers, "record"))
        return call_leafwise(checker, method, call);

    /* `2.0.sqrt()` is as wide as its context. */
    const Type *element = call->hint ? type_real(checker, type_element(call->hint)) : type;
    if (is_literal(receiver) && type->kind == TYPE_FLOAT && element->kind == TYPE_FLOAT)
        call->values.items[0] = coerce(checker, receiver, element);
    return trusted(call_declaration(checker, method, call));
}

void method_offer(Checker *checker, Expression *receiver, Suggestion *suggestion)
{
    const Type *type = receiver->type;
    const Declaration *owner = type->kind == TYPE_VOID ? NULL : type->declaration;
    const Call *call = &(Call){.values = {.items = &receiver, .count = 1}};
    module_load_prelude(checker);
    for (size_t i = 0; owner && i < owner->method_list.count; i++)
        suggestion_offer(suggestion, owner->method_list.items[i]->name.name->text);
    for (size_t i = 0; i < checker->builtin_method_names.count; i++) {
        const Name *candidate = checker->builtin_method_names.items[i];
        if (find_builtin(checker, candidate, call, false) || find_builtin(checker, candidate, call, true))
            suggestion_offer(suggestion, candidate->text);
    }
    if (type->kind == TYPE_TENSOR)
        tensor_method_offer(suggestion);
}

bool method_suggest(Checker *checker, const Type *type, const char *name)
{
    if (!type)
        type = type_tensor(checker, FORM_PLAIN, checker->common.real, &(Shape){.rank = RANK_UNKNOWN});
    Suggestion suggestion = {.wanted = name};
    method_offer(checker, build_zero(checker, type, (Span){0}), &suggestion);
    bool is_synonym = suggestion.best && !suggestion.distance;
    if (suggestion.is_offered || is_synonym)
        report_help(checker,
                    MESSAGE(MESSAGE_CALL_THE_METHOD, suggestion.is_offered ? name : suggestion.best));
    return suggestion.is_offered || is_synonym;
}

static Expression *report_no_method(Checker *checker, TreeName name, const Call *call)
{
    const Type *type = call->values.items[0]->type;
    const Declaration *owner = type->kind == TYPE_VOID ? NULL : type->declaration;
    if ((owner && owner->definition->has_errors) || left_out_method(checker, name, type))
        return call_abandon(checker, call);
    report_error(checker, name.span,
                 MESSAGE(MESSAGE_NO_SUCH_METHOD, spell_type(checker, type), name.name->text));
    Suggestion suggestion = {.wanted = name.name->text, .is_of_functions = true};
    method_offer(checker, call->values.items[0], &suggestion);
    report_suggestion(checker, &suggestion);
    if (type->form == FORM_NULLABLE)
        suggest_null_test(checker);
    return call_abandon(checker, call);
}

/* Two methods of a tensor keep only their Latin names, since a translation promises something else. NULL if
 * `english` is neither. */
static Expression *report_false_friend(Checker *checker, TreeName name, const Name *english, const Call *call)
{
    bool is_length = name_is(english, "length");
    if (call->values.items[0]->type->kind != TYPE_TENSOR ||
        (!is_length && !name_is(english, "cross_entropy")))
        return NULL;
    report_error(checker, name.span,
                 MESSAGE(is_length ? MESSAGE_TENSOR_LENGTH : MESSAGE_TENSOR_CROSS_ENTROPY, name.name->text));
    report_help(checker, MESSAGE(is_length ? MESSAGE_USE_DIM : MESSAGE_USE_NN_CROSS_ENTROPY));
    return call_abandon(checker, call);
}

/* NULL if the receiver's class has no such method or field. */
static Expression *call_own(Checker *checker, TreeName name, const Call *call)
{
    Expression *receiver = call->values.items[0];
    const Type *type = receiver->type;
    if ((type->form != FORM_CLASS && type->form != FORM_INTERFACE) || type_collection(type))
        return NULL;
    Declaration *method = map_get_pointer(&type->declaration->methods, name.name);
    if (method)
        return call_declaration(checker, method, call);
    size_t field = named_position(checker, type, name.name->text);
    if (field == NOT_FOUND || type_present(type->members[field].type)->kind != TYPE_FUNCTION)
        return NULL;
    Call rest = *call;
    rest.values.items++;
    rest.values.count--;
    return call_function_value(checker, build_member(checker, receiver, field, name.span), &rest);
}

Expression *method_call(Checker *checker, TreeName name, const Call *call)
{
    if (is_error(call->values.items[0]) || !name.name)
        return call_abandon(checker, call);
    Expression *result = call_own(checker, name, call);
    if (result)
        return result;
    module_load_prelude(checker);
    MethodName spellings[METHOD_NAME_LIMIT];
    size_t count = locale_methods(checker->frame->module->file->locale, name.name, spellings);
    result = conflict_method(checker, name, count ? spellings[0].english : name.name, call);
    if (result)
        return result;
    for (int as_record = 0; as_record < 2; as_record++) {
        for (size_t i = 0; i <= count; i++) {
            result = call_builtin(checker, i < count ? spellings[i].english : name.name, call, as_record);
            if (result)
                return result;
        }
    }
    for (size_t i = 0; i < count && !result; i++)
        result = report_false_friend(checker, name, spellings[i].english, call);
    return result ? result : report_no_method(checker, name, call);
}

Expression *method_call_named(Checker *checker, const char *name, Span span, Expression *const *operands,
                              size_t count)
{
    Call call = {.span = span};
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(checker->arena, &call.values, operands[i]);
    return method_call(checker, (TreeName){name_of(checker, name), span}, &call);
}

static void build_dispatcher(Checker *checker, Instance *instance)
{
    Function *function = &instance->function;
    Span span = function->span;
    Frame frame;
    instance_enter(checker, &frame, instance);
    Expression *self = build_variable(checker, frame.self, span);
    for (; instance->dispatched < self->type->member_count; instance->dispatched++) {
        Call call = {.span = span, .hint = function->result};
        VECTOR_PUSH(checker->arena, &call.values, build_member(checker, self, instance->dispatched, span));
        for (size_t i = 1; i < function->parameters.count; i++)
            VECTOR_PUSH(checker->arena, &call.values,
                        build_variable(checker, slot_of(function->parameters.items[i].variable), span));
        const Declaration *method = map_get_pointer(&call.values.items[0]->type->declaration->methods,
                                                    instance->declaration->name.name);
        if (!method->function->body)
            continue;
        frame.block = &emit_statement(checker, &function->body, STATEMENT_IF, span,
                                      build_holds(checker, self, instance->dispatched))
                           ->body;
        function_return_value(checker, method_call(checker, instance->declaration->name, &call));
    }
    frame_leave(checker);
}

bool method_finish_dispatchers(Checker *checker)
{
    bool has_grown = false;
    for (size_t i = 0; i < checker->dispatchers.count; i++) {
        Instance *instance = checker->dispatchers.items[i];
        Function *function = &instance->function;
        const Type *interface = named_resolve_members(checker, function->parameters.items[0].variable->type);
        if (function->body.count && instance->dispatched == interface->member_count)
            continue;
        function->body.count -= function->body.count > 0;
        build_dispatcher(checker, instance);
        emit_trap(checker, &function->body, function->span, MESSAGE(MESSAGE_NO_CASE_FITS));
        has_grown = true;
    }
    return has_grown;
}
