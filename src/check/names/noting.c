#include "check/names/noting.h"

#include "check/calls/method.h"
#include "check/model/inspect.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/suggestion.h"

/* A note, before its types and its entity have settled. */
struct Remark {
    Span span;
    const Entity *entity;
    const Slot *inferred;
    const Declaration *function;
    const Type *type;
    TreeName member;
};

static bool is_noted(const Checker *checker, Span span)
{
    return checker->options->notes && span.source == checker->program->entry->span.source;
}

static void remark(Checker *checker, Remark made)
{
    if (is_noted(checker, made.span))
        VECTOR_PUSH(checker->arena, &checker->remarks, arena_copy(checker->arena, &made, sizeof made));
}

void note_value(Checker *checker, Span span, const Type *type)
{
    remark(checker, (Remark){.span = span, .type = type});
}

void note_entity(Checker *checker, Span span, const Entity *entity)
{
    if (entity && entity->name.name)
        remark(checker, (Remark){.span = span, .entity = entity});
}

void note_inferred(Checker *checker, const Slot *slot)
{
    remark(checker, (Remark){.span = slot->variable.span, .inferred = slot});
}

void note_call(Checker *checker, Span name, const Declaration *function, const Type *result)
{
    remark(checker, (Remark){.span = name, .function = function, .type = result});
}

void note_member(Checker *checker, TreeName name, const Declaration *owner, const Type *type)
{
    if (!is_noted(checker, name.span) || !owner || !owner->definition || !name.name)
        return;
    for (size_t i = 0; i < owner->fields.count; i++)
        if (owner->fields.items[i].tree->name.name == name.name)
            remark(checker, (Remark){name.span, .type = type, .member = owner->fields.items[i].tree->name});
    for (size_t i = 0; i < owner->definition->variants.count; i++)
        if (owner->definition->variants.items[i].name.name == name.name)
            remark(checker,
                   (Remark){name.span, .type = type, .member = owner->definition->variants.items[i].name});
}

/* NULL where there is nothing worth showing. */
static const char *spelling(const Checker *checker, const Type *type)
{
    return type && !type->has_error && type != checker->common.inferred
               ? type_spelling(checker->arena, checker->root->file->locale, type)
               : NULL;
}

static Note describe_variable(const Checker *checker, const Variable *variable)
{
    return (Note){
        .name = variable->name, .type = spelling(checker, variable->type), .definition = variable->span};
}

static Note describe_declaration(const Declaration *declaration)
{
    Note note = {.definition = declaration->name.span};
    const TreeFunction *function = declaration->function;
    if (function || declaration->statement)
        note.declaration = function ? function->span : declaration->statement->span;
    if (function && function->body && function->body->span.start > note.declaration.start)
        note.declaration.end = function->body->span.start;
    return note;
}

static Note describe_entity(const Checker *checker, const Entity *entity)
{
    Note note = {.name = entity->name.name->text, .definition = entity->name.span};
    switch (entity->kind) {
    case ENTITY_VARIABLE: return describe_variable(checker, &entity->slot->variable);
    case ENTITY_NAMED:
    case ENTITY_FUNCTION:
    case ENTITY_GLOBAL: return describe_declaration(entity->declaration);
    case ENTITY_KNOWN: note.type = spelling(checker, entity->known->type); break;
    case ENTITY_TYPE: return (Note){.type = spelling(checker, entity->type), .definition = note.definition};
    case ENTITY_MODULE:
    case ENTITY_IMPORT: note.definition = (Span){.source = entity->module->file->source}; break;
    case ENTITY_ERROR:
    case ENTITY_PRIMITIVE: break;
    }
    return note;
}

static Note settle(const Checker *checker, const Remark *made)
{
    Note note = {.name = made->member.name ? made->member.name->text : NULL, .definition = made->member.span};
    if (made->entity)
        note = describe_entity(checker, made->entity);
    else if (made->inferred)
        note = describe_variable(checker, &made->inferred->variable);
    else if (made->function)
        note = describe_declaration(made->function);
    if (made->type)
        note.type = spelling(checker, made->type);
    note.span = made->span;
    note.is_inferred = made->inferred;
    return note;
}

