#include "check/calls/instance.h"

#include <string.h>

#include "check/calls/foreign.h"
#include "check/calls/function.h"
#include "check/calls/signature.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"

Slot *instance_add_parameter(Checker *checker, Instance *instance, SlotKind kind, TreeName name,
                             const Type *type)
{
    Slot *slot = build_slot(checker, kind, name.name ? name.name->text : "_", type, name.span);
    slot->function = &instance->function;
    slot->loop_depth = 0;
    slot->parameter = instance->function.parameters.count;
    VECTOR_PUSH(checker->arena, &instance->function.parameters,
                (Parameter){&slot->variable, kind == SLOT_VAR});
    return slot;
}

void instance_enter(Checker *checker, Frame *frame, Instance *instance)
{
    const Declaration *declaration = instance->declaration;
    frame_enter_body(checker, frame, declaration->module, declaration->space, instance);
    signature_bind(checker, declaration, instance->arguments);
    const Parameter *parameter = instance->function.parameters.items;
    for (size_t i = 0; i < declaration->formals.count; i++) {
        const Formal *formal = &declaration->formals.items[i];
        if (formal_is_known(formal)) {
            scope_bind(checker, formal->tree->name, ENTITY_KNOWN)->known = instance->specializations[i].known;
            continue;
        }
        Slot *slot = slot_of(parameter++->variable);
        if (formal->tree)
            scope_bind_slot(checker, formal->tree->name, slot);
        else
            frame->self = slot;
        if (instance->function.is_kernel && slot->variable.type == checker->common.widths[TREE_U32])
            frame->launch_index = slot;
    }
}

const Type *instance_type_at_call(Checker *checker, const Instance *instance, const Size *const *sizes,
                                  const Type *type)
{
    Substitution substitution = {checker->sizes, instance->symbols.count, instance->symbols.items, sizes};
    return type_substitute(checker, type, &substitution);
}

static void add_parameters(Checker *checker, Instance *instance)
{
    const Declaration *declaration = instance->declaration;
    for (size_t i = 0; i < instance->symbols.count; i++)
        VECTOR_PUSH(checker->arena, &instance->function.size_parameters,
                    instance->symbols.items[i]->variable);
    for (size_t i = 0; i < declaration->formals.count; i++) {
        const Formal *formal = &declaration->formals.items[i];
        if (formal_is_known(formal))
            continue;
        SlotKind kind = formal_is_mut(formal) ? SLOT_VAR : SLOT_PARAMETER;
        TreeName self = {name_of(checker, "self"), declaration->name.span};
        Slot *slot = instance_add_parameter(
            checker, instance, signature_is_output(declaration, i) ? SLOT_OUTPUT : kind,
            formal->tree ? formal->tree->name : self, instance->specializations[i].type);
        if (formal->size_source)
            slot->size = instance->arguments[formal->size_source - 1].size;
    }
}

static void read_annotations(Checker *checker, Instance *instance)
{
    const Declaration *declaration = instance->declaration;
    const TreeAnnotations *annotations = &declaration->function->annotations;
    const TreeAnnotation *intrinsic = tree_annotation(annotations, ANNOTATION_INTRINSIC);
    Function *function = &instance->function;
    function->runtime_name = annotation_text(intrinsic, "runtime");
    function->is_pure = annotation_flag(intrinsic, "pure");
    function->is_unseen = annotation_flag(intrinsic, "unseen");
    function->consumes_first = annotation_flag(intrinsic, "consumes");
    const char *file = annotation_text(intrinsic, "file");
    function->reads_file = file && strcmp(file, "write") != 0; /* an "exchange" does both */
    function->writes_file = file && strcmp(file, "read") != 0;
    function->is_recomputed = tree_annotation(annotations, ANNOTATION_RECOMPUTE);
    function->is_kernel = signature_is_kernel(declaration);
    function->is_public = declaration->module == checker->root && instance == declaration->instance &&
                          !declaration->owner && tree_annotation(annotations, ANNOTATION_PUBLIC);
    if (tree_annotation(annotations, ANNOTATION_GRADIENT))
        VECTOR_PUSH(checker->arena, &checker->awaiting_rules, instance);
}

static void complete_signature(Checker *checker, Instance *instance)
{
    const Declaration *declaration = instance->declaration;
    const TreeFunction *tree = declaration->function;
    add_parameters(checker, instance);
    read_annotations(checker, instance);
    instance->function.result = declaration->result_pattern;
    bool is_foreign = tree_annotation(&tree->annotations, ANNOTATION_FOREIGN);
    bool is_for_use = instance != declaration->instance;
    if (!is_for_use && !tree->failure && !is_foreign)
        return;
    Frame frame;
    instance_enter(checker, &frame, instance);
    if (is_for_use)
        instance->function.result = resolve_result(checker, tree->result);
    if (tree->failure)
        instance->function.failure = resolve_whole_type(checker, tree->failure);
    if (is_foreign)
        foreign_declare(checker, instance);
    frame_leave(checker);
}

