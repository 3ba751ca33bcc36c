/* Locals are a stack, with each name's innermost one in an array; declarations are in namespaces. */
#include "check/names/scope.h"

#include <string.h>

#include "check/calls/method.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/module.h"
#include "check/names/noting.h"
#include "check/names/report.h"
#include "check/names/suggestion.h"
#include "check/statements/flow.h"
#include "check/upstream/left_out.h"

/* Each suggestion reads every name in scope, so a file full of errors gets only so many. */
enum { SUGGESTION_LIMIT = 100 };

const Name *name_of(Checker *checker, const char *text)
{
    return vocabulary_name(checker->options->vocabulary, text);
}

bool name_is(const Name *name, const char *text)
{
    return name && !strcmp(name->text, text);
}

void frame_enter(Checker *checker, Frame *frame, Module *module, const Namespace *space)
{
    Frame *previous = checker->frame;
    *frame = (Frame){.previous = previous,
                     .root = frame,
                     .module = module,
                     .space = space,
                     .context = previous ? previous->context : NULL,
                     .function = previous ? previous->function : checker->program->entry,
                     .first_local = checker->locals.count,
                     .scope_start = checker->locals.count,
                     .first_change = checker->changes.count,
                     .is_reachable = true};
    checker->frame = frame;
}

void frame_enter_body(Checker *checker, Frame *frame, Module *module, const Namespace *space, Instance *body)
{
    frame_enter(checker, frame, module, space);
    frame->function = &body->function;
    frame->block = &body->function.body;
    body->first_symbol = checker->sizes->symbol_count;
    if (body->is_closure) {
        frame->root = frame->previous->root;
        frame->self = frame->previous->self;
        frame->launch_index = frame->previous->launch_index;
    } else {
        frame->context = body->depth ? body : NULL;
    }
}

static void drop_locals(Checker *checker, size_t count)
{
    while (checker->locals.count > count) {
        const Entity *local = checker->locals.items[--checker->locals.count];
        checker->innermost.items[local->name.name->id] = local->shadowed;
    }
}

void frame_leave(Checker *checker)
{
    drop_locals(checker, checker->frame->first_local);
    flow_undo(checker, checker->frame->first_change);
    checker->frame = checker->frame->previous;
}

size_t scope_open(Checker *checker)
{
    size_t outer_start = checker->frame->scope_start;
    checker->frame->scope_start = checker->locals.count;
    return outer_start;
}

void scope_close(Checker *checker, size_t outer_start)
{
    drop_locals(checker, checker->frame->scope_start);
    checker->frame->scope_start = outer_start;
}

static Entity *new_entity(Checker *checker, TreeName name, EntityKind kind)
{
    Entity *entity = ARENA_NEW(checker->arena, Entity);
    entity->kind = kind;
    entity->name = name;
    note_entity(checker, name.span, entity);
    return entity;
}

static void report_duplicate(Checker *checker, TreeName name, const Entity *first)
{
    report_error(checker, name.span, MESSAGE(MESSAGE_DECLARED_TWICE, name.name->text));
    report_label(checker, first->name.span, MESSAGE(MESSAGE_FIRST_DECLARED));
}

Entity *scope_bind(Checker *checker, TreeName name, EntityKind kind)
{
    Entity *entity = new_entity(checker, name, kind);
    if (!name.name)
        return entity;
    while (checker->innermost.count <= name.name->id)
        VECTOR_PUSH(checker->arena, &checker->innermost, NULL);
    Entity *shadowed = checker->innermost.items[name.name->id];
    if (shadowed && shadowed->position >= checker->frame->scope_start && shadowed->kind != ENTITY_ERROR &&
        kind != ENTITY_ERROR)
        report_duplicate(checker, name, shadowed);
    entity->frame = checker->frame->root;
    entity->position = checker->locals.count;
    entity->shadowed = shadowed;
    checker->innermost.items[name.name->id] = entity;
    VECTOR_PUSH(checker->arena, &checker->locals, entity);
    return entity;
}

void scope_bind_slot(Checker *checker, TreeName name, Slot *slot)
{
    scope_bind(checker, name, ENTITY_VARIABLE)->slot = slot;
}

Slot *scope_declare(Checker *checker, TreeName name, SlotKind kind, const Type *type)
{
    Slot *slot = build_slot(checker, kind, name.name ? name.name->text : "_", type, name.span);
    const Declaration *global = checker->frame->global;
    if (!global) {
        scope_bind_slot(checker, name, slot);
        return slot;
    }
    slot->is_global = true;
    const Namespace *space = global->owner ? &global->owner->statics : global->space;
    Entity *entity = map_get_pointer(&space->entities, name.name);
    if (entity && entity->kind == ENTITY_GLOBAL && entity->declaration == global) {
        entity->kind = ENTITY_VARIABLE;
        entity->slot = slot;
    }
    return slot;
}

