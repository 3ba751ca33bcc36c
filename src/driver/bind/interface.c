#include "driver/bind/interface.h"

#include "base/render.h"
#include "check/model/inspect.h"
#include "lower/hosted.h"
#include "lower/layout.h"

typedef struct Describer {
    Arena *arena;
    const Locale *locale;
    Interface interface;
    Map in_state;
    bool has_defaults;
    Diagnostics refusals; /* of the function at hand */
} Describer;

static json_t *describe_size(const Size *size);

static json_t *describe_symbol(const Symbol *symbol)
{
    if (symbol->kind == SYMBOL_QUOTIENT)
        return json_pack("[oo]", describe_size(symbol->dividend), describe_size(symbol->divisor));
    return json_integer(symbol->variable->id);
}

/* Terms, each a coefficient and then its factors: a variable's id, or [dividend, divisor]. */
static json_t *describe_size(const Size *size)
{
    if (!size)
        return json_null();
    json_t *terms = json_array();
    for (size_t i = 0; i < size->term_count; i++) {
        json_t *term = json_pack("[I]", (json_int_t)size->terms[i].coefficient);
        for (size_t j = 0; j < size->terms[i].degree; j++)
            json_array_append_new(term, describe_symbol(size->terms[i].factors[j]));
        json_array_append_new(terms, term);
    }
    return terms;
}

/* NULL if Python has nothing to stand for it. */
static const char *kind_of(const Type *type)
{
    if (type->is_recursive)
        return NULL;
    switch (type->kind) {
    case TYPE_VOID: return "void";
    case TYPE_BOOL:
    case TYPE_INTEGER:
    case TYPE_FLOAT:
    case TYPE_COMPLEX: return "scalar";
    case TYPE_TENSOR: return type->rank ? "tensor" : "scalar";
    case TYPE_TEXT: return type->form == FORM_ASCII ? NULL : "text";
    case TYPE_LIST: return "list";
    case TYPE_RECORD: return type->form == FORM_TUPLE ? "tuple" : "record";
    case TYPE_UNION:
        return type->form == FORM_NULLABLE ? "nullable" : type->form == FORM_ENUM ? "enum" : NULL;
    case TYPE_TABLE:
    case TYPE_FUNCTION:
    case TYPE_PENDING: break;
    }
    return NULL;
}

/* NULL if some part of it has no kind. */
static json_t *describe_type(const Describer *describer, const Type *type)
{
    const char *kind = kind_of(type);
    if (!kind)
        return NULL;
    json_t *members = json_array();
    json_t *names = json_array();
    json_t *sizes = json_array();
    json_t *described = json_pack("{ss ss so so so}", "kind", kind, "spelling",
                                  type_spelling(describer->arena, describer->locale, type), "members",
                                  members, "names", names, "sizes", sizes);
    if (type_is_scalar(type_element(type)))
        json_object_set_new(described, "element", json_string(ir_element_name(layout_element(type))));
    if (type_is_complex(type))
        json_object_set_new(described, "is_complex", json_true());
    for (size_t axis = 0; type->kind == TYPE_TENSOR && axis < type->rank; axis++)
        json_array_append_new(sizes, describe_size(type->sizes[axis]));
    bool is_whole =
        type->kind != TYPE_LIST || !json_array_append_new(members, describe_type(describer, type->element));
    for (size_t i = 0; is_whole && i < type->member_count; i++) {
        if (type->members[i].name)
            json_array_append_new(names, json_string(type->members[i].name));
        if (type->form != FORM_ENUM)
            is_whole = !json_array_append_new(members, describe_type(describer, type->members[i].type));
    }
    if (is_whole)
        return described;
    json_decref(described);
    return NULL;
}

static json_t *describe_or_refuse(Describer *describer, const Function *function, const Type *type, Span span)
{
    json_t *described = describe_type(describer, type);
    if (described)
        return described;
    Diagnostic *error = diagnostic_error(
        &describer->refusals, span,
        MESSAGE(MESSAGE_BIND_TYPE, function->name, type_spelling(describer->arena, describer->locale, type)));
    diagnostic_help(&describer->refusals, error, MESSAGE(MESSAGE_BIND_TYPE_HELP));
    return json_null();
}

static bool holds_function(Arena *arena, Map *seen, const Type *type)
{
    if (map_get_pointer(seen, type))
        return false;
    map_put_pointer(arena, seen, type, type);
    bool holds = type->kind == TYPE_FUNCTION ||
                 (type->kind == TYPE_LIST && holds_function(arena, seen, type->element));
    for (size_t i = 0; !holds && i < type->member_count; i++)
        holds = holds_function(arena, seen, type->members[i].type);
    return holds;
}

/* A function value means nothing outside the module that made it, so it cannot be state. */
static json_t *describe_global(Describer *describer, const Function *function, Variable *variable,
                               Variables *used)
{
    if (holds_function(describer->arena, &(Map){0}, variable->type)) {
        Diagnostic *error = diagnostic_error(&describer->refusals, variable->span,
                                             MESSAGE(MESSAGE_BIND_STATE, function->name, variable->name));
        diagnostic_help(&describer->refusals, error, MESSAGE(MESSAGE_BIND_STATE_HELP));
    }
    VECTOR_PUSH(describer->arena, used, variable);
    return json_integer(variable->id);
}