Instance *instance_only(Checker *checker, Declaration *declaration)
{
    if (declaration->instance)
        return declaration->instance;
    Instance *instance = build_function(checker, declaration->name.name->text, declaration->name.span);
    Specialization *specializations = ARENA_ARRAY(checker->arena, Specialization, declaration->formals.count);
    for (size_t i = 0; i < declaration->formals.count; i++)
        specializations[i].type = declaration->formals.items[i].pattern;
    for (size_t i = 0; i < declaration->generics.count; i++)
        VECTOR_PUSH(checker->arena, &instance->symbols, declaration->generics.items[i].symbol);
    instance->declaration = declaration;
    instance->arguments = generics_as_arguments(checker, declaration);
    instance->specializations = specializations;
    declaration->instance = instance;
    complete_signature(checker, instance);
    VECTOR_PUSH(checker->arena, &checker->queue, instance);
    return instance;
}

/* The caller's symbols in a use, in order of appearance. They become the instance's size parameters. */
typedef struct Symbols {
    Arena *arena;
    VECTOR(const Symbol *) list;
} Symbols;

static void gather_symbol(void *context, const Symbol *symbol)
{
    Symbols *symbols = context;
    for (size_t i = 0; i < symbols->list.count; i++)
        if (symbols->list.items[i] == symbol)
            return;
    VECTOR_PUSH(symbols->arena, &symbols->list, symbol);
}

static void gather_known(Symbols *symbols, const Expression *known)
{
    if (known->kind == EXPRESSION_SIZE)
        size_visit_symbols(known->size, gather_symbol, symbols);
    for (size_t i = 0; i < known->operands.count; i++)
        gather_known(symbols, known->operands.items[i]);
}

static Symbols gather_symbols(Checker *checker, const Declaration *declaration, const Use *use)
{
    Symbols symbols = {.arena = checker->arena};
    for (size_t i = 0; i < declaration->generics.count; i++) {
        type_visit_symbols(use->arguments[i].type, gather_symbol, &symbols);
        if (use->arguments[i].size)
            size_visit_symbols(use->arguments[i].size, gather_symbol, &symbols);
    }
    for (size_t i = 0; i < declaration->formals.count; i++) {
        type_visit_symbols(use->specializations[i].type, gather_symbol, &symbols);
        if (use->specializations[i].known)
            gather_known(&symbols, use->specializations[i].known);
    }
    return symbols;
}

static Expression *substitute_known(Checker *checker, const Expression *known, Substitution *substitution)
{
    /* With no span, an error about it inside the library is shown at the call that is being checked. */
    if (known->kind == EXPRESSION_SIZE)
        return build_size(checker,
                          size_substitute(checker->sizes, known->size, substitution_replace, substitution),
                          (Span){0});
    Expression *copy = build_copy(checker, known, (Span){0});
    copy->operands = (Expressions){0};
    for (size_t i = 0; i < known->operands.count; i++)
        VECTOR_PUSH(checker->arena, &copy->operands,
                    substitute_known(checker, known->operands.items[i], substitution));
    return copy;
}

static Use substitute_use(Checker *checker, const Declaration *declaration, const Use *use,
                          Substitution *substitution)
{
    TypeArgument *arguments = ARENA_ARRAY(checker->arena, TypeArgument, declaration->generics.count);
    Specialization *specializations = ARENA_ARRAY(checker->arena, Specialization, declaration->formals.count);
    for (size_t i = 0; i < declaration->generics.count; i++) {
        arguments[i].type = type_substitute(checker, use->arguments[i].type, substitution);
        arguments[i].size =
            size_substitute(checker->sizes, use->arguments[i].size, substitution_replace, substitution);
    }
    for (size_t i = 0; i < declaration->formals.count; i++) {
        specializations[i].type = type_substitute(checker, use->specializations[i].type, substitution);
        if (use->specializations[i].known)
            specializations[i].known = substitute_known(checker, use->specializations[i].known, substitution);
    }
    return (Use){arguments, specializations, use->span};
}

static void append_word(Buffer *key, uint64_t word)
{
    buffer_append(key, (const char *)&word, sizeof word);
}

static void append_known(Buffer *key, const Expression *known)
{
    append_word(key, known->kind);
    append_word(key, known->type->id);
    if (known->kind == EXPRESSION_TEXT) {
        append_word(key, known->text.length);
        buffer_append(key, known->text.bytes, known->text.length);
    } else if (known->kind == EXPRESSION_FLOAT) {
        buffer_append(key, (const char *)&known->real, sizeof known->real);
    } else if (known->kind == EXPRESSION_LIST) {
        append_word(key, known->operands.count);
        for (size_t i = 0; i < known->operands.count; i++)
            append_known(key, known->operands.items[i]);
    } else {
        append_word(key, known->kind == EXPRESSION_SIZE ? (uintptr_t)known->size : (uint64_t)known->integer);
    }
}

