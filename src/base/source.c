#include "base/source.h"

#include <string.h>

#include "base/vector.h"

enum { COUNT_INTERVAL = 64 };

static uint32_t count_characters(const char *text, uint32_t start, uint32_t end)
{
    uint32_t count = 0;
    for (uint32_t i = start; i < end; i++)
        count += ((unsigned char)text[i] & 0xC0) != 0x80;
    return count;
}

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

    uint32_t *counts = ARENA_ARRAY(arena, uint32_t, length / COUNT_INTERVAL + 1);
    for (uint32_t i = 1; i <= length / COUNT_INTERVAL; i++)
        counts[i] = counts[i - 1] + count_characters(text, (i - 1) * COUNT_INTERVAL, i * COUNT_INTERVAL);

    Source *source = ARENA_NEW(arena, Source);
    *source = (Source){.path = arena_text(arena, path, strlen(path)),
                       .text = arena_text(arena, text, length),
                       .length = (uint32_t)length,
                       .is_library = is_library,
                       .character_counts = counts,
                       .line_starts = starts.items,
                       .line_count = (uint32_t)starts.count};
    return source;
}

static uint32_t characters_before(const Source *source, uint32_t offset)
{
    offset = offset < source->length ? offset : source->length;
    return source->character_counts[offset / COUNT_INTERVAL] +
           count_characters(source->text, offset - offset % COUNT_INTERVAL, offset);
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
    return (Position){low + 1, 1 + characters_before(source, offset) -
                                   characters_before(source, source->line_starts[low])};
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

const char *span_excerpt(Arena *arena, Span span)
{
    enum { LONGEST = 60 };
    const char *text = span.source->text + span.start;
    /* The span of `(a + b).f()` starts at `a`. */
    int depth = 0, least = 0;
    for (uint32_t i = 0; i < span.end - span.start; i++) {
        depth += (text[i] == '(') - (text[i] == ')');
        least = depth < least ? depth : least;
    }
    for (; least < 0 && span.start > 0 && text[-1] == '('; least++, text--)
        span.start--;
    uint32_t whole = span.end - span.start, length = 0;
    while (length < whole && !strchr("\r\n{", text[length]) &&
           (length < LONGEST || ((unsigned char)text[length] & 0xC0) == 0x80))
        length++;
    return arena_format(arena, "%.*s%s", (int)length, text, length < whole ? "…" : "");
}