static json_t *describe_default(const Span *written)
{
    if (!written)
        return NULL;
    return written->source
               ? json_stringn(written->source->text + written->start, written->end - written->start)
               : json_string("None");
}

static json_t *describe_signature(Describer *describer, const Function *function, Variables *used)
{
    json_t *sizes = json_array();
    json_t *reads = json_array();
    json_t *writes = json_array();
    json_t *parameters = json_array();
    for (size_t i = 0; i < function->size_parameters.count; i++) {
        const Variable *size = function->size_parameters.items[i];
        json_array_append_new(sizes, json_pack("{sI ss}", "id", (json_int_t)size->id, "name", size->name));
    }
    for (size_t i = 0; i < function->captures.count; i++)
        json_array_append_new(reads, describe_global(describer, function, function->captures.items[i], used));
    for (size_t i = 0; i < function->parameters.count; i++) {
        Variable *variable = function->parameters.items[i].variable;
        if (variable_is_global(variable)) {
            json_array_append_new(writes, describe_global(describer, function, variable, used));
            continue;
        }
        const Variable *size = parameter_gives_size(variable);
        const Span *fallback = parameter_default(function, i);
        describer->has_defaults |= fallback && fallback->source;
        json_array_append_new(
            parameters,
            json_pack("{ss so sb so* so*}", "name", variable->name, "type",
                      describe_or_refuse(describer, function, variable->type, variable->span), "is_written",
                      function->parameters.items[i].is_written, "gives", size ? json_integer(size->id) : NULL,
                      "default", describe_default(fallback)));
    }
    json_t *result = describe_or_refuse(describer, function, function->result, function->span);
    return json_pack("{ss so so so so so so*}", "name", function->name, "sizes", sizes, "reads", reads,
                     "writes", writes, "parameters", parameters, "result", result, "failure",
                     function->failure
                         ? describe_or_refuse(describer, function, function->failure, function->span)
                         : NULL);
}

static void add_to_state(Describer *describer, Variable *variable)
{
    if (!map_get_pointer(&describer->in_state, variable))
        VECTOR_PUSH(describer->arena, &describer->interface.state, variable);
    map_put_pointer(describer->arena, &describer->in_state, variable, variable);
}

/* A default may use any of them, and is checked only when a call needs it. */
static void add_all_to_state(Describer *describer, const Program *program)
{
    for (size_t i = 0; i < program->globals.count; i++) {
        Variable *variable = program->globals.items[i]->variable;
        if (program->globals.items[i]->kind == STATEMENT_DECLARE && variable_is_global(variable) &&
            !holds_function(describer->arena, &(Map){0}, variable->type))
            add_to_state(describer, variable);
    }
}

static json_t *describe_function(Describer *describer, const Function *function)
{
    Arena *arena = describer->arena;
    Variables used = {0};
    describer->refusals = (Diagnostics){.arena = arena};
    if (function->is_kernel)
        diagnostic_error(&describer->refusals, function->span, MESSAGE(MESSAGE_BIND_KERNEL, function->name));
    json_t *signature = describe_signature(describer, function, &used);
    if (describer->refusals.errors.count) {
        json_decref(signature);
        Buffer text = {.arena = arena};
        render_text(&text, &describer->refusals, false);
        return json_pack("{ss ss}", "name", function->name, "refusal", buffer_text(&text));
    }
    for (size_t i = 0; i < used.count; i++)
        add_to_state(describer, used.items[i]);
    return signature;
}

static json_t *describe_state(Arena *arena, Variables state)
{
    json_t *described = json_array();
    for (size_t i = 0; i < state.count; i++) {
        IrTypes leaves = hosted_leaves(arena, state.items[i]->type);
        json_t *counted = json_array();
        for (size_t j = 0; j < leaves.count; j++)
            json_array_append_new(counted, json_boolean(ir_type_is_counted(leaves.items[j])));
        json_array_append_new(described,
                              json_pack("{sI so}", "id", (json_int_t)state.items[i]->id, "counted", counted));
    }
    return described;
}

/* Whether the top level does more than declare. */
static bool top_level_acts(const Program *program)
{
    const Block *body = &program->entry->body;
    for (size_t i = 0; i < body->count - program->main_statement_count; i++)
        if (body->items[i]->kind != STATEMENT_DECLARE)
            return true;
    return false;
}

Interface interface_describe(Arena *arena, const Locale *locale, const Program *program)
{
    Describer describer = {.arena = arena, .locale = locale};
    json_t *functions = json_array();
    for (size_t i = 0; i < program->functions.count; i++)
        if (program->functions.items[i]->is_public)
            json_array_append_new(functions, describe_function(&describer, program->functions.items[i]));
    if (describer.has_defaults)
        add_all_to_state(&describer, program);
    json_t *call = program->hosted ? describe_function(&describer, program->hosted) : NULL;
    describer.interface.can_call = call && !json_object_get(call, "refusal");
    Variables state = describer.interface.state;
    describer.interface.description =
        json_pack("{so so sb so*}", "functions", functions, "state", describe_state(arena, state),
                  "needs_start", state.count || top_level_acts(program), "call", call);
    return describer.interface;
}
