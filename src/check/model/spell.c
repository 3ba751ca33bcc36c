/* Types, sizes and keywords as a message shows them. */
#include "check/model/inspect.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/report.h"

#include <inttypes.h>

enum { SPELLING_LIMIT = 400 };

static void print_type(Buffer *out, const Locale *locale, const Type *type);

static void print_sizes(Buffer *out, const Size *const *sizes, size_t count)
{
    buffer_append_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(out, i ? ", " : "");
        size_print(out, sizes[i]);
    }
    buffer_append_char(out, ']');
}

static void print_members(Buffer *out, const Locale *locale, const Type *type, const char *separator)
{
    for (size_t i = 0; i < type->member_count; i++) {
        buffer_append_text(out, i ? separator : "");
        print_type(out, locale, type->members[i].type);
    }
}

static void print_width(Buffer *out, const Type *type)
{
    const char *family = type->is_signed ? "i" : "u";
    if (type->kind == TYPE_FLOAT)
        family = type->form == FORM_BRAIN ? "bf" : "f";
    else if (type->kind == TYPE_COMPLEX)
        family = "c";
    buffer_format(out, "%s%d", family, type->bits);
}

static void print_tensor(Buffer *out, const Locale *locale, const Type *type)
{
    bool is_short =
        (type_is_number(type->element) || type_is_complex(type)) && type->element->form == FORM_PLAIN;
    Builtin builtin = BUILTIN_TENSOR;
    char letter = 't';
    if (type->form != FORM_PLAIN) {
        builtin = type->form == FORM_VECTOR ? BUILTIN_VECTOR : BUILTIN_MATRIX;
        letter = type->form == FORM_VECTOR ? 'v' : 'm';
    }
    if (is_short) {
        buffer_append_char(out, letter);
        print_width(out, type->element);
    } else {
        buffer_format(out, "%s<", locale_spell_builtin(locale, builtin));
        print_type(out, locale, type->element);
        buffer_append_text(out, type->rank == RANK_UNKNOWN ? ", _" : ", ");
    }
    if (type->rank != RANK_UNKNOWN)
        print_sizes(out, type->sizes, type->rank);
    buffer_append_text(out, is_short ? "" : ">");
}

static void print_named(Buffer *out, const Locale *locale, const Type *type)
{
    static const Builtin collections[] = {BUILTIN_ABSENT, BUILTIN_MAP, BUILTIN_SET, BUILTIN_RANGE};
    const Declaration *declaration = type->declaration;
    if (declaration->collection)
        buffer_append_text(out, locale_spell_builtin(locale, collections[declaration->collection]));
    else if (type->form == FORM_VARIANT)
        buffer_append_text(out, declaration->definition->variants.items[type->bits].name.name->text);
    else
        buffer_append_text(out, declaration->name.name ? declaration->name.name->text : "_");
    for (size_t i = 0; i < type->argument_count; i++) {
        buffer_append_text(out, i ? ", " : "<");
        if (type->arguments[i].type)
            print_type(out, locale, type->arguments[i].type);
        else
            size_print(out, type->arguments[i].size);
    }
    buffer_append_text(out, type->argument_count ? ">" : "");
}

static void print_integer(Buffer *out, const Locale *locale, const Type *type)
{
    if (type->form == FORM_WRAPPING || type->form == FORM_SATURATING) {
        buffer_format(
            out, "%s<%c%d>",
            locale_spell_builtin(locale, type->form == FORM_WRAPPING ? BUILTIN_MODULAR : BUILTIN_SATURATING),
            type->is_signed ? 'i' : 'u', type->bits);
    } else if (type->bits == 64 && type->is_signed) {
        buffer_append_text(out, locale_spell_builtin(locale, BUILTIN_INT));
    } else {
        print_width(out, type);
    }
}

