#include "check/calls/signature.h"

#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"

bool signature_is_kernel(const Declaration *declaration)
{
    return tree_annotation(&declaration->function->annotations, ANNOTATION_KERNEL);
}

bool signature_is_output(const Declaration *declaration, size_t formal)
{
    const Formal *own = &declaration->formals.items[formal];
    return !own->tree || (own->pattern->kind == TYPE_TENSOR && !formal_is_mut(own) && !own->tree->is_owned &&
                          signature_is_kernel(declaration));
}

void signature_bind(Checker *checker, const Declaration *declaration, const TypeArgument *arguments)
{
    size_t inherited = signature_inherited(declaration);
    if (declaration->owner) {
        const Declaration *origin = declaration->origin;
        const Type *written =
            named_ancestor(checker, type_named(checker, declaration->owner, arguments), origin);
        if (written)
            generics_bind(checker, origin->generics.items, written->arguments, origin->generics.count);
    }
    if (declaration->function->generics.count)
        generics_bind(checker, declaration->generics.items + inherited, arguments + inherited,
                      declaration->function->generics.count);
}

static size_t add_unnamed_size(Checker *checker, Declaration *declaration, Symbol *symbol)
{
    VECTOR_PUSH(checker->arena, &declaration->generics, (Generic){.symbol = symbol});
    return declaration->generics.count;
}

/* Each `_` size of a tensor or a class is a size parameter, which the argument gives. */
static const Type *name_blanks(Checker *checker, Declaration *declaration, const Type *type, TreeName name)
{
    if (!type->has_blanks || (type->kind != TYPE_TENSOR && type->form != FORM_CLASS))
        return type;
    const Size **sizes = ARENA_ARRAY(checker->arena, const Size *, type_size_count(type));
    const Type **parts = ARENA_ARRAY(checker->arena, const Type *, type_part_count(type));
    for (size_t i = 0; i < type_part_count(type); i++)
        parts[i] = type_part(type, i);
    for (size_t i = 0; i < type_size_count(type); i++) {
        if (!type_size(type, i, &sizes[i]) || sizes[i])
            continue;
        const char *text = name.name && type->kind == TYPE_TENSOR
                               ? arena_format(checker->arena, "%s.dim(%zu)", name.name->text, i)
                               : "_";
        Symbol *symbol = build_symbol(checker, SYMBOL_RUN_TIME, text, name.span);
        add_unnamed_size(checker, declaration, symbol);
        sizes[i] = size_of_symbol(checker->sizes, symbol);
    }
    return type_rebuild(checker, type, parts, sizes);
}

static size_t find_formal(const Declaration *declaration, const TreeType *name)
{
    for (size_t i = 0; i < declaration->formals.count; i++) {
        const TreeParameter *tree = declaration->formals.items[i].tree;
        if (tree && tree->name.name && resolve_is_named(name, tree->name.name->text))
            return i;
    }
    return 0;
}

static Passing library_passing(const TreeType *type)
{
    if (resolve_is_named(type, "like") && type->arguments.count)
        return PASSING_LIKE;
    if (resolve_is_named(type, "tensor_like"))
        return PASSING_TENSOR_LIKE;
    if (resolve_is_named(type, "indices"))
        return PASSING_INDICES;
    if (resolve_is_named(type, "constant"))
        return PASSING_CONSTANT;
    if (resolve_is_named(type, "extent"))
        return PASSING_EXTENT;
    bool is_list = type->kind == TREE_TYPE_BUILTIN && type->builtin == BUILTIN_LIST && type->arguments.count;
    return is_list && resolve_is_named(type->arguments.items[0], "extent") ? PASSING_SHAPE : PASSING_PLAIN;
}

static Formal read_formal(Checker *checker, Declaration *declaration, const TreeParameter *tree)
{
    Formal formal = {.tree = tree, .pattern = checker->common.inferred};
    formal.passing = in_library(checker) ? library_passing(tree->type) : PASSING_PLAIN;
    if (formal.passing == PASSING_TENSOR_LIKE || formal.passing == PASSING_INDICES)
        return formal;
    if (formal.passing == PASSING_LIKE) {
        formal.like = find_formal(declaration, tree->type->arguments.items[0]);
        if (tree->type->arguments.count > 1)
            formal.pattern = resolve_type(checker, tree->type->arguments.items[1]);
        return formal;
    }
    checker->frame->saw_dependent = false;
    const Type *type = resolve_type(checker, tree->type);
    if (checker->frame->saw_dependent) {
        formal.passing = PASSING_DEPENDENT;
        return formal;
    }
    if (tree->is_rest && type->kind != TYPE_LIST)
        type = type_list(checker, type);
    if (tree->is_optional && !tree->fallback)
        type = type_nullable(checker, type);
    if (!formal.passing && type_has_holes(type))
        formal.passing = PASSING_OPEN;
    formal.pattern = formal.passing ? type : name_blanks(checker, declaration, type, tree->name);
    return formal;
}

