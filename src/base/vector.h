/* Growable arrays in an arena. A zeroed vector is empty; pushing may move `items`. */
#ifndef FABER_BASE_VECTOR_H
#define FABER_BASE_VECTOR_H

#include "base/arena.h"

#define VECTOR(Type) \
    struct { \
        Type *items; \
        size_t count, capacity; \
    }

/* Gives `items` with room for one more. */
void *vector_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size);

/* The item is computed first, so computing it may itself push to the vector. */
#define VECTOR_PUSH(arena, vector, ...) \
    do { \
        __typeof__(vector) pushed_to = (vector); \
        __typeof__(*pushed_to->items) pushed_item = (__VA_ARGS__); \
        pushed_to->items = vector_reserve(arena, (void *)pushed_to->items, pushed_to->count, \
                                          &pushed_to->capacity, sizeof(__typeof__(pushed_item))); \
        pushed_to->items[pushed_to->count++] = pushed_item; \
    } while (0)

#define VECTOR_LAST(vector) ((vector)->items[(vector)->count - 1])

#endif