static void print_composite(Buffer *out, const Locale *locale, const Type *type)
{
    if (type->declaration) {
        buffer_append_text(out, type_is_widened(type) ? "widened<" : "");
        print_named(out, locale, type);
        buffer_append_text(out, type_is_widened(type) ? ">" : "");
    } else if (type->form == FORM_TUPLE) {
        buffer_format(out, "%s<", locale_spell_builtin(locale, BUILTIN_TUPLE));
        print_members(out, locale, type, ", ");
        buffer_append_char(out, '>');
    } else if (type->form == FORM_NULLABLE) {
        print_type(out, locale, type_present(type));
        buffer_format(out, " ∪ %s", locale_spell_builtin(locale, BUILTIN_NULL));
    } else {
        print_members(out, locale, type, " ∪ ");
    }
}

static void print_type(Buffer *out, const Locale *locale, const Type *type)
{
    if (out->length > SPELLING_LIMIT) {
        buffer_append_text(out, "…");
        return;
    }
    Builtin builtin = BUILTIN_ABSENT;
    switch (type->kind) {
    case TYPE_VOID:
        if (type->form == FORM_GENERIC_FUNCTION)
            buffer_format(out, "%s %s", locale_spell_keyword(locale, KEYWORD_FUNCTION),
                          type->declaration->name.name->text);
        else if (type->form == FORM_PLAIN)
            builtin = BUILTIN_VOID;
        else
            builtin = type->form == FORM_NULL ? BUILTIN_NULL : BUILTIN_NEVER;
        break;
    case TYPE_BOOL: builtin = BUILTIN_BOOL; break;
    case TYPE_INTEGER: print_integer(out, locale, type); break;
    case TYPE_FLOAT:
    case TYPE_COMPLEX: print_width(out, type); break;
    case TYPE_TEXT: builtin = type->form == FORM_ASCII ? BUILTIN_ASCII : BUILTIN_TEXT; break;
    case TYPE_TABLE: buffer_append_text(out, "table"); break;
    case TYPE_TENSOR: print_tensor(out, locale, type); break;
    case TYPE_LIST:
        buffer_format(out, "%s<", locale_spell_builtin(locale, BUILTIN_LIST));
        print_type(out, locale, type->element);
        buffer_append_char(out, '>');
        break;
    case TYPE_RECORD:
    case TYPE_UNION: print_composite(out, locale, type); break;
    case TYPE_FUNCTION:
        buffer_append_char(out, '(');
        print_members(out, locale, type, ", ");
        buffer_append_text(out, ") → ");
        print_type(out, locale, type->result);
        if (type->failure) {
            buffer_append_text(out, " ⇥ ");
            print_type(out, locale, type->failure);
        }
        break;
    case TYPE_PENDING: {
        const Name *name =
            type->form == FORM_PARAMETER ? type->declaration->generics.items[type->bits].name.name : NULL;
        buffer_append_text(out, name ? name->text : "_");
        break;
    }
    }
    if (builtin)
        buffer_append_text(out, locale_spell_builtin(locale, builtin));
}

const char *type_spelling(Arena *arena, const Locale *locale, const Type *type)
{
    Buffer out = {.arena = arena};
    print_type(&out, locale, type);
    return buffer_text(&out);
}

const char *spell_type(Checker *checker, const Type *type)
{
    return type_spelling(checker->arena, report_locale(checker), type);
}

const char *spell_width(Checker *checker, const Type *number)
{
    Buffer out = {.arena = checker->arena};
    print_width(&out, number);
    return buffer_text(&out);
}

const char *spell_size(Checker *checker, const Size *size)
{
    Buffer out = {.arena = checker->arena};
    size_print(&out, size);
    return buffer_text(&out);
}

const char *spell_shape(Checker *checker, const Shape *shape)
{
    Buffer out = {.arena = checker->arena};
    print_sizes(&out, shape->sizes, shape->rank);
    return buffer_text(&out);
}

const char *spell_number(Checker *checker, int64_t number)
{
    return arena_format(checker->arena, "%" PRId64, number);
}

const char *spell_keyword(Checker *checker, Keyword keyword)
{
    return locale_spell_keyword(report_locale(checker), keyword);
}

const char *spell_operator(Checker *checker, TreeOperator operation)
{
    return tree_spell_operator(report_locale(checker), operation);
}
