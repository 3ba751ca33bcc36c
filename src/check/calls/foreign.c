#include "check/calls/foreign.h"

#include <string.h>

#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/report.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Exported C has the name as code, so it must be nothing but a name. */
static bool is_c_name(Arena *arena, const char *name)
{
    static const char keywords[] =
        " _Alignas _Alignof _Atomic _Bool _Complex _Generic _Imaginary _Noreturn _Pragma _Static_assert "
        "_Thread_local asm auto bool break case char const continue default do double else enum extern false "
        "float for goto if inline int long register restrict return short signed sizeof static struct switch "
        "true typedef typeof union unsigned void volatile while ";
    return strspn(name, LETTERS) && !name[strspn(name, LETTERS "0123456789")] &&
           !strstr(keywords, arena_format(arena, " %s ", name));
}

/* Is the key's value a text with a NUL inside, which C would cut short? */
static bool is_cut_short(const TreeAnnotationField *field)
{
    const TreeExpression *value = field ? field->value : NULL;
    return value && (value->kind == TREE_TEXT || value->kind == TREE_ASCII) &&
           strlen(value->text.bytes) != value->text.length;
}

static const char *read_symbol(Checker *checker, const TreeAnnotation *annotation, const Function *function)
{
    const TreeAnnotationField *field = tree_annotation_field(annotation, "name");
    const char *name = annotation_text(annotation, "name");
    name = name ? name : function->name;
    if (!is_c_name(checker->arena, name) || is_cut_short(field))
        report_error(checker, field ? field->span : function->span, MESSAGE(MESSAGE_FOREIGN_NAME, name));
    return name;
}

static const char *read_library(Checker *checker, const TreeAnnotation *annotation)
{
    const TreeAnnotationField *field = tree_annotation_field(annotation, "library");
    const char *library = annotation_text(annotation, "library");
    if (!library)
        return NULL;
    bool is_sound = *library && !is_cut_short(field);
    for (const char *at = library; *at; at++)
        is_sound &= (unsigned char)*at >= ' ';
    if (!is_sound)
        report_error(checker, field->span, MESSAGE(MESSAGE_FOREIGN_LIBRARY_NAME));
    const DataReader *reader = &checker->options->data;
    return strchr(library, '/') ? reader->beside(reader->context, annotation->span.source->path, library)
                                : library;
}

/* C has no agreed way to pass a 16-bit float by value, and we pass no complex number so. */
static bool goes_by_value(const Type *type)
{
    return type_is_scalar(type) && !type_is_complex(type) && !(type->kind == TYPE_FLOAT && type->bits == 16);
}

static void check_signature(Checker *checker, Function *function)
{
    for (size_t i = 0; i < function->parameters.count; i++) {
        const Variable *parameter = function->parameters.items[i].variable;
        const Type *type = parameter->type;
        if (type->has_error || goes_by_value(type) ||
            (type->kind == TYPE_TENSOR && type_is_scalar(type->element)) ||
            (type_is_complex(type) && function->parameters.items[i].is_written))
            continue;
        report_error(checker, parameter->span,
                     MESSAGE(MESSAGE_FOREIGN_PARAMETER, parameter->name, spell_type(checker, type)));
        report_help(checker, MESSAGE(MESSAGE_FOREIGN_PARAMETER_HELP));
    }
    const Type *result = function->result;
    if (!result->has_error && !goes_by_value(result) && result != checker->common.void_type) {
        report_error(checker, function->span, MESSAGE(MESSAGE_FOREIGN_RESULT, spell_type(checker, result)));
        report_help(checker, MESSAGE(MESSAGE_FOREIGN_RESULT_HELP));
        function->result = checker->common.error;
    }
    if (function->failure)
        report_error(checker, function->span, MESSAGE(MESSAGE_FOREIGN_FAILS, function->name));
}

void foreign_declare(Checker *checker, Instance *instance)
{
    Function *function = &instance->function;
    const TreeFunction *tree = instance->declaration->function;
    const TreeAnnotation *annotation = tree_annotation(&tree->annotations, ANNOTATION_FOREIGN);
    if (instance->declaration->owner)
        return; /* the annotation is refused on a method */
    if (tree->body)
        report_error(checker, function->span, MESSAGE(MESSAGE_FOREIGN_HAS_BODY, function->name));
    function->runtime_name = read_symbol(checker, annotation, function);
    function->is_pure = annotation_flag(annotation, "pure");
    Foreign foreign = {read_library(checker, annotation), annotation->span};
    function->foreign = arena_copy(checker->arena, &foreign, sizeof foreign);
    check_signature(checker, function);
}

static bool is_foreign(const Function *function)
{
    return function->foreign != NULL;
}

void foreign_check_kernels(Checker *checker, const Usage *usages)
{
    for (size_t i = 0; i < checker->program->functions.count; i++) {
        const Function *kernel = checker->program->functions.items[i];
        Span place;
        const Function *found =
            kernel->is_kernel ? usage_find_callee(checker, usages, kernel, is_foreign, &place) : NULL;
        if (found)
            report_error(checker, place,
                         MESSAGE(MESSAGE_FOREIGN_IN_KERNEL, kernel->name, found->runtime_name));
    }
}