/* False unless the cursor is in `span`. The members of something are never replaced by a scope. */
static bool start_candidates(const Checker *checker, Span span, bool are_members)
{
    Notes *notes = checker->options->notes;
    if (!is_noted(checker, span) || !notes->has_cursor || notes->cursor < span.start ||
        notes->cursor >= span.end || (notes->are_members && !are_members))
        return false;
    notes->candidates.count = 0;
    notes->are_members = are_members;
    return true;
}

static void offer(Checker *checker, const char *name, CandidateKind kind, Note note)
{
    VECTOR_PUSH(checker->arena, &checker->options->notes->candidates, (Candidate){name, kind, note});
}

static void offer_entity(Checker *checker, const Entity *entity)
{
    static const CandidateKind kinds[ENTITY_PRIMITIVE + 1] = {
        [ENTITY_TYPE] = CANDIDATE_TYPE,         [ENTITY_NAMED] = CANDIDATE_TYPE,
        [ENTITY_FUNCTION] = CANDIDATE_FUNCTION, [ENTITY_MODULE] = CANDIDATE_MODULE,
        [ENTITY_IMPORT] = CANDIDATE_MODULE,
    };
    if (entity->kind != ENTITY_ERROR && entity->kind != ENTITY_PRIMITIVE)
        offer(checker, entity->name.name->text, kinds[entity->kind], describe_entity(checker, entity));
}

static void offer_spaces(Checker *checker, const Namespace *space)
{
    for (; space; space = space->outer)
        for (size_t i = 0; i < space->list.count; i++)
            offer_entity(checker, space->list.items[i]);
}

void note_scope(Checker *checker, Span span)
{
    if (!start_candidates(checker, span, false))
        return;
    for (size_t i = checker->locals.count; i > checker->frame->root->first_local; i--)
        offer_entity(checker, checker->locals.items[i - 1]);
    offer_spaces(checker, checker->frame->space);
}

void note_module_items(Checker *checker, Span span, const Module *module)
{
    if (!start_candidates(checker, span, true))
        return;
    for (size_t i = 0; i < module->space.list.count; i++)
        if (scope_is_exported(checker, module, module->space.list.items[i]))
            offer_entity(checker, module->space.list.items[i]);
}

void note_static_members(Checker *checker, Span span, const Declaration *owner)
{
    if (!start_candidates(checker, span, true))
        return;
    for (size_t i = 0; i < owner->statics.list.count; i++)
        offer_entity(checker, owner->statics.list.items[i]);
    for (size_t i = 0; i < owner->definition->variants.count; i++)
        if (owner->definition->variants.items[i].name.name)
            offer(checker, owner->definition->variants.items[i].name.name->text, CANDIDATE_VARIANT,
                  (Note){0});
}

void note_value_members(Checker *checker, Span span, Expression *value)
{
    if (!start_candidates(checker, span, true) || is_error(value))
        return;
    const Type *type = named_resolve_members(checker, value->type);
    for (size_t i = 0; type->kind == TYPE_RECORD && !type_collection(type) && i < type->member_count; i++)
        if (type->members[i].name)
            offer(checker, type->members[i].name, CANDIDATE_FIELD,
                  (Note){.name = type->members[i].name, .type = spelling(checker, type->members[i].type)});
    Suggestion methods = {.wanted = "", .arena = checker->arena};
    method_offer(checker, value, &methods);
    for (size_t i = 0; i < methods.all.count; i++)
        offer(checker, methods.all.items[i], CANDIDATE_METHOD, (Note){0});
}

void notes_finish(Checker *checker)
{
    Notes *notes = checker->options->notes;
    if (notes && notes->has_cursor && !notes->are_members && !notes->candidates.count)
        offer_spaces(checker, &checker->root->space);
    for (size_t i = 0; notes && !notes->has_cursor && i < checker->remarks.count; i++)
        VECTOR_PUSH(checker->arena, &notes->all, settle(checker, checker->remarks.items[i]));
}
