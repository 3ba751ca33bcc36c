#include "check/names/named.h"

#include <string.h>

#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/module.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"

static const TreeType *parent_tree(const TreeDefinition *definition, size_t index)
{
    if (definition->base && !index)
        return definition->base;
    return definition->interfaces.items[index - (definition->base != NULL)];
}

static bool descends_from(const Declaration *declaration, const Declaration *ancestor)
{
    for (size_t i = 0; i < declaration->ancestors.count; i++)
        if (declaration->ancestors.items[i] == ancestor)
            return true;
    return declaration == ancestor;
}

static size_t find_position(const Declaration *declaration, const char *name)
{
    const size_t *position = map_get_text(&declaration->field_positions, name);
    return position ? *position : NOT_FOUND;
}

static void set_position(Checker *checker, Declaration *declaration, const char *name, size_t position)
{
    map_put_text(checker->arena, &declaration->field_positions, name,
                 arena_copy(checker->arena, &position, sizeof position));
}

static void add_field(Checker *checker, Declaration *declaration, Field field)
{
    const char *name = field.tree->name.name->text;
    size_t position = find_position(declaration, name);
    if (position == NOT_FOUND) {
        set_position(checker, declaration, name, declaration->fields.count);
        VECTOR_PUSH(checker->arena, &declaration->fields, field);
    } else if (declaration->fields.items[position].origin == declaration) {
        report_error(checker, field.tree->name.span, MESSAGE(MESSAGE_DECLARED_TWICE, name));
        report_label(checker, declaration->fields.items[position].tree->name.span,
                     MESSAGE(MESSAGE_FIRST_DECLARED));
    } else {
        declaration->fields.items[position] = field;
    }
}

/* A static field is a top-level variable that is named through its class. */
static void add_static(Checker *checker, Declaration *owner, const TreeField *field)
{
    TreeBinding binding = {
        .is_variable = !field->is_fixed, .type = field->type, .name = field->name, .value = field->value};
    TreeStatement statement = {.kind = TREE_BINDING,
                               .binding = arena_copy(checker->arena, &binding, sizeof binding)};
    Declaration *global = module_new_declaration(checker, TREE_BINDING, field->name);
    global->owner = owner;
    global->statement = arena_copy(checker->arena, &statement, sizeof statement);
    namespace_add(checker, &owner->statics, field->name, ENTITY_GLOBAL)->declaration = global;
}

/* Each class has its own copy of an inherited method, in which `self` is that class. */
static void add_method(Checker *checker, Declaration *owner, const TreeFunction *tree, Declaration *origin)
{
    Declaration *method = map_get_pointer(&owner->methods, tree->name.name);
    if (method && method->origin == owner) {
        report_error(checker, tree->name.span, MESSAGE(MESSAGE_DECLARED_TWICE, tree->name.name->text));
        report_label(checker, method->name.span, MESSAGE(MESSAGE_FIRST_DECLARED));
        return;
    }
    if (method && origin != owner && method->function->body)
        return;
    if (!method) {
        method = ARENA_NEW(checker->arena, Declaration);
        map_put_pointer(checker->arena, &owner->methods, tree->name.name, method);
        VECTOR_PUSH(checker->arena, &owner->method_list, method);
    }
    *method = (Declaration){.kind = TREE_FUNCTION,
                            .name = tree->name,
                            .module = origin->module,
                            .space = origin->space,
                            .function = tree,
                            .owner = owner,
                            .origin = origin};
}

static Declaration *find_parent(Checker *checker, const Declaration *child, const TreeType *tree)
{
    bool is_base = tree == child->definition->base;
    const Entity *entity = NULL;
    if (tree->kind == TREE_TYPE_NAMED)
        entity = scope_path(checker, tree->path.items, tree->path.count, MESSAGE_NO_SUCH_TYPE);
    if (tree->kind == TREE_TYPE_ERROR || (tree->kind == TREE_TYPE_NAMED && !entity))
        return NULL;
    TreeStatementKind kind = is_base ? child->kind : TREE_INTERFACE;
    if (!entity || entity->kind != ENTITY_NAMED || entity->declaration->kind != kind) {
        report_error(checker, tree->span,
                     MESSAGE(MESSAGE_WRONG_PARENT,
                             spell_keyword(checker, is_base ? KEYWORD_EXTENDS : KEYWORD_IMPLEMENTS),
                             spell_keyword(checker, kind == TREE_CLASS ? KEYWORD_CLASS : KEYWORD_INTERFACE)));
        return NULL;
    }
    if (entity->declaration->progress == PROGRESS_STARTED) {
        report_error(checker, tree->span, MESSAGE(MESSAGE_DEFINED_BY_ITSELF, child->name.name->text));
        return NULL;
    }
    named_prepare(checker, entity->declaration);
    if (child->ancestors.count + entity->declaration->ancestors.count >= ANCESTOR_LIMIT) {
        report_error(checker, tree->span, MESSAGE(MESSAGE_TOO_MANY_ANCESTORS, child->name.name->text));
        return NULL;
    }
    return entity->declaration;
}

