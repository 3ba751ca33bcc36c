/* Records with the same fields share a class, and a record whose keys count from 0 over one type is a list.
 * So `blocks.0.weight` and `blocks.1.weight` give `list<Blocks> blocks`. A key that is no plain name goes
 * into `@ stored`. */
#include "driver/inspect/classes.h"

#include <string.h>
#include <utf8proc.h>

enum { LONGEST_NAME = 60 };

typedef struct Writer {
    Arena *arena;
    Buffer *out;
    Vocabulary *vocabulary;
    Map classes;     /* a body → its name */
    Map class_names; /* as for `claim` */
} Writer;

const char *classes_escape(Arena *arena, const char *bytes, size_t size)
{
    Buffer out = {.arena = arena};
    for (size_t at = 0; at < size;) {
        int32_t code = 0;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)bytes + at, (utf8proc_ssize_t)(size - at), &code);
        utf8proc_category_t category = utf8proc_category(code);
        bool is_hidden = category >= UTF8PROC_CATEGORY_ZL && category <= UTF8PROC_CATEGORY_CF;
        if (length < 0)
            buffer_append_text(&out, "\\ufffd");
        else if (code == '"' || code == '\\')
            buffer_format(&out, "\\%c", code);
        else if (is_hidden && code <= UINT16_MAX)
            buffer_format(&out, "\\u%04x", (unsigned)code);
        else
            buffer_append(&out, bytes + at, (size_t)length);
        at += length < 0 ? 1 : (size_t)length;
    }
    return buffer_text(&out);
}

const char *classes_shape(Arena *arena, int rank, const int64_t *shape)
{
    return arena_format(arena, "%s", faber_shape_text(rank, shape).text);
}

/* The key's letters, digits and underscores, with one underscore for each run of anything else. */
static const char *plain_name(Arena *arena, const char *key)
{
    Buffer out = {.arena = arena};
    bool has_gap = false;
    for (int32_t code = 0; *key && out.length < LONGEST_NAME;) {
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)key, -1, &code);
        utf8proc_category_t category = utf8proc_category(code);
        bool is_kept = code == '_' || (code >= '0' && code <= '9') || category == UTF8PROC_CATEGORY_LU ||
                       category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LO;
        if (is_kept && has_gap && out.length)
            buffer_append_char(&out, '_');
        if (is_kept)
            buffer_append(&out, key, (size_t)length);
        has_gap = !is_kept;
        key += length > 0 ? length : 1;
    }
    const char *name = buffer_text(&out);
    bool needs_start = !name[strspn(name, "_")] || (*name >= '0' && *name <= '9');
    return needs_start ? arena_format(arena, "item%s", name) : name;
}

/* `layer_norm` → `LayerNorm`. A field may be named like a keyword, but a class may not. */
static const char *class_name(Writer *writer, const char *key)
{
    Arena *arena = writer->arena;
    const char *name = plain_name(arena, key);
    Buffer out = {.arena = arena};
    for (const char *at = name; *at; at++) {
        bool is_raised = (at == name || at[-1] == '_') && *at >= 'a' && *at <= 'z';
        if (*at != '_')
            buffer_append_char(&out, (char)(is_raised ? *at - 'a' + 'A' : *at));
    }
    const char *joined = buffer_text(&out);
    bool is_word = name_is_word(vocabulary_name(writer->vocabulary, joined));
    return *joined >= 'A' && *joined <= 'Z' && !is_word ? joined : arena_format(arena, "Part%s", joined);
}

/* `wanted` as the lexer reads it, with a number if it is in `taken`, which counts each name's uses. */
static const char *claim(Writer *writer, Map *taken, const char *wanted)
{
    const Name *name = vocabulary_name(writer->vocabulary, wanted);
    int *uses = map_get_text(taken, name->text);
    if (uses)
        return claim(writer, taken, arena_format(writer->arena, "%s_%d", name->text, ++*uses));
    uses = ARENA_NEW(writer->arena, int);
    *uses = 1;
    map_put_text(writer->arena, taken, name->text, uses);
    return name->text;
}

static const char *leaf_type(Arena *arena, const char *element, int rank, const int64_t *shape)
{
    if (!rank)
        return strcmp(element, "i64") ? element : "int";
    return arena_format(arena, strcmp(element, "bool") ? "t%s%s" : "tensor<%s, %s>", element,
                        classes_shape(arena, rank, shape));
}

static const char *type_of(Writer *writer, const Outline *outline, const char *key);