Entity *namespace_add(Checker *checker, Namespace *space, TreeName name, EntityKind kind)
{
    Entity *entity = new_entity(checker, name, kind);
    if (!name.name)
        return entity;
    const Entity *first = map_get_pointer(&space->entities, name.name);
    if (first && kind == ENTITY_ERROR)
        return entity;
    if (first && first->kind != ENTITY_ERROR) {
        report_duplicate(checker, name, first);
        return entity;
    }
    map_put_pointer(checker->arena, &space->entities, name.name, entity);
    VECTOR_PUSH(checker->arena, &space->list, entity);
    return entity;
}

bool scope_is_exported(const Checker *checker, const Module *module, const Entity *entity)
{
    switch (entity->visibility) {
    case VISIBLE_UNMARKED: return !(module->is_library && module->has_marks);
    case VISIBLE_PRIVATE: return false;
    case VISIBLE_INTERNAL: return module->package == checker->frame->module->package;
    case VISIBLE_PUBLIC: break;
    }
    return true;
}

static void report_hidden(Checker *checker, const Module *module, const Entity *entity, Span span)
{
    MessageId id =
        entity->visibility == VISIBLE_INTERNAL ? MESSAGE_ITEM_IS_INTERNAL : MESSAGE_ITEM_IS_PRIVATE;
    report_error(checker, span, MESSAGE(id, entity->name.name->text, module->file->source->path));
    report_label(checker, entity->name.span, MESSAGE(MESSAGE_DECLARED_HERE, entity->name.name->text));
}

static bool is_last_segment(const TreeImport *import)
{
    const Name *name = import->name.name;
    if (name->length >= import->path.length)
        return false;
    const char *tail = import->path.bytes + import->path.length - name->length;
    return !strcmp(tail, name->text) && (tail[-1] == '/' || tail[-1] == ':');
}

/* An import names the exported item of that name if there is one, and otherwise the module. */
static void settle_import(Checker *checker, Entity *entity)
{
    Module *module = entity->module;
    const TreeImport *import = entity->import;
    entity->kind = ENTITY_MODULE;
    Entity *item = import->is_wildcard ? NULL : map_get_pointer(&module->space.entities, import->name.name);
    if (!item || item == entity)
        return;
    if (!scope_is_exported(checker, module, item)) {
        if (is_last_segment(import) || item->import)
            return;
        report_hidden(checker, module, item, import->name.span);
    }
    item = entity_settle(checker, item);
    entity->kind = item->kind;
    entity->declaration = item->declaration; /* or whichever pointer it has */
}

Entity *entity_settle(Checker *checker, Entity *entity)
{
    if (!entity || (entity->kind != ENTITY_IMPORT && entity->kind != ENTITY_GLOBAL))
        return entity;
    if (recursion_enter(checker, entity->name.span)) {
        if (entity->kind == ENTITY_IMPORT)
            settle_import(checker, entity);
        else if (entity->declaration->progress == PROGRESS_STARTED)
            report_error(checker, entity->name.span,
                         MESSAGE(MESSAGE_DEFINED_BY_ITSELF, entity->name.name->text));
        else
            module_check_global(checker, entity->declaration);
        recursion_leave(checker);
    }
    if (entity->kind == ENTITY_IMPORT || entity->kind == ENTITY_GLOBAL)
        entity->kind = ENTITY_ERROR;
    return entity;
}

Entity *scope_find(Checker *checker, const Name *name)
{
    const Frame *frame = checker->frame;
    Entity *entity = name->id < checker->innermost.count ? checker->innermost.items[name->id] : NULL;
    if (entity && entity->frame == frame->root)
        return entity;
    entity = NULL;
    for (const Namespace *space = frame->space; space && !entity; space = space->outer)
        entity = map_get_pointer(&space->entities, name);
    return entity_settle(checker, entity);
}

static Entity *unless_error(Checker *checker, Entity *entity)
{
    if (entity->kind != ENTITY_ERROR)
        return entity;
    checker->frame->saw_dependent = true;
    return NULL;
}

static void offer_namespace(Suggestion *suggestion, const Namespace *space)
{
    for (size_t i = 0; i < space->list.count; i++) {
        suggestion->is_of_functions = space->list.items[i]->kind == ENTITY_FUNCTION;
        suggestion_offer(suggestion, space->list.items[i]->name.name->text);
    }
    suggestion->is_of_functions = false;
}

