/* This walks a type as `expect_columns` and `load_part` in std/io.fab do. */
#include "check/values/embed.h"

#include <string.h>

#include "check/calls/query.h"
#include "check/model/build.h"
#include "check/names/annotations.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/tensors/complex.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"
#include "check/values/expression.h"
#include "check/values/record.h"

/* The C compiler needs many times this in memory. */
#define MOST_MEBIBYTES 256
/* Each item of a list of records or text is a few lines of C. */
#define MOST_ITEMS 10000
/* How many lists and nullables deep columns are named, so that a recursive type comes to an end. */
#define COLUMN_DEPTH 4

typedef struct Embedding {
    Checker *checker;
    const DataReader *reader;
    void *file;
    Span span;
    size_t bytes;
} Embedding;

/* All of these give NULL once the file has failed. */
static Expression *embed_part(Embedding *embedding, const Type *type, const char *name);

static Expression *refuse(Embedding *embedding, Message cause)
{
    embedding->reader->refuse(embedding->file, message_text(embedding->checker->arena, cause));
    return NULL;
}

static Expression *build_leaf(Embedding *embedding, ExpressionKind kind, const Type *type, DataLeaf leaf)
{
    embedding->bytes += leaf.length;
    if (embedding->bytes > (size_t)MOST_MEBIBYTES << 20)
        return refuse(embedding,
                      MESSAGE(MESSAGE_EMBED_TOO_LARGE, spell_number(embedding->checker, MOST_MEBIBYTES)));
    Expression *node = build_node(embedding->checker, kind, type, embedding->span, NULL, 0);
    node->text.bytes = leaf.bytes;
    node->text.length = leaf.length;
    return node;
}

/* Its sizes are constants, whatever those of `type` are. */
static Expression *embed_numbers(Embedding *embedding, const Type *type, const char *name)
{
    Checker *checker = embedding->checker;
    const Type *element = type_element(type);
    Shape shape = type_shape(type);
    DataLeaf leaf = {0};
    for (size_t axis = 0; axis < shape.rank; axis++)
        if (!shape.sizes[axis] || !size_is_constant(shape.sizes[axis], &leaf.shape[axis]))
            leaf.shape[axis] = -1;
    const char *element_name = element->kind == TYPE_BOOL ? "bool" : spell_width(checker, element);
    if (!embedding->reader->numbers(embedding->file, name, element_name, shape.rank, &leaf))
        return NULL;
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = size_constant(checker->sizes, leaf.shape[axis]);
    if (type->kind == TYPE_TENSOR)
        type = type_tensor(checker, type->form, element, &shape);
    Expression *real = build_leaf(embedding, EXPRESSION_DATA, type_real(checker, type), leaf);
    if (!real || !type_is_complex(type))
        return real;
    leaf.bytes = leaf.imaginary;
    Expression *imaginary = build_leaf(embedding, EXPRESSION_DATA, real->type, leaf);
    return imaginary ? complex_make(checker, type, real, imaginary, embedding->span) : NULL;
}

static Expression *embed_text(Embedding *embedding, const Type *type, const char *name)
{
    Checker *checker = embedding->checker;
    DataLeaf leaf = {0};
    if (!embedding->reader->text(embedding->file, name, &leaf))
        return NULL;
    bool fits = type->kind == TYPE_TEXT;
    for (size_t i = 0; type->form == FORM_ASCII && i < leaf.length; i++)
        fits &= (unsigned char)leaf.bytes[i] < 0x80;
    if (fits)
        return build_leaf(embedding, EXPRESSION_TEXT, type, leaf);
    for (size_t i = 0; i < type->member_count; i++)
        if (strlen(leaf.bytes) == leaf.length && strcmp(type->members[i].name, leaf.bytes) == 0)
            return build_union(checker, type, i, build_zero(checker, type->members[i].type, embedding->span));
    return refuse(embedding, MESSAGE(MESSAGE_EMBED_WRONG_TEXT, spell_type(checker, type)));
}

static const char *below(Arena *arena, const char *path, const char *part)
{
    return arena_format(arena, "%s%s%s", path, *path && *part ? "." : "", part);
}

static DataKind kind_of(const Type *type)
{
    if (type->form == FORM_NULLABLE)
        type = type_present(type);
    if (type->kind == TYPE_TEXT || type->form == FORM_ENUM)
        return DATA_TEXT;
    return type_is_scalar(type) ? DATA_NUMBER : DATA_OTHER;
}