static void inherit(Checker *checker, Declaration *child, Declaration *parent)
{
    for (size_t i = 0; i <= parent->ancestors.count; i++) {
        Declaration *ancestor = i ? parent->ancestors.items[i - 1] : parent;
        if (child->parents.count > 1 && descends_from(child, ancestor))
            continue;
        VECTOR_PUSH(checker->arena, &child->ancestors, ancestor);
        VECTOR_PUSH(checker->arena, &ancestor->descendants, child);
    }
    for (size_t i = 0; i < parent->fields.count; i++)
        add_field(checker, child, parent->fields.items[i]);
    for (size_t i = 0; i < parent->method_list.count; i++)
        add_method(checker, child, parent->method_list.items[i]->function,
                   parent->method_list.items[i]->origin);
}

static void collect_members(Checker *checker, Declaration *declaration)
{
    const TreeDefinition *definition = declaration->definition;
    for (size_t i = 0; i < definition->interfaces.count + (definition->base != NULL); i++) {
        Declaration *parent = find_parent(checker, declaration, parent_tree(definition, i));
        VECTOR_PUSH(checker->arena, &declaration->parents, parent);
        if (parent)
            inherit(checker, declaration, parent);
    }
    for (size_t i = 0; i < definition->fields.count; i++) {
        const TreeField *field = &definition->fields.items[i];
        if (field->name.name && field->is_static)
            add_static(checker, declaration, field);
        else if (field->name.name)
            add_field(checker, declaration, (Field){field, declaration});
    }
    for (size_t i = 0; i < definition->methods.count; i++)
        if (definition->methods.items[i]->name.name)
            add_method(checker, declaration, definition->methods.items[i], declaration);
    for (size_t i = 0; i < definition->variants.count; i++) {
        TreeName name = definition->variants.items[i].name;
        if (name.name && find_position(declaration, name.name->text) != NOT_FOUND)
            report_error(checker, name.span, MESSAGE(MESSAGE_DECLARED_TWICE, name.name->text));
        else if (name.name)
            set_position(checker, declaration, name.name->text, i);
    }
}

void named_prepare(Checker *checker, Declaration *declaration)
{
    if (declaration->progress)
        return;
    declaration->progress = PROGRESS_STARTED;
    Frame frame;
    frame_enter(checker, &frame, declaration->module, declaration->space);
    frame.context = NULL;
    generics_add(checker, declaration, &declaration->definition->generics);
    if (recursion_enter(checker, declaration->name.span)) {
        collect_members(checker, declaration);
        recursion_leave(checker);
    }
    frame_leave(checker);
    declaration->progress = PROGRESS_DONE;
}

const Type *named_ancestor(Checker *checker, const Type *type, const Declaration *ancestor)
{
    if (!type->declaration || (type->kind != TYPE_RECORD && type->kind != TYPE_UNION))
        return NULL;
    while (type->declaration != ancestor) {
        Declaration *child = type->declaration;
        size_t i = 0;
        while (i < child->parents.count &&
               !(child->parents.items[i] && descends_from(child->parents.items[i], ancestor)))
            i++;
        if (i == child->parents.count)
            return NULL;
        Frame frame;
        named_enter(checker, &frame, type, child);
        type = resolve_whole_type(checker, parent_tree(child->definition, i));
        frame_leave(checker);
        if (type->has_error)
            return NULL;
    }
    return type;
}

void named_enter(Checker *checker, Frame *frame, const Type *type, Declaration *origin)
{
    const Type *written = origin->generics.count ? named_ancestor(checker, type, origin) : NULL;
    frame_enter(checker, frame, origin->module, origin->space);
    frame->is_pattern = type->is_pending;
    if (!origin->generics.count)
        frame->context = NULL;
    if (written)
        generics_bind(checker, origin->generics.items, written->arguments, origin->generics.count);
    for (size_t i = 0; !written && i < origin->generics.count; i++)
        scope_bind(checker, origin->generics.items[i].name, ENTITY_ERROR);
}