static void suggest_name(Checker *checker, const Name *name, bool is_type)
{
    static const char *const modules[] = {
        "diff",     "io",   "linalg",      "make",     "math",    "nn",  "optim", "plot",  "random", "time",
        "progress", "dist", "interpolate", "rotation", "control", "fft", "ode",   "quant", "sparse"};
    static const Builtin builtins[] = {BUILTIN_INT,   BUILTIN_FLOAT, BUILTIN_BOOL, BUILTIN_TEXT,
                                       BUILTIN_LIST,  BUILTIN_MAP,   BUILTIN_SET,  BUILTIN_VOID,
                                       BUILTIN_TUPLE, BUILTIN_TENSOR};
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        if (name_is(name, modules[i])) {
            report_help(checker, MESSAGE(MESSAGE_IMPORT_IT, spell_keyword(checker, KEYWORD_IMPORT),
                                         spell_keyword(checker, KEYWORD_FROM), name->text));
            return;
        }
    }
    if (checker->suggestion_count++ >= SUGGESTION_LIMIT)
        return;
    const Slot *self = checker->frame->self;
    if (self && map_get_text(&self->variable.type->declaration->field_positions, name->text)) {
        const char *field =
            arena_format(checker->arena, "%s.%s", spell_keyword(checker, KEYWORD_SELF), name->text);
        report_help(checker, MESSAGE(MESSAGE_NEAR_NAME, field));
        return;
    }
    Suggestion suggestion = {.wanted = name->text};
    for (size_t i = checker->locals.count; i > checker->frame->root->first_local; i--)
        suggestion_offer(&suggestion, checker->locals.items[i - 1]->name.name->text);
    for (const Namespace *space = checker->frame->space; space; space = space->outer)
        offer_namespace(&suggestion, space);
    for (size_t i = 0; is_type && i < COUNT_OF(builtins); i++)
        suggestion_offer(&suggestion, locale_spell_builtin(report_locale(checker), builtins[i]));
    if (is_type || suggestion.best || !method_suggest(checker, NULL, name->text))
        report_suggestion(checker, &suggestion);
}

Entity *scope_require(Checker *checker, TreeName name, MessageId missing)
{
    if (!name.name)
        return NULL;
    Entity *entity = scope_find(checker, name.name);
    note_scope(checker, name.span);
    note_entity(checker, name.span, entity);
    if (entity)
        return unless_error(checker, entity);
    if (!left_out_name(checker, name, missing == MESSAGE_NO_SUCH_TYPE)) {
        report_error(checker, name.span, MESSAGE(missing, name.name->text));
        suggest_name(checker, name.name, missing == MESSAGE_NO_SUCH_TYPE);
    }
    /* The same unknown name, used again, is the same mistake. */
    if (checker->frame->block)
        scope_bind(checker, name, ENTITY_ERROR);
    return NULL;
}

Entity *scope_member(Checker *checker, Module *module, TreeName name)
{
    if (!name.name)
        return NULL;
    Entity *entity = map_get_pointer(&module->space.entities, name.name);
    note_module_items(checker, name.span, module);
    note_entity(checker, name.span, entity);
    if (entity && !scope_is_exported(checker, module, entity))
        report_hidden(checker, module, entity, name.span);
    if (entity)
        return unless_error(checker, entity_settle(checker, entity));
    report_error(checker, name.span,
                 MESSAGE(MESSAGE_NO_SUCH_ITEM, module->file->source->path, name.name->text));
    Suggestion suggestion = {.wanted = name.name->text, .is_of_functions = true};
    for (size_t i = 0; i < module->space.list.count; i++)
        if (scope_is_exported(checker, module, module->space.list.items[i]))
            suggestion_offer(&suggestion, module->space.list.items[i]->name.name->text);
    if (suggestion.best || !method_suggest(checker, NULL, name.name->text))
        report_suggestion(checker, &suggestion);
    return NULL;
}

Entity *scope_path(Checker *checker, const TreeName *path, size_t count, MessageId missing)
{
    Entity *entity = scope_require(checker, path[0], missing);
    for (size_t i = 1; entity && i < count; i++) {
        if (entity->kind != ENTITY_MODULE) {
            report_error(checker, path[i - 1].span, MESSAGE(MESSAGE_NOT_A_MODULE, path[i - 1].name->text));
            return NULL;
        }
        entity = scope_member(checker, entity->module, path[i]);
    }
    return entity;
}

Declaration *scope_prelude(Checker *checker, const char *name, Span span)
{
    module_load_prelude(checker);
    const Entity *entity = map_get_pointer(&checker->prelude.entities, name_of(checker, name));
    if (entity && (entity->kind == ENTITY_FUNCTION || entity->kind == ENTITY_NAMED))
        return entity->declaration;
    report_error(checker, span, MESSAGE(MESSAGE_NO_SUCH_ITEM, "std:prelude", name));
    return NULL;
}