static void expect_columns(Embedding *embedding, const Type *type, const char *name, int depth)
{
    Checker *checker = embedding->checker;
    if (!recursion_enter(checker, embedding->span))
        return;
    type = named_resolve_members(checker, type);
    if (type->kind == TYPE_RECORD && type_collection(type) == COLLECTION_NONE) {
        for (size_t i = 0; i < type->member_count; i++)
            expect_columns(embedding, type->members[i].type,
                           below(checker->arena, name, query_stored_name(checker, type, i)), depth);
    } else if (type->kind == TYPE_LIST) {
        bool is_rows = depth == 0 && (!*name || kind_of(type->element) != DATA_OTHER);
        if (depth < COLUMN_DEPTH)
            expect_columns(embedding, type->element, is_rows ? name : below(checker->arena, name, "0"),
                           depth + 1);
    } else if (type->form == FORM_NULLABLE) {
        if (depth < COLUMN_DEPTH)
            expect_columns(embedding, type_present(type), name, *name ? depth + 1 : depth);
    } else {
        embedding->reader->expect_column(embedding->file, name,
                                         kind_of(type) == DATA_TEXT ? DATA_TEXT : DATA_NUMBER);
    }
    recursion_leave(checker);
}

static bool add_part(Embedding *embedding, Expression *whole, const Type *type, const char *path,
                     const char *part)
{
    Checker *checker = embedding->checker;
    Expression *value = embed_part(embedding, type, below(checker->arena, path, part));
    if (value)
        VECTOR_PUSH(checker->arena, &whole->operands, coerce(checker, value, type));
    return value != NULL;
}

static Expression *embed_list(Embedding *embedding, const Type *type, const char *name)
{
    Checker *checker = embedding->checker;
    if (type_is_scalar(type->element)) {
        const Type *vector = type_tensor(checker, FORM_PLAIN, type->element, &(Shape){.rank = 1});
        Expression *numbers = embed_numbers(embedding, vector, name);
        return numbers ? convert_value(checker, numbers, type, NULL, embedding->span) : NULL;
    }
    Expression *list = build_node(checker, EXPRESSION_LIST, type, embedding->span, NULL, 0);
    int64_t length = embedding->reader->list_length(embedding->file, name);
    if (length > MOST_ITEMS)
        return refuse(embedding, MESSAGE(MESSAGE_EMBED_TOO_LONG, spell_number(checker, MOST_ITEMS)));
    for (int64_t i = 0; i < length; i++)
        if (!add_part(embedding, list, type->element, name, spell_number(checker, i)))
            return NULL;
    return length < 0 ? NULL : list;
}

static Expression *embed_record(Embedding *embedding, const Type *type, const char *name)
{
    Checker *checker = embedding->checker;
    Expression *record = build_node(checker, EXPRESSION_RECORD, type, embedding->span, NULL, 0);
    for (size_t i = 0; i < type->member_count; i++) {
        const char *part = query_stored_name(checker, type, i);
        if (record_has_default(type, i) &&
            embedding->reader->leaves_out(embedding->file, below(checker->arena, name, part)))
            VECTOR_PUSH(checker->arena, &record->operands, record_default(checker, type, i));
        else if (!add_part(embedding, record, type->members[i].type, name, part))
            return NULL;
    }
    return record;
}

static Expression *embed_by_kind(Embedding *embedding, const Type *type, const char *name)
{
    Checker *checker = embedding->checker;
    if (type_is_shaped(type))
        return embed_numbers(embedding, type, name);
    if (type->kind == TYPE_TEXT || type->form == FORM_ENUM)
        return embed_text(embedding, type, name);
    if (type->kind == TYPE_LIST)
        return embed_list(embedding, type, name);
    if (type->kind == TYPE_RECORD && type_collection(type) == COLLECTION_NONE)
        return embed_record(embedding, type, name);
    /* The blank is null. What a file cannot hold is refused when the body of `load` is checked. */
    if (type->form != FORM_NULLABLE || !embedding->reader->has(embedding->file, name, kind_of(type)))
        return build_zero(checker, type, embedding->span);
    Expression *value = embed_part(embedding, type_present(type), name);
    return value ? build_union(checker, type, 1, coerce(checker, value, type_present(type))) : NULL;
}

static Expression *embed_part(Embedding *embedding, const Type *type, const char *name)
{
    Checker *checker = embedding->checker;
    if (!recursion_enter(checker, embedding->span))
        return NULL;
    Expression *value = embed_by_kind(embedding, named_resolve_members(checker, type), name);
    recursion_leave(checker);
    return value;
}