/* Even arrays of numbers are a tensor. */
static const char *list_type(Writer *writer, const Outline *list, const char *key)
{
    int64_t shape[FABER_MAX_RANK];
    int rank = 0;
    const Outline *inner = list;
    for (; inner->kind == OUTLINE_LIST && inner->length > 0 && !inner->item->is_nullable &&
           rank < FABER_MAX_RANK;
         inner = inner->item)
        shape[rank++] = inner->length;
    if (inner->kind == OUTLINE_LEAF && strcmp(inner->element, "string") != 0)
        return leaf_type(writer->arena, inner->element, rank, shape);
    const char *item = type_of(writer, list->item, key);
    return item ? arena_format(writer->arena, "list<%s>", item) : NULL;
}

/* A list of numbers is stored as one vector, not by numbered names. */
static bool is_list(Arena *arena, const Outline *record, const char *const *types)
{
    for (size_t i = 0; i < record->members.count; i++) {
        const Outline *member = record->members.items[i];
        const char *index = arena_format(arena, "%zu", i);
        bool is_number =
            member->kind == OUTLINE_LEAF && !member->rank && strcmp(member->element, "string") != 0;
        if (!types[i] || is_number || strcmp(types[i], types[0]) != 0 ||
            !(map_get_text(&record->leaves, index) || map_get_text(&record->records, index)))
            return false;
    }
    return record->may_be_list && record->members.count;
}

const char *classes_reason(const Outline *outline)
{
    while (outline->kind == OUTLINE_LIST)
        outline = outline->item;
    return outline->reason ? outline->reason : "no field can have that name";
}

static const char *class_body(Writer *writer, const Outline *record, const char *const *types)
{
    Buffer body = {.arena = writer->arena};
    Map taken = {0};
    for (size_t i = 0; i < record->members.count; i++) {
        const Outline *member = record->members.items[i];
        const char *key = classes_escape(writer->arena, member->key, strlen(member->key));
        if (!types[i]) {
            buffer_format(&body, "    # \"%s\" is left out: %s.\n", key, classes_reason(member));
            continue;
        }
        const char *name = claim(writer, &taken, plain_name(writer->arena, member->key));
        if (strcmp(name, member->key) != 0)
            buffer_format(&body, "    @ stored { name = \"%s\" }\n", key);
        buffer_format(&body, "    %s %s\n", types[i], name);
    }
    return buffer_text(&body);
}

static const char *record_type(Writer *writer, const Outline *record, const char *key)
{
    Arena *arena = writer->arena;
    const char **types = ARENA_ARRAY(arena, const char *, record->members.count);
    for (size_t i = 0; i < record->members.count; i++) {
        const Outline *member = record->members.items[i];
        bool is_numbered = !member->key[strspn(member->key, "0123456789")];
        if (*member->key)
            types[i] =
                type_of(writer, member, is_numbered ? arena_format(arena, "%s item", key) : member->key);
    }
    if (is_list(arena, record, types))
        return arena_format(arena, "list<%s>", types[0]);
    const char *body = class_body(writer, record, types);
    const char *name = map_get_text(&writer->classes, body);
    if (!name) {
        name = claim(writer, &writer->class_names, class_name(writer, key));
        map_put_text(arena, &writer->classes, body, name);
        buffer_format(writer->out, "class %s {\n%s}\n\n", name, body);
    }
    return name;
}

/* `key` names any class that it needs. */
static const char *type_of(Writer *writer, const Outline *outline, const char *key)
{
    const char *type = NULL;
    switch (outline->kind) {
    case OUTLINE_NOTHING: type = "string"; break;
    case OUTLINE_LEAF:
        type = leaf_type(writer->arena, outline->element, outline->rank, outline->shape);
        break;
    case OUTLINE_RECORD: type = record_type(writer, outline, key); break;
    case OUTLINE_LIST: type = list_type(writer, outline, arena_format(writer->arena, "%s item", key)); break;
    case OUTLINE_UNLOADABLE: break;
    }
    return type && outline->is_nullable ? arena_format(writer->arena, "%s ∪ null", type) : type;
}

const char *classes_declare(Buffer *out, Vocabulary *vocabulary, const Outline *outline)
{
    Writer writer = {.arena = out->arena, .out = out, .vocabulary = vocabulary};
    return outline->kind == OUTLINE_LIST ? list_type(&writer, outline, "row")
                                         : type_of(&writer, outline, "data");
}
