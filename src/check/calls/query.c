#include "check/calls/query.h"

#include <string.h>

#include "check/calls/call.h"
#include "check/calls/resize.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/tensors/shape.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"
#include "check/values/record.h"

/* The type that is asked about, and the arguments after it. */
typedef struct Query {
    const Call *call;
    const Type *type;
    size_t first_argument;
    Span span;
} Query;

const char *query_kind(const Type *type)
{
    static const char *const collections[] = {"class", "map", "set", "range"};
    static const char *const kinds[] = {
        [TYPE_VOID] = "void",      [TYPE_BOOL] = "bool",         [TYPE_INTEGER] = "integer",
        [TYPE_FLOAT] = "float",    [TYPE_TEXT] = "text",         [TYPE_TABLE] = "table",
        [TYPE_TENSOR] = "tensor",  [TYPE_LIST] = "list",         [TYPE_RECORD] = "class",
        [TYPE_UNION] = "choice",   [TYPE_FUNCTION] = "function", [TYPE_PENDING] = "_",
        [TYPE_COMPLEX] = "complex"};
    switch (type->form) {
    case FORM_NULL: return "null";
    case FORM_GENERIC_FUNCTION: return "function";
    case FORM_TUPLE: return "tuple";
    case FORM_CLASS: return collections[type_collection(type)];
    case FORM_NULLABLE: return "nullable";
    case FORM_TAGGED: return "tagged";
    case FORM_ENUM: return "enum";
    case FORM_INTERFACE: return "interface";
    default: return kinds[type->kind];
    }
}

static bool integer_argument(Checker *checker, const Query *query, size_t index, int64_t *value)
{
    return known_integer(checker, call_argument(checker, query->call, query->first_argument + index, NULL),
                         value);
}

static bool axis_argument(Checker *checker, const Query *query, size_t *axis)
{
    return shape_axis(checker, query->type, call_argument(checker, query->call, query->first_argument, NULL),
                      axis);
}

static Expression *ask_shape(Checker *checker, const Query *query)
{
    Shape whole = type_shape(query->type);
    int64_t rank = (int64_t)whole.rank;
    int64_t bounds[] = {0, rank};
    for (size_t i = 0; query->first_argument + i < call_argument_count(query->call) && i < 2; i++) {
        if (!integer_argument(checker, query, i, &bounds[i]))
            return build_error(checker, query->span);
        bounds[i] += bounds[i] < 0 ? rank : 0;
    }
    Expression *list = build_shape(checker, &(Shape){0}, query->span);
    for (int64_t i = bounds[0] < 0 ? 0 : bounds[0]; i < bounds[1] && i < rank; i++)
        VECTOR_PUSH(checker->arena, &list->operands,
                    whole.sizes[i] ? build_size(checker, whole.sizes[i], query->span)
                                   : build_integer(checker, -1, query->span));
    return list;
}

static const char *member_name(Checker *checker, const Type *type, size_t member)
{
    const char *name = type->members[member].name;
    return name ? name : spell_number(checker, (int64_t)member);
}

const char *query_stored_name(Checker *checker, const Type *type, size_t member)
{
    const Declaration *declaration = type->declaration;
    const char *name = NULL;
    if (type->form == FORM_CLASS && member < declaration->fields.count)
        name = annotation_text(
            tree_annotation(&declaration->fields.items[member].tree->annotations, ANNOTATION_STORED), "name");
    return name ? name : member_name(checker, type, member);
}

static Expression *ask_member(Checker *checker, const Query *query, const char *name)
{
    const Type *type = query->type;
    int64_t member = 0;
    if (!integer_argument(checker, query, 0, &member))
        return build_error(checker, query->span);
    if ((uint64_t)member >= type->member_count)
        return report_error(
            checker, query->span,
            MESSAGE(MESSAGE_NO_SUCH_FIELD, spell_type(checker, type), spell_number(checker, member)));
    if (!strcmp(name, "is_frozen"))
        return build_boolean(checker, type->members[member].is_frozen, query->span);
    if (!strcmp(name, "has_default"))
        return build_boolean(checker, record_has_default(type, (size_t)member), query->span);
    if (!strcmp(name, "member_default"))
        return record_has_default(type, (size_t)member)
                   ? record_default(checker, type, (size_t)member)
                   : build_zero(checker, type->members[member].type, query->span);
    if (!strcmp(name, "member_value"))
        return build_integer(
            checker, type->form == FORM_ENUM ? named_enum_values(checker, type->declaration)[member] : member,
            query->span);
    const char *text =
        (strcmp(name, "stored_name") ? member_name : query_stored_name)(checker, type, (size_t)member);
    return build_text(checker, text, query->span);
}

