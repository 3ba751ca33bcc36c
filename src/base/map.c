#include "base/map.h"

#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#define XXH_VECTOR 0
#include <xxhash.h>

struct MapEntry {
    union {
        const void *bytes;
        char inside[sizeof(void *)]; /* short keys, pointers among them, need no copy */
    } key;
    const void *value;
    uint32_t length;
    uint32_t hash; /* never 0 in a used entry */
};

static uint32_t hash_key(const void *key, size_t length)
{
    return (uint32_t)XXH3_64bits(key, length) | 0x80000000U;
}

static const void *key_of(const MapEntry *entry)
{
    return entry->length <= sizeof entry->key ? entry->key.inside : entry->key.bytes;
}

static MapEntry *find_entry(const Map *map, const void *key, size_t length, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->hash)
            return entry;
        if (entry->hash == hash && entry->length == length &&
            (!length || !memcmp(key_of(entry), key, length)))
            return entry;
    }
}

static void grow(Arena *arena, Map *map)
{
    Map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8};
    grown.entries = ARENA_ARRAY(arena, MapEntry, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const MapEntry *entry = &map->entries[i];
        if (entry->hash)
            *find_entry(&grown, key_of(entry), entry->length, entry->hash) = *entry;
    }
    *map = grown;
}

void *map_get(const Map *map, const void *key, size_t length)
{
    return map->count ? (void *)find_entry(map, key, length, hash_key(key, length))->value : NULL;
}

void map_put(Arena *arena, Map *map, const void *key, size_t length, const void *value)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(arena, map);
    uint32_t hash = hash_key(key, length);
    MapEntry *entry = find_entry(map, key, length, hash);
    if (!entry->hash) {
        entry->hash = hash;
        entry->length = (uint32_t)length;
        if (length > sizeof entry->key)
            entry->key.bytes = arena_copy(arena, key, length);
        else if (length)
            memcpy(entry->key.inside, key, length);
        map->count++;
    }
    entry->value = value;
}

void *map_get_text(const Map *map, const char *key)
{
    return map_get(map, key, strlen(key));
}

void map_put_text(Arena *arena, Map *map, const char *key, const void *value)
{
    map_put(arena, map, key, strlen(key), value);
}

void *map_get_pointer(const Map *map, const void *key)
{
    return map_get(map, &key, sizeof key);
}

void map_put_pointer(Arena *arena, Map *map, const void *key, const void *value)
{
    map_put(arena, map, &key, sizeof key, value);
}
