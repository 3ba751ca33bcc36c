#include "check/names/module.h"

#include <string.h>

#include "check/model/build.h"
#include "check/names/annotations.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/binding.h"

static Visibility visibility_of(Checker *checker, const TreeAnnotations *annotations)
{
    Visibility visibility = VISIBLE_UNMARKED;
    for (size_t i = 0; i < annotations->count; i++) {
        const TreeAnnotation *annotation = &annotations->items[i];
        Visibility mark = VISIBLE_UNMARKED;
        if (annotation->kind == ANNOTATION_PUBLIC)
            mark = VISIBLE_PUBLIC;
        else if (annotation->kind == ANNOTATION_INTERNAL)
            mark = VISIBLE_INTERNAL;
        else if (annotation->kind == ANNOTATION_PRIVATE)
            mark = VISIBLE_PRIVATE;
        else if (annotation->kind == ANNOTATION_PROTECTED)
            report_error(checker, annotation->span,
                         MESSAGE(MESSAGE_PROTECTED_MARK, annotation->name.name->text));
        if (mark && visibility && mark != visibility)
            report_error(checker, annotation->span, MESSAGE(MESSAGE_MIXED_MARKS));
        else if (mark)
            visibility = mark;
    }
    return visibility;
}

Declaration *module_new_declaration(Checker *checker, TreeStatementKind kind, TreeName name)
{
    Declaration *declaration = ARENA_NEW(checker->arena, Declaration);
    declaration->kind = kind;
    declaration->name = name;
    declaration->module = checker->frame->module;
    declaration->space = checker->frame->space;
    return declaration;
}

static void enter(Checker *checker, Namespace *space, TreeName name, EntityKind kind,
                  Declaration *declaration, Visibility visibility)
{
    Module *module = declaration->module;
    Entity *entity = namespace_add(checker, space, name, kind);
    entity->declaration = declaration;
    entity->visibility = visibility;
    module->has_marks |= visibility >= VISIBLE_INTERNAL;
    if (module->is_prelude && visibility == VISIBLE_PUBLIC)
        map_put_pointer(checker->arena, &checker->prelude.entities, name.name, entity);
}

static const TreeAnnotation *method_annotation(const TreeAnnotations *annotations)
{
    for (size_t i = 0; i < annotations->count; i++)
        if (name_is(annotations->items[i].name.name, "method"))
            return &annotations->items[i];
    return NULL;
}

static void declare_builtin_method(Checker *checker, Declaration *method, const TreeAnnotation *annotation)
{
    const char *renamed = annotation_text(annotation, "name");
    const Name *name = renamed ? name_of(checker, renamed) : method->name.name;
    const char *receivers = annotation_text(annotation, "of");
    method->receivers = receivers ? receivers : "";
    method->is_leafwise = annotation_flag(annotation, "leafwise");
    method->next_method = map_get_pointer(&checker->builtin_methods, name);
    if (!method->next_method)
        VECTOR_PUSH(checker->arena, &checker->builtin_method_names, name);
    map_put_pointer(checker->arena, &checker->builtin_methods, name, method);
}

static void declare_function(Checker *checker, Namespace *space, const TreeStatement *statement)
{
    const TreeFunction *tree = statement->function;
    const TreeAnnotations *annotations = &statement->annotations;
    if (!tree->name.name || tree_annotation(annotations, ANNOTATION_COMMAND))
        return;
    Declaration *function = module_new_declaration(checker, TREE_FUNCTION, tree->name);
    Visibility visibility = visibility_of(checker, annotations);
    function->function = tree;
    function->statement = statement;
    const TreeAnnotation *method = in_library(checker) ? method_annotation(annotations) : NULL;
    if (method)
        declare_builtin_method(checker, function, method);
    if (!method || visibility == VISIBLE_PUBLIC)
        enter(checker, space, tree->name, ENTITY_FUNCTION, function, visibility);
    if (!in_library(checker))
        VECTOR_PUSH(checker->arena, &checker->unchecked, function);
    for (size_t i = 0; i < annotations->count; i++) {
        const TreeAnnotation *annotation = &annotations->items[i];
        const char *name =
            annotation->kind == ANNOTATION_RADIX ? annotation_text(annotation, "backward") : NULL;
        if (!name)
            continue;
        Declaration *backward = module_new_declaration(checker, TREE_FUNCTION,
                                                       (TreeName){name_of(checker, name), annotation->span});
        backward->forward = function;
        enter(checker, space, backward->name, ENTITY_FUNCTION, backward, visibility);
    }
}

static void declare_type(Checker *checker, Namespace *space, const TreeStatement *statement)
{
    static const char *const collections[] = {"", "Map", "Set", "Range"};
    const TreeDefinition *definition = statement->definition;
    if (!definition->name.name)
        return;
    Declaration *type = module_new_declaration(checker, statement->kind, definition->name);
    type->definition = definition;
    type->statement = statement;
    for (size_t i = 1; type->module->is_prelude && i < COUNT_OF(collections); i++)
        if (name_is(type->name.name, collections[i]))
            type->collection = (Collection)i;
    enter(checker, space, type->name, ENTITY_NAMED, type, visibility_of(checker, &statement->annotations));
    for (size_t i = 0; i < definition->variants.count; i++) {
        const Name *variant = definition->variants.items[i].name.name;
        if (!map_get_pointer(&space->variants, variant))
            map_put_pointer(checker->arena, &space->variants, variant, type);
    }
    if (!in_library(checker))
        VECTOR_PUSH(checker->arena, &checker->unchecked, type);
}