static Expression *ask_sizes(Checker *checker, const Query *query, const char *name)
{
    Shape shape = type_shape(query->type);
    size_t axis = 0;
    if (!strcmp(name, "shape"))
        return ask_shape(checker, query);
    if (strcmp(name, "count") != 0 && !axis_argument(checker, query, &axis))
        return build_error(checker, query->span);
    if (!strcmp(name, "axis"))
        return build_integer(checker, (int64_t)axis, query->span);
    const Size *size = strcmp(name, "count") ? shape.sizes[axis] : shape_count(checker, &shape);
    return size ? build_size(checker, size, query->span) : build_integer(checker, -1, query->span);
}

static bool has_frozen_field(const Type *type)
{
    for (size_t i = 0; i < type->member_count; i++)
        if (type->members[i].is_frozen)
            return true;
    return false;
}

static Expression *ask_type(Checker *checker, const Query *query, const char *name)
{
    const Type *type = query->type;
    const Type *element = type_element(type);
    Span span = query->span;
    if (!strcmp(name, "kind") || !strcmp(name, "element_kind"))
        return build_text(checker, query_kind(strcmp(name, "kind") ? element : type), span);
    if (!strcmp(name, "type_name"))
        return build_text(checker, spell_type(checker, type), span);
    if (!strcmp(name, "bits"))
        return build_integer(checker, type_is_number(type_real(checker, element)) ? element->bits : 0, span);
    if (!strcmp(name, "is_signed"))
        return build_boolean(checker, element->is_signed, span);
    if (!strcmp(name, "is_wrapping"))
        return build_boolean(checker, element->form == FORM_WRAPPING, span);
    if (!strcmp(name, "holds_complex"))
        return build_boolean(checker, named_holds(checker, type, type_is_complex), span);
    if (!strcmp(name, "holds_frozen"))
        return build_boolean(checker, named_holds(checker, type, has_frozen_field), span);
    if (!strcmp(name, "rank"))
        return build_integer(checker, (int64_t)type_shape(type).rank, span);
    if (!strcmp(name, "same"))
        return build_boolean(checker, type == resolve_type(checker, VECTOR_LAST(&query->call->types)), span);
    named_resolve_members(checker, type);
    if (!strcmp(name, "member_count"))
        return build_integer(checker, (int64_t)type->member_count, span);
    return strstr(name, "_name") || strstr(name, "_default") || !strcmp(name, "member_value") ||
                   !strcmp(name, "is_frozen")
               ? ask_member(checker, query, name)
               : ask_sizes(checker, query, name);
}

static Expression *ask_about_subject(Checker *checker, const char *name, const Call *call)
{
    Query query = {.call = call, .first_argument = !call->types.count, .span = call->span};
    Block prefix = {0};
    query.type = call->types.count
                     ? resolve_type(checker, call->types.items[0])
                     : prefix_split(checker, &prefix, call_argument(checker, call, 0, NULL))->type;
    if (query.type->has_error)
        return build_error(checker, call->span);
    Expression *answer = ask_type(checker, &query, name);
    /* The subject is not evaluated, but for the statements that name its sizes. */
    bool has_sizes =
        answer->kind == EXPRESSION_SIZE || (answer->kind == EXPRESSION_LIST && query.type->has_symbols);
    return has_sizes ? build_sequence(checker, &prefix, answer) : answer;
}

static Expression *ask_range(Checker *checker, const Call *call)
{
    Query query = {.call = call};
    int64_t start = 0;
    int64_t end = 0;
    if (!integer_argument(checker, &query, 0, &start) || !integer_argument(checker, &query, 1, &end))
        return build_error(checker, call->span);
    Expression *list = build_shape(checker, &(Shape){0}, call->span);
    for (int64_t i = start; i < end; i++)
        VECTOR_PUSH(checker->arena, &list->operands, build_integer(checker, i, call->span));
    return list;
}

