/* Hash maps in an arena, from bytes or a pointer to a pointer. A zeroed map is empty. */
#ifndef FABER_BASE_MAP_H
#define FABER_BASE_MAP_H

#include "base/arena.h"

typedef struct MapEntry MapEntry;

typedef struct Map {
    MapEntry *entries;
    size_t count, capacity;
} Map;

/* An absent key gives NULL. `map_put` copies the key and replaces an earlier value. */
void *map_get(const Map *map, const void *key, size_t length);
void map_put(Arena *arena, Map *map, const void *key, size_t length, const void *value);

void *map_get_text(const Map *map, const char *key);
void map_put_text(Arena *arena, Map *map, const char *key, const void *value);

/* Keyed by the pointer's identity. */
void *map_get_pointer(const Map *map, const void *key);
void map_put_pointer(Arena *arena, Map *map, const void *key, const void *value);

#endif