/* The expression that gave a `const` or a temporary its value, as far back as that can be followed. */
static Expression *origin_of(Expression *value)
{
    value = expression_core(value);
    while (value->kind == EXPRESSION_VARIABLE && !value->variable->is_mutable &&
           !slot_of(value->variable)->is_deferred && slot_of(value->variable)->initial)
        value = expression_core(slot_of(value->variable)->initial);
    return value;
}

/* A field of the options if it is a constant, and otherwise NULL. A null stays a blank. */
static const Expression *known_option(Checker *checker, Expression *options, const char *name)
{
    Expression *value = origin_of(options->operands.items[named_position(checker, options->type, name)]);
    if (value->kind == EXPRESSION_UNION)
        value = origin_of(value->operands.items[0]);
    return value->kind == EXPRESSION_ZERO ? value : known_value(checker, value);
}

static bool read_text_option(Checker *checker, Expression *options, const char *name, const char **text)
{
    const Expression *value = known_option(checker, options, name);
    *text = value && value->kind == EXPRESSION_TEXT ? value->text.bytes : "";
    return value != NULL;
}

/* Leaves `number` as it is for a null. */
static bool read_number_option(Checker *checker, Expression *options, const char *name, int64_t *number)
{
    const Expression *value = known_option(checker, options, name);
    if (value && value->kind == EXPRESSION_INTEGER)
        *number = value->integer;
    return value && (value->kind != EXPRESSION_SIZE || size_is_constant(value->size, number));
}

static bool read_options(Checker *checker, Expression *written, DataOptions *options)
{
    Expression *record = origin_of(written);
    *options = (DataOptions){.header = -1};
    return record->kind == EXPRESSION_RECORD &&
           read_text_option(checker, record, "separator", &options->separator) &&
           read_text_option(checker, record, "decimal", &options->decimal) &&
           read_text_option(checker, record, "encoding", &options->encoding) &&
           read_number_option(checker, record, "skip", &options->skip) &&
           read_number_option(checker, record, "header", &options->header);
}

static bool is_path(const Expression *known)
{
    return known && known->kind == EXPRESSION_TEXT && strlen(known->text.bytes) == known->text.length;
}

static Expression *path_beside_source(Checker *checker, const Expression *call)
{
    const DataReader *reader = &checker->options->data;
    const Expression *name = known_value(checker, call->operands.items[0]);
    if (!is_path(name))
        return report_error(checker, call->operands.items[0]->span, MESSAGE(MESSAGE_BESIDE_NAME_UNKNOWN));
    const char *source = checker->frame->module->file->source->path;
    return build_text(checker, reader->beside(reader->context, source, name->text.bytes), call->span);
}

Expression *embed_call(Checker *checker, const Declaration *function, const Expression *call)
{
    const char *what =
        annotation_text(tree_annotation(&function->function->annotations, ANNOTATION_INTRINSIC), "embeds");
    bool is_beside = what && strcmp(what, "path") == 0;
    if (!what || is_error(call) || !(is_beside || checker->frame->is_comptime))
        return NULL;
    if (is_error(call->operands.items[0]))
        return build_error(checker, call->span);
    if (is_beside)
        return path_beside_source(checker, call);
    const Expression *path = known_value(checker, call->operands.items[0]);
    if (!is_path(path))
        return report_error(checker, call->operands.items[0]->span, MESSAGE(MESSAGE_EMBED_PATH_UNKNOWN));
    bool is_text = strcmp(what, "text") == 0;
    DataOptions options;
    if (!is_text && is_error(call->operands.items[1]))
        return build_error(checker, call->span);
    if (!is_text && !read_options(checker, call->operands.items[1], &options))
        return report_error(checker, call->operands.items[1]->span, MESSAGE(MESSAGE_EMBED_OPTIONS_UNKNOWN));
    const DataReader *reader = &checker->options->data;
    void *file = reader->open(reader->context, path->text.bytes, is_text ? NULL : &options);
    Embedding embedding = {checker, reader, file, call->span, 0};
    expect_columns(&embedding, call->type, "", 0);
    Expression *value = embed_part(&embedding, call->type, "");
    const char *problem = reader->close(file);
    if (problem)
        return report_error(checker, call->span, MESSAGE(MESSAGE_EMBED_FAILED, problem));
    if (!value)
        return build_error(checker, call->span);
    expression_core(value)->traits |= TRAIT_EMBEDDED;
    return value;
}