/* Two uses that differ only in the names of their symbols have one key. */
static Buffer key_of_use(Checker *checker, const Declaration *declaration, const Use *use,
                         const Symbols *symbols)
{
    const Size **values = ARENA_ARRAY(checker->arena, const Size *, symbols->list.count);
    for (size_t i = 0; i < symbols->list.count; i++) {
        SymbolKind kind = symbols->list.items[i]->kind;
        while (checker->placeholders[kind].count <= i)
            VECTOR_PUSH(checker->arena, &checker->placeholders[kind],
                        build_symbol(checker, kind, "_", (Span){0}));
        values[i] = size_of_symbol(checker->sizes, checker->placeholders[kind].items[i]);
    }
    Substitution substitution = {checker->sizes, symbols->list.count, symbols->list.items, values};
    Use general = substitute_use(checker, declaration, use, &substitution);
    Buffer key = {.arena = checker->arena};
    /* The library may ask for the user's locale, to print in it. */
    append_word(&key, declaration->module->is_library ? (uintptr_t)report_locale(checker) : 0);
    for (size_t i = 0; i < declaration->generics.count; i++)
        append_word(&key, (uintptr_t)general.arguments[i].type | (uintptr_t)general.arguments[i].size);
    for (size_t i = 0; i < declaration->formals.count; i++) {
        append_word(&key, (uintptr_t)general.specializations[i].type);
        if (general.specializations[i].known)
            append_known(&key, general.specializations[i].known);
    }
    return key;
}

static Instance *create_instance(Checker *checker, Declaration *declaration, const Use *use,
                                 const Symbols *symbols)
{
    Instance *caller = checker->frame->context;
    checker->nested_instance_count = caller ? checker->nested_instance_count + 1 : 0;
    if (caller &&
        (caller->depth >= INSTANCE_DEPTH_LIMIT || checker->nested_instance_count > INSTANCE_COUNT_LIMIT)) {
        report_error(checker, use->span, MESSAGE(MESSAGE_ENDLESS_INSTANCES, declaration->name.name->text));
        return NULL;
    }
    Instance *instance = build_function(checker, declaration->name.name->text, declaration->name.span);
    const Size **values = ARENA_ARRAY(checker->arena, const Size *, symbols->list.count);
    for (size_t i = 0; i < symbols->list.count; i++) {
        const Symbol *outer = symbols->list.items[i];
        const Symbol *own = build_symbol(checker, outer->kind, outer->name, outer->span);
        VECTOR_PUSH(checker->arena, &instance->symbols, own);
        values[i] = size_of_symbol(checker->sizes, own);
    }
    Substitution substitution = {checker->sizes, symbols->list.count, symbols->list.items, values};
    Use own = substitute_use(checker, declaration, use, &substitution);
    instance->declaration = declaration;
    instance->arguments = own.arguments;
    instance->specializations = own.specializations;
    instance->caller = caller;
    instance->call_span = use->span;
    instance->function.user_call =
        span_is_user(use->span) || !caller ? use->span : caller->function.user_call;
    instance->depth = caller ? caller->depth + 1 : 1;
    return instance;
}

Instance *instance_of_template(Checker *checker, Declaration *declaration, const Use *use,
                               const Size ***sizes)
{
    Symbols symbols = gather_symbols(checker, declaration, use);
    *sizes = ARENA_ARRAY(checker->arena, const Size *, symbols.list.count);
    for (size_t i = 0; i < symbols.list.count; i++)
        (*sizes)[i] = size_of_symbol(checker->sizes, symbols.list.items[i]);
    Buffer key = key_of_use(checker, declaration, use, &symbols);
    Instance *instance = map_get(&declaration->instances, key.bytes, key.length);
    bool is_library = declaration->module->is_library;
    if (instance && instance->first_error && is_library)
        report_again(checker, instance, use->span);
    if (!instance) {
        instance = create_instance(checker, declaration, use, &symbols);
        if (!instance)
            return NULL;
        map_put(checker->arena, &declaration->instances, key.bytes, key.length, instance);
        complete_signature(checker, instance);
        function_check_instance(checker, instance);
    }
    return instance->first_error && is_library ? NULL : instance;
}

Instance *instance_for_use(Checker *checker, Declaration *declaration, const Use *use, const Size ***sizes)
{
    Instance *instance = NULL;
    if (declaration->is_template) {
        instance = instance_of_template(checker, declaration, use, sizes);
    } else {
        instance = instance_only(checker, declaration);
        *sizes = ARENA_ARRAY(checker->arena, const Size *, declaration->generics.count);
        for (size_t i = 0; i < declaration->generics.count; i++)
            (*sizes)[i] = use->arguments[i].size;
        if (type_has_holes(instance->function.result))
            function_check_instance(checker, instance);
    }
    if (!instance || !type_has_holes(instance->function.result))
        return instance;
    report_error(checker, use->span, MESSAGE(MESSAGE_RESULT_NOT_YET_KNOWN, declaration->name.name->text));
    return NULL;
}
