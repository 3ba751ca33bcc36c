#include "driver/inspect/outline.h"

#include <string.h>

Outline *outline_member(Arena *arena, Outline *record, Map *index, const char *key)
{
    Outline *member = map_get_text(index, key);
    if (member)
        return member;
    member = ARENA_NEW(arena, Outline);
    member->key = arena_text(arena, key, strlen(key));
    map_put_text(arena, index, member->key, member);
    VECTOR_PUSH(arena, &record->members, member);
    return member;
}

void outline_refuse(Outline *outline, const char *reason)
{
    outline->kind = OUTLINE_UNLOADABLE;
    outline->reason = reason;
}

static void fill_leaf(Outline *leaf, const FaberEntry *entry)
{
    bool is_repeated = leaf->kind != OUTLINE_NOTHING;
    leaf->kind = OUTLINE_LEAF;
    leaf->element = entry->element;
    leaf->is_nullable = entry->is_nullable;
    leaf->rank = entry->is_column ? 0 : entry->rank;
    memcpy(leaf->shape, entry->shape, sizeof leaf->shape);
    if (!entry->element)
        outline_refuse(leaf, "no type holds it");
    else if (is_repeated)
        outline_refuse(leaf, "the name is used twice");
    else if ((int64_t)strlen(entry->name->bytes) < entry->name->size)
        outline_refuse(leaf, "the name goes on after a NUL");
}

/* A path is its parts with dots between, and has no empty part. So the rest of `a..b` stays one key. */
static void add_entry(Arena *arena, Outline *record, const FaberEntry *entry)
{
    const char *rest = entry->name->bytes;
    for (int depth = 0; !entry->is_column && depth < OUTLINE_DEPTH_LIMIT; depth++) {
        size_t length = strcspn(rest, ".");
        if (!length || !rest[length] || !rest[length + 1])
            break;
        record = outline_member(arena, record, &record->records, arena_text(arena, rest, length));
        record->kind = OUTLINE_RECORD;
        record->may_be_list = true;
        rest += length + 1;
    }
    fill_leaf(outline_member(arena, record, &record->leaves, rest), entry);
}

Outline *outline_of_entries(Arena *arena, const FaberEntry *entries, int64_t count)
{
    Outline *root = ARENA_NEW(arena, Outline);
    if (count == 1 && !entries->name->size) {
        fill_leaf(root, entries);
        return root;
    }
    root->kind = OUTLINE_RECORD;
    for (int64_t i = 0; i < count; i++)
        add_entry(arena, root, &entries[i]);
    root->may_be_list = !count || !entries->is_column;
    if (root->may_be_list)
        return root;
    Outline *rows = ARENA_NEW(arena, Outline);
    *rows = (Outline){.kind = OUTLINE_LIST, .item = root, .length = entries->shape[0]};
    return rows;
}
