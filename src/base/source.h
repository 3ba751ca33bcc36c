/* Source files, and places in them. */
#ifndef FABER_BASE_SOURCE_H
#define FABER_BASE_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct Source {
    const char *path; /* as shown to the user: `model.fab`, `std:nn` */
    const char *text; /* NUL-terminated, without a BOM */
    uint32_t length;
    bool is_library; /* part of `std/`: errors inside it are reported at the user's call */
    const uint32_t
        *character_counts; /* before every 64th byte, so that a column in a long line is quick to find */
    const uint32_t *line_starts;
    uint32_t line_count;
    const struct Origin *origin; /* NULL, but in the copies that `ir/callers.h` makes */
} Source;

/* Byte offsets, the end excluded. A zeroed span is no place. */
typedef struct Span {
    const Source *source;
    uint32_t start, end;
} Span;

/* Both count from 1; a column counts code points. */
typedef struct Position {
    uint32_t line, column;
} Position;

/* Copies `path` and `text`, which must be under 4 GiB. */
Source *source_create(Arena *arena, const char *path, const char *text, size_t length, bool is_library);
Position source_position(const Source *source, uint32_t offset);

/* From the start of `first` to the end of `last`. */
Span span_join(Span first, Span last);
bool span_is_user(Span span);
/* `FILE:LINE:COLUMN`, or "" for no place. */
const char *span_describe(Arena *arena, Span span);
/* How its text starts, to quote in a line: up to a line break or a brace, and with "…" if there is more. */
const char *span_excerpt(Arena *arena, Span span);

#endif