static void find_global_symbol(void *context, const Symbol *symbol)
{
    if (slot_of(symbol->variable)->is_global)
        *(const Symbol **)context = symbol;
}

static Member resolve_field(Checker *checker, const Type *whole, const TreeField *field)
{
    const Type *type = resolve_whole_type(checker, field->type);
    const Symbol *global = NULL;
    if (!whole->has_symbols)
        type_visit_symbols(type, find_global_symbol, (void *)&global);
    if (global)
        type = report_error(checker, field->type->span, MESSAGE(MESSAGE_FIELD_SIZE_AT_RUN_TIME, global->name))
                   ->type;
    if (field->is_optional && !field->value)
        type = type_nullable(checker, type);
    return (Member){field->name.name ? field->name.name->text : "_", type,
                    .is_frozen = tree_annotation(&field->annotations, ANNOTATION_FROZEN)};
}

static bool is_half(const Type *type)
{
    return type->kind == TYPE_FLOAT && type->bits == 16;
}

static bool search_parts(Checker *checker, const Type *type, TypeTest *is_wanted, Map *seen)
{
    /* A class may name ever larger instances of itself. They end in an error, and that ends the search. */
    if (type->has_error || is_wanted(named_resolve_members(checker, type)))
        return true;
    if (type->element)
        return search_parts(checker, type->element, is_wanted, seen);
    bool has_parts = type->kind == TYPE_RECORD ? !type_collection(type) : type->form == FORM_NULLABLE;
    if (!has_parts || map_get_pointer(seen, type))
        return false;
    map_put_pointer(checker->arena, seen, type, type);
    if (!recursion_enter(checker, type->declaration ? type->declaration->name.span : (Span){0}))
        return true;
    bool holds = false;
    for (size_t i = 0; i < type->member_count && !holds; i++)
        holds = search_parts(checker, type->members[i].type, is_wanted, seen);
    recursion_leave(checker);
    return holds;
}

bool named_holds(Checker *checker, const Type *type, TypeTest *is_wanted)
{
    return search_parts(checker, type, is_wanted, &(Map){0});
}

const Type *named_widened(Checker *checker, const Type *type)
{
    if (!named_holds(checker, type, is_half))
        return type;
    if (type_is_shaped(type))
        return type_with_element(checker, type, checker->common.widths[TREE_F32]);
    if (type->form == FORM_CLASS)
        return type_intern(checker, (Type){.kind = TYPE_RECORD,
                                           .form = FORM_CLASS,
                                           .bits = 32,
                                           .declaration = type->declaration,
                                           .argument_count = type->argument_count,
                                           .arguments = type->arguments});
    const Type **parts = ARENA_ARRAY(checker->arena, const Type *, type_part_count(type));
    for (size_t i = 0; i < type_part_count(type); i++)
        parts[i] = named_widened(checker, type_part(type, i));
    return type_rebuild(checker, type, parts, NULL);
}

static void resolve_fields(Checker *checker, Type *type)
{
    Declaration *declaration = type->declaration;
    const TreeFields *variant =
        type->form == FORM_VARIANT ? &declaration->definition->variants.items[type->bits].fields : NULL;
    size_t count = variant ? variant->count : declaration->fields.count;
    Member *members = ARENA_ARRAY(checker->arena, Member, count);
    for (size_t i = 0; i < count; i++) {
        Field field = variant ? (Field){&variant->items[i], declaration} : declaration->fields.items[i];
        Frame frame;
        named_enter(checker, &frame, type, field.origin);
        members[i] = resolve_field(checker, type, field.tree);
        frame_leave(checker);
        if (type_is_widened(type))
            members[i].type = named_widened(checker, members[i].type);
    }
    type->members = members;
    type->member_count = count;
}

/* The fields of `Layer<_, 3>` are those of `Layer<n, 3>`, with `_` wherever `n` appears. */
static bool resolve_blank_fields(Checker *checker, Type *type)
{
    uint32_t first_symbol = checker->sizes->symbol_count;
    Type model = *type;
    TypeArgument *arguments =
        arena_copy(checker->arena, type->arguments, type->argument_count * sizeof *arguments);
    for (size_t i = 0; i < type->argument_count; i++)
        if (!arguments[i].type && !arguments[i].size)
            arguments[i].size =
                size_of_symbol(checker->sizes, build_symbol(checker, SYMBOL_RUN_TIME, "_", (Span){0}));
    if (first_symbol == checker->sizes->symbol_count)
        return false;
    model.arguments = arguments;
    model.has_symbols = true;
    resolve_fields(checker, &model);
    Member *members = (Member *)model.members;
    for (size_t i = 0; i < model.member_count; i++)
        members[i].type = type_forget(checker, members[i].type, first_symbol);
    type->members = members;
    type->member_count = model.member_count;
    return true;
}

