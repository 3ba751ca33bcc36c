/* The names by which the pieces of a program know each other's functions and variables.
 *
 * A piece is compiled again when a name in it changes. A serial number would change with any edit above it,
 * and a hash of the body with any edit to a callee. So a symbol is a hash of as little as tells its
 * definition from the others: the declaration; or else the text without its digits, which lets a constant
 * change; or else the whole text. Only texts that are equal but for what they refer to are numbered. */
#include <string.h>

#include "emit/c/definitions.h"

typedef enum Detail { DETAIL_HEAD, DETAIL_NO_DIGITS, DETAIL_ALL, DETAIL_COUNT } Detail;

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text, size_t length, bool with_digits)
{
    for (size_t i = 0; i < length; i++)
        if (with_digits || text[i] < '0' || text[i] > '9')
            hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3;
    return hash;
}

/* The serial numbers in the names of other definitions never count. */
static uint64_t hash_definition(const Definition *definition, Detail detail)
{
    const char *text = definition->text.bytes;
    size_t end = detail == DETAIL_HEAD ? definition_head_length(definition) : definition->text.length;
    uint64_t hash = 0xcbf29ce484222325 + detail;
    size_t done = 0;
    for (size_t i = 0; i < definition->references.count && definition->references.items[i].start < end; i++) {
        Reference reference = definition->references.items[i];
        if (reference.target->kind == DEFINITION_HELPER)
            continue;
        size_t length = strlen(reference.target->name);
        hash = hash_text(hash, text + done, reference.start - done, detail != DETAIL_NO_DIGITS);
        hash = hash_text(hash, text + reference.start, length, false);
        done = reference.start + length;
    }
    return hash_text(hash, text + done, end - done, detail != DETAIL_NO_DIGITS);
}

static size_t *counter_of(Arena *arena, Map *counters, uint64_t hash)
{
    size_t *counter = map_get(counters, &hash, sizeof hash);
    if (!counter) {
        counter = ARENA_NEW(arena, size_t);
        map_put(arena, counters, &hash, sizeof hash, counter);
    }
    return counter;
}

void definitions_choose_symbols(Arena *arena, DefinitionList shared)
{
    DefinitionList ambiguous = shared;
    for (Detail detail = 0; detail < DETAIL_COUNT; detail++) {
        Map holders = {0};
        for (size_t i = 0; i < ambiguous.count; i++) {
            ambiguous.items[i]->symbol_hash = hash_definition(ambiguous.items[i], detail);
            ++*counter_of(arena, &holders, ambiguous.items[i]->symbol_hash);
        }
        DefinitionList rest = {0};
        for (size_t i = 0; i < ambiguous.count; i++)
            if (*counter_of(arena, &holders, ambiguous.items[i]->symbol_hash) > 1)
                VECTOR_PUSH(arena, &rest, ambiguous.items[i]);
        ambiguous = rest;
    }
    Map earlier = {0};
    for (size_t i = 0; i < shared.count; i++) {
        Definition *definition = shared.items[i];
        size_t number = (*counter_of(arena, &earlier, definition->symbol_hash))++;
        const char *tag =
            arena_format(arena, "%016llx_%zu", (unsigned long long)definition->symbol_hash, number);
        definition->symbol = definition_renumbered(arena, definition, tag);
        definition->symbol_hash = hash_text(definition->symbol_hash, tag, strlen(tag), true);
    }
}
