#include "native.h"

enum { FIRST_CAPACITY = 32 };

void words_add(Words *words, FaberLeaf word)
{
    if (words->count == words->capacity) {
        size_t capacity = words->capacity ? 2 * words->capacity : FIRST_CAPACITY;
        FaberLeaf *items = realloc(words->items, capacity * sizeof *items);
        if (!items) {
            words->is_short = true;
            return;
        }
        words->items = items;
        words->capacity = capacity;
    }
    words->items[words->count++] = word;
}