static void resolve_variants(Checker *checker, Type *type)
{
    const TreeDefinition *definition = type->declaration->definition;
    Member *members = ARENA_ARRAY(checker->arena, Member, definition->variants.count);
    for (size_t i = 0; i < definition->variants.count; i++) {
        const Name *name = definition->variants.items[i].name.name;
        members[i] = (Member){name ? name->text : "_", .type = checker->common.void_type};
        if (type->form == FORM_TAGGED)
            members[i].type = type_intern(checker, (Type){.kind = TYPE_RECORD,
                                                          .form = FORM_VARIANT,
                                                          .bits = (int)i,
                                                          .declaration = type->declaration,
                                                          .argument_count = type->argument_count,
                                                          .arguments = type->arguments});
    }
    type->members = members;
    type->member_count = definition->variants.count;
}

static void add_implementer(Checker *checker, Type *interface, const Type *type)
{
    /* The array doubles whenever its count is a power of two. */
    size_t count = interface->member_count;
    if (!(count & (count - 1))) {
        Member *grown = ARENA_ARRAY(checker->arena, Member, count ? 2 * count : 1);
        memcpy(grown, interface->members, count * sizeof(Member));
        interface->members = grown;
    }
    ((Member *)interface->members)[interface->member_count++] =
        (Member){type->declaration->name.name->text, .type = type};
}

static void resolve_implementers(Checker *checker, Type *interface)
{
    const Declarations *descendants = &interface->declaration->descendants;
    for (size_t i = 0; i < descendants->count; i++) {
        if (descendants->items[i]->generics.count)
            continue;
        const Type *type = type_named(checker, descendants->items[i], NULL);
        if (type->form == FORM_CLASS && named_ancestor(checker, type, interface->declaration) == interface)
            add_implementer(checker, interface, type);
    }
}

const Type *named_resolve_members(Checker *checker, const Type *type)
{
    if (!type->declaration || type->member_count || (type->kind != TYPE_RECORD && type->kind != TYPE_UNION) ||
        map_get_pointer(&checker->member_progress, type))
        return type;
    map_put_pointer(checker->arena, &checker->member_progress, type, type);
    Type *own = checker->type_list.items[type->id];
    if (type->form == FORM_INTERFACE)
        resolve_implementers(checker, own);
    else if (type->kind == TYPE_UNION)
        resolve_variants(checker, own);
    else if (!type->has_blanks || !resolve_blank_fields(checker, own))
        resolve_fields(checker, own);
    return type;
}

size_t named_position(Checker *checker, const Type *type, const char *name)
{
    named_resolve_members(checker, type);
    if (type->form == FORM_CLASS || type->form == FORM_TAGGED || type->form == FORM_ENUM) {
        size_t position = find_position(type->declaration, name);
        return position < type->member_count ? position : NOT_FOUND;
    }
    for (size_t i = 0; type->form == FORM_VARIANT && i < type->member_count; i++)
        if (!strcmp(type->members[i].name, name))
            return i;
    return NOT_FOUND;
}

size_t named_implementer(Checker *checker, const Type *interface, const Type *type)
{
    named_resolve_members(checker, interface);
    for (size_t i = 0; i < interface->member_count; i++)
        if (interface->members[i].type == type)
            return i;
    if (type->form != FORM_CLASS || type->has_symbols ||
        named_ancestor(checker, type, interface->declaration) != interface)
        return NOT_FOUND;
    add_implementer(checker, checker->type_list.items[interface->id], type);
    return interface->member_count - 1;
}

const Type *named_anonymous(Checker *checker, TreeName name, const Member *fields, size_t count)
{
    static const TreeDefinition empty;
    Declaration *declaration = module_new_declaration(checker, TREE_CLASS, name);
    declaration->definition = &empty;
    declaration->progress = PROGRESS_DONE;
    Type *type = checker->type_list.items[type_named(checker, declaration, NULL)->id];
    Member *members = arena_copy(checker->arena, fields, count * sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        members[i].type = type_forget(checker, members[i].type, 0);
        set_position(checker, declaration, members[i].name, i);
    }
    type->members = members;
    type->member_count = count;
    return type;
}
