/* Each value is merged into the outline of its place, which so comes to fit all of them: a key that some
 * objects lack becomes nullable, and integers beside fractions become floats. */
#include <jansson.h>
#include <string.h>

#include "driver/inspect/outline.h"

/* An object with more is a dictionary, such as a vocabulary. */
enum { MOST_KEYS = 1000 };

static void merge(Arena *arena, Outline *outline, json_t *value, int depth);

static void merge_leaf(Outline *leaf, const json_t *value)
{
    const char *element = json_is_string(value)    ? "string"
                          : json_is_boolean(value) ? "bool"
                          : json_is_integer(value) ? "i64"
                                                   : "f64";
    if (!leaf->element || !strcmp(leaf->element, element))
        leaf->element = element;
    else if (json_is_number(value) && strstr(leaf->element, "64"))
        leaf->element = "f64";
    else
        outline_refuse(leaf, "its values differ in type");
}

static void merge_array(Arena *arena, Outline *list, const json_t *array, int depth)
{
    int64_t length = (int64_t)json_array_size(array);
    list->length = !list->item || list->length == length ? length : VARYING_LENGTH;
    list->item = list->item ? list->item : ARENA_NEW(arena, Outline);
    for (int64_t i = 0; i < length; i++)
        merge(arena, list->item, json_array_get(array, (size_t)i), depth + 1);
}

static void merge_object(Arena *arena, Outline *record, json_t *object, int depth)
{
    record->may_be_list = true;
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        merge(arena, outline_member(arena, record, &record->leaves, key), value, depth + 1);
}

static void merge(Arena *arena, Outline *outline, json_t *value, int depth)
{
    outline->is_nullable |= json_is_null(value);
    if (json_is_null(value) || outline->kind == OUTLINE_UNLOADABLE)
        return;
    OutlineKind kind = json_is_object(value)  ? OUTLINE_RECORD
                       : json_is_array(value) ? OUTLINE_LIST
                                              : OUTLINE_LEAF;
    bool is_mixed = outline->kind != OUTLINE_NOTHING && outline->kind != kind;
    outline->kind = kind;
    outline->occurrences++;
    if (is_mixed)
        outline_refuse(outline, "its values differ in type");
    else if (kind == OUTLINE_LEAF)
        merge_leaf(outline, value);
    else if (depth == OUTLINE_DEPTH_LIMIT)
        outline_refuse(outline, "it is nested too deeply");
    else if (kind == OUTLINE_LIST)
        merge_array(arena, outline, value, depth);
    else
        merge_object(arena, outline, value, depth);
}

static void finish(Outline *outline)
{
    if (outline->item)
        finish(outline->item);
    for (size_t i = 0; i < outline->members.count; i++) {
        Outline *member = outline->members.items[i];
        member->is_nullable |= member->occurrences < outline->occurrences;
        outline->may_be_list &= member->occurrences == outline->occurrences;
        finish(member);
    }
    if (outline->members.count > MOST_KEYS)
        outline_refuse(outline, "it has too many keys for a class");
}

Outline *outline_of_json(Arena *arena, json_t *root)
{
    Outline *outline = ARENA_NEW(arena, Outline);
    merge(arena, outline, root, 0);
    finish(outline);
    return outline;
}