static void append_known(Checker *checker, Buffer *out, Expression *value)
{
    const Expression *known = known_value(checker, value);
    if (!known)
        buffer_append_char(out, '_');
    else if (known->kind == EXPRESSION_TEXT)
        buffer_append_text(out, known->text.bytes);
    else if (known->kind == EXPRESSION_FLOAT)
        buffer_format(out, "%g", known->real);
    else if (known->kind != EXPRESSION_LIST)
        buffer_append_text(out, known->kind == EXPRESSION_SIZE ? spell_size(checker, known->size)
                                                               : spell_number(checker, known->integer));
    if (!known || known->kind != EXPRESSION_LIST)
        return;
    buffer_append_char(out, '[');
    for (size_t i = 0; i < known->operands.count; i++) {
        buffer_append_text(out, i ? ", " : "");
        append_known(checker, out, known->operands.items[i]);
    }
    buffer_append_char(out, ']');
}

/* Renders a template while compiling. */
static const char *render(Checker *checker, const TreeExpression *tree)
{
    Buffer out = {.arena = checker->arena};
    if (tree->kind != TREE_TEMPLATE)
        append_known(checker, &out, check_expression(checker, tree, NULL));
    for (size_t i = 0; tree->kind == TREE_TEMPLATE && i < tree->rendering.pieces.count; i++) {
        const TreeTemplatePiece *piece = &tree->rendering.pieces.items[i];
        buffer_append(&out, piece->text.bytes, piece->text.length);
        if (piece->argument >= 0)
            append_known(checker, &out,
                         check_expression(checker, tree->rendering.arguments.items[piece->argument], NULL));
    }
    return buffer_text(&out);
}

/* How the user's file spells a keyword that is given in Latin, which every locale reads. */
static Expression *ask_keyword(Checker *checker, const Call *call)
{
    const Locale *locale = report_locale(checker);
    Keyword keyword = locale_keyword(locale, name_of(checker, render(checker, call->trees.items[0])));
    return build_text(checker, locale_spell_keyword(locale, keyword), call->span);
}

static Expression *require_same_size(Checker *checker, const Call *call)
{
    Block prefix = {0};
    const Size *sizes[2];
    for (size_t i = 0; i < 2; i++)
        sizes[i] = size_hoist(checker, &prefix, coerce_index(checker, call_argument(checker, call, i, NULL)));
    if (!sizes[0] || !sizes[1])
        return build_error(checker, call->span);
    if (sizes[0] == sizes[1])
        return build_sequence(checker, &prefix, build_void(checker, call->span));
    const char *what = render(checker, VECTOR_LAST(&call->trees));
    if (!size_may_equal(sizes[0], sizes[1])) {
        report_error(checker, call->span,
                     MESSAGE(MESSAGE_SIZES_DIFFER, what, spell_size(checker, sizes[0]),
                             spell_size(checker, sizes[1])));
        size_explain(checker, sizes[0]);
        size_explain(checker, sizes[1]);
        return build_error(checker, call->span);
    }
    size_emit_check(checker, &prefix, sizes[0], sizes[1], call->span,
                    MESSAGE(MESSAGE_CHECKING_LIBRARY, what));
    return build_sequence(checker, &prefix, build_void(checker, call->span));
}

Expression *query_call(Checker *checker, const Name *name, const Call *call)
{
    static const char *const subjects[] = {
        "kind",         "element_kind", "bits",          "is_signed",    "is_wrapping",   "type_name",
        "same",         "rank",         "dim",           "shape",        "axis",          "count",
        "member_count", "member_name",  "stored_name",   "member_value", "holds_complex", "holds_frozen",
        "is_frozen",    "has_default",  "member_default"};
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        if (name_is(name, subjects[i]))
            return ask_about_subject(checker, name->text, call);
    if (name_is(name, "range"))
        return ask_range(checker, call);
    if (name_is(name, "locale"))
        return build_text(checker, locale_code(report_locale(checker)), call->span);
    if (name_is(name, "keyword"))
        return ask_keyword(checker, call);
    if (name_is(name, "same_size"))
        return require_same_size(checker, call);
    if (name_is(name, "error"))
        return report_error(checker, call->span,
                            MESSAGE(MESSAGE_LIBRARY_REFUSES, render(checker, call->trees.items[0])));
    if (!name_is(name, "is_known"))
        return NULL;
    const Expression *known = known_value(checker, call_argument(checker, call, 0, NULL));
    if (known && known->kind == EXPRESSION_SIZE)
        resize_note_question(checker, known->size);
    return build_boolean(checker, known && known->kind != EXPRESSION_SIZE, call->span);
}
