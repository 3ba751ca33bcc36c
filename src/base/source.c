#include "base/source.h"

#include <string.h>

#include "base/vector.h"

Source *source_create(Arena *arena, const char *path, const char *text, size_t length, bool is_library)
{
    if (length >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3)) {
        text += 3;
        length -= 3;
    }
    VECTOR(uint32_t) starts = {0};
    VECTOR_PUSH(arena, &starts, 0);
    for (uint32_t i = 0; i < length; i++)
        if (text[i] == '\n')
            VECTOR_PUSH(arena, &starts, i + 1);

    Source *source = ARENA_NEW(arena, Source);
    *source = (Source){.path = arena_text(arena, path, strlen(path)),
                       .text = arena_text(arena, text, length),
                       .length = (uint32_t)length,
                       .is_library = is_library,
                       .line_starts = starts.items,
                       .line_count = (uint32_t)starts.count};
    return source;
}

Position source_position(const Source *source, uint32_t offset)
{
    uint32_t low = 0;
    uint32_t high = source->line_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (source->line_starts[middle] <= offset)
            low = middle;
        else
            high = middle;
    }
    Position position = {low + 1, 1};
    for (uint32_t i = source->line_starts[low]; i < offset && i < source->length; i++)
        position.column += ((unsigned char)source->text[i] & 0xC0) != 0x80;
    return position;
}

Span span_join(Span first, Span last)
{
    return (Span){first.source, first.start, last.end};
}

bool span_is_user(Span span)
{
    return span.source && !span.source->is_library;
}

const char *span_describe(Arena *arena, Span span)
{
    if (!span.source)
        return "";
    Position position = source_position(span.source, span.start);
    return arena_format(arena, "%s:%u:%u", span.source->path, position.line, position.column);
}
