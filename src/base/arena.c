#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Under ASan each allocation is fenced off from the next, as malloc's are. */
#ifdef FABER_SANITIZE
#include <sanitizer/asan_interface.h>
enum { FENCE = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) ((void)(bytes), (void)(size))
enum { FENCE = 0 };
#endif

enum { CHUNK_SIZE = 256 * 1024, LARGE_CHUNK_SIZE = 32 * 1024 * 1024, SMALL_CHUNK_COUNT = 32, ALIGNMENT = 16 };

typedef struct Chunk {
    struct Chunk *previous;
    _Alignas(ALIGNMENT) char bytes[];
} Chunk;

struct Arena {
    Chunk *chunks;
    char *next;
    size_t remaining, chunk_count;
};

void *zeroed_or_exit(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory) {
        (void)fputs("error: the compiler ran out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

Arena *arena_create(void)
{
    return zeroed_or_exit(sizeof(Arena));
}

void arena_destroy(Arena *arena)
{
    while (arena->chunks) {
        Chunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    free(arena);
}

/* Most of the time of a large compilation would go on faults of small pages. */
static void ask_for_huge_pages(char *bytes, size_t size)
{
#ifdef MADV_HUGEPAGE
    enum { HUGE_PAGE = 2 * 1024 * 1024 };
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;
    if (size > skipped + HUGE_PAGE)
        (void)madvise(bytes + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)bytes;
    (void)size;
#endif
}

static char *add_chunk(Arena *arena, size_t size)
{
    Chunk *chunk = zeroed_or_exit(sizeof(Chunk) + size);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    ask_for_huge_pages(chunk->bytes, size);
    return chunk->bytes;
}

void *arena_allocate(Arena *arena, size_t size)
{
    /* A large request gets its own chunk, so the rest of the current one is not wasted. */
    if (size > CHUNK_SIZE / 4)
        return add_chunk(arena, size);
    size_t padded = (size ? (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1) : ALIGNMENT) + FENCE;
    if (padded > arena->remaining) {
        arena->remaining = ++arena->chunk_count > SMALL_CHUNK_COUNT ? LARGE_CHUNK_SIZE : CHUNK_SIZE;
        arena->next = add_chunk(arena, arena->remaining);
    }
    char *memory = arena->next;
    ASAN_POISON_MEMORY_REGION(memory + size, padded - size);
    arena->next += padded;
    arena->remaining -= padded;
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = arena_allocate(arena, size);
    if (size)
        memcpy(copy, data, size);
    return copy;
}

char *arena_text(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_allocate(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments)
{
    char short_text[256];
    va_list again;
    va_copy(again, arguments);
    int written = vsnprintf(short_text, sizeof short_text, format, arguments);
    size_t length = written > 0 ? (size_t)written : 0;
    char *text = arena_allocate(arena, length + 1);
    if (length < sizeof short_text)
        memcpy(text, short_text, length);
    else
        (void)vsnprintf(text, length + 1, format, again);
    va_end(again);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_format_list(arena, format, arguments);
    va_end(arguments);
    return text;
}