/* Lets later types mention the parameter. Gives the size that an `int` would be there. */
static Symbol *bind_formal(Checker *checker, const Formal *formal)
{
    TreeName name = formal->tree->name;
    if (formal->passing || formal->pattern->is_pending) {
        scope_bind(checker, name, ENTITY_ERROR);
        return NULL;
    }
    Slot *slot =
        scope_declare(checker, name, formal_is_mut(formal) ? SLOT_VAR : SLOT_PARAMETER, formal->pattern);
    if (formal->pattern != checker->common.integer || formal_is_mut(formal))
        return NULL;
    Symbol *symbol = build_symbol(checker, SYMBOL_RUN_TIME, slot->variable.name, name.span);
    slot->size = size_of_symbol(checker->sizes, symbol);
    return symbol;
}

static bool mentions(const Declaration *declaration, const Symbol *symbol)
{
    for (size_t i = 0; i < declaration->formals.count; i++)
        if (type_mentions(declaration->formals.items[i].pattern, symbol))
            return true;
    return type_mentions(declaration->result_pattern, symbol);
}

static void read_signature(Checker *checker, Declaration *declaration)
{
    const TreeFunction *tree = declaration->function;
    const TypeArgument *arguments = generics_as_arguments(checker, declaration);
    signature_bind(checker, declaration, arguments);
    if (declaration->owner)
        VECTOR_PUSH(checker->arena, &declaration->formals,
                    (Formal){.pattern = type_named(checker, declaration->owner, arguments)});
    size_t first = declaration->formals.count;
    Symbol **symbols = ARENA_ARRAY(checker->arena, Symbol *, tree->parameters.count);
    for (size_t i = 0; i < tree->parameters.count; i++) {
        Formal formal = read_formal(checker, declaration, &tree->parameters.items[i]);
        VECTOR_PUSH(checker->arena, &declaration->formals, formal);
        symbols[i] = bind_formal(checker, &formal);
        declaration->is_template |= formal.passing != PASSING_PLAIN;
    }
    checker->frame->saw_dependent = false;
    declaration->result_pattern = resolve_result(checker, tree->result);
    if (checker->frame->saw_dependent && declaration->is_template && declaration->result_pattern->has_error)
        declaration->result_pattern = checker->common.inferred;
    for (size_t i = 0; i < tree->parameters.count; i++)
        if (symbols[i] && mentions(declaration, symbols[i]))
            declaration->formals.items[first + i].size_source =
                add_unnamed_size(checker, declaration, symbols[i]);
}

void function_prepare(Checker *checker, Declaration *declaration)
{
    if (declaration->progress)
        return;
    declaration->progress = PROGRESS_STARTED;
    const TreeFunction *tree = declaration->function;
    Frame frame;
    frame_enter(checker, &frame, declaration->module, declaration->space);
    frame.context = NULL;
    frame.is_pattern = true;
    for (size_t i = 0; i < signature_inherited(declaration); i++)
        VECTOR_PUSH(checker->arena, &declaration->generics, declaration->owner->generics.items[i]);
    generics_add(checker, declaration, &tree->generics);
    for (size_t i = 0; i < declaration->generics.count; i++)
        declaration->is_template |= declaration->generics.items[i].parameter != NULL;

    const TreeAnnotation *intrinsic = tree_annotation(&tree->annotations, ANNOTATION_INTRINSIC);
    const char *primitive = annotation_text(intrinsic, "op");
    if (intrinsic && !in_library(checker))
        report_error(checker, intrinsic->span, MESSAGE(MESSAGE_INTRINSIC_OUTSIDE_LIBRARY));
    else if (primitive)
        declaration->primitive = name_of(checker, primitive);
    read_signature(checker, declaration);
    frame_leave(checker);
    declaration->progress = PROGRESS_DONE;
}
