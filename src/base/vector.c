#include "base/vector.h"

#include <string.h>

void *vector_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? count * 2 : 4;
    void *grown = arena_allocate(arena, *capacity * item_size);
    if (count)
        memcpy(grown, items, count * item_size);
    return grown;
}