static void declare_import(Checker *checker, Namespace *space, const TreeImport *import)
{
    Module *module =
        module_import(checker, checker->frame->module->file, import->path.bytes, import->path_span);
    Entity *entity = namespace_add(checker, space, import->alias, module ? ENTITY_IMPORT : ENTITY_ERROR);
    entity->module = module;
    entity->import = import;
    entity->visibility = import->is_public ? VISIBLE_PUBLIC : VISIBLE_PRIVATE;
}

static void declare_global(Checker *checker, Namespace *space, const TreeStatement *statement)
{
    const TreeBinding *binding = statement->binding;
    Declaration *global = module_new_declaration(checker, TREE_BINDING, binding->name);
    Visibility visibility = visibility_of(checker, &statement->annotations);
    global->statement = statement;
    map_put_pointer(checker->arena, &checker->global_declarations, statement, global);
    if (binding->form == TREE_BIND_NAME)
        enter(checker, space, binding->name, ENTITY_GLOBAL, global, visibility);
    for (size_t i = 0; i < binding->binders.count; i++)
        enter(checker, space, binding->binders.items[i].name, ENTITY_GLOBAL, global, visibility);
}

bool module_is_declaration(const TreeStatement *statement)
{
    return statement->kind >= TREE_IMPORT && statement->kind <= TREE_CLASS && statement->kind != TREE_ENTRY;
}

void module_declare(Checker *checker, Namespace *space, const TreeStatements *statements)
{
    bool is_file = space == &checker->frame->module->space;
    for (size_t i = 0; i < statements->count; i++) {
        const TreeStatement *statement = statements->items[i];
        if (statement->kind == TREE_IMPORT)
            declare_import(checker, space, statement->import);
        else if (statement->kind == TREE_FUNCTION)
            declare_function(checker, space, statement);
        else if (module_is_declaration(statement))
            declare_type(checker, space, statement);
        else if (statement->kind == TREE_BINDING && is_file)
            declare_global(checker, space, statement);
        else if (statement->kind == TREE_STATEMENT_ERROR && is_file)
            for (size_t j = 0; j < statement->lost.count; j++)
                namespace_add(checker, space, statement->lost.items[j], ENTITY_ERROR);
    }
}

Module *module_load(Checker *checker, LoadedFile loaded)
{
    Module *module = map_get_pointer(&checker->modules, loaded.file);
    if (module)
        return module;
    const Source *source = loaded.file->source;
    module = ARENA_NEW(checker->arena, Module);
    module->file = loaded.file;
    module->package = loaded.package;
    module->is_library = source->is_library;
    module->is_prelude = source->is_library && strstr(source->path, "prelude/");
    map_put_pointer(checker->arena, &checker->modules, loaded.file, module);
    if (!checker->root)
        checker->root = module;
    if (module->is_library) {
        module->space.outer = &checker->prelude;
        module_load_prelude(checker);
    }
    Frame frame;
    frame_enter(checker, &frame, module, &module->space);
    frame.context = NULL;
    module_declare(checker, &module->space, &loaded.file->statements);
    frame_leave(checker);
    VECTOR_PUSH(checker->arena, &checker->module_list, module);
    return module;
}

Module *module_import(Checker *checker, const TreeFile *importer, const char *path, Span span)
{
    if (!recursion_enter(checker, span))
        return NULL;
    const Loader *loader = &checker->options->loader;
    LoadedFile loaded = loader->load(loader->context, importer, path, span);
    Module *module = loaded.file ? module_load(checker, loaded) : NULL;
    recursion_leave(checker);
    return module;
}

void module_load_prelude(Checker *checker)
{
    if (checker->has_prelude)
        return;
    checker->has_prelude = true;
    namespace_add(checker, &checker->prelude, (TreeName){.name = name_of(checker, "primitive")},
                  ENTITY_PRIMITIVE);
    const TreeFile *root = checker->root->file;
    module_import(checker, root, "std:prelude/index", (Span){.source = root->source});
}

Declaration *module_global(Checker *checker, const TreeStatement *statement)
{
    return map_get_pointer(&checker->global_declarations, statement);
}

void module_check_global(Checker *checker, Declaration *global)
{
    if (global->progress)
        return;
    global->progress = PROGRESS_STARTED;
    Frame frame;
    frame_enter(checker, &frame, global->module, global->space);
    frame.context = NULL;
    frame.function = checker->program->entry;
    frame.block = &global->initializer;
    frame.global = global;
    check_binding(checker, global->statement->binding);
    frame_leave(checker);
    global->progress = PROGRESS_DONE;
    if (global->module->is_library || global->owner)
        emit_block(checker, &checker->early_globals, &global->initializer);
}

void module_prepare_types(Checker *checker, const Namespace *space)
{
    for (size_t i = 0; i < space->list.count; i++)
        if (space->list.items[i]->kind == ENTITY_NAMED)
            named_prepare(checker, space->list.items[i]->declaration);
}
