/* Text that grows at its end. Start one as `Buffer out = {.arena = arena}`. */
#ifndef FABER_BASE_BUFFER_H
#define FABER_BASE_BUFFER_H

#include "base/arena.h"

typedef struct Buffer {
    Arena *arena;
    char *bytes;
    size_t length, capacity;
} Buffer;

void buffer_append(Buffer *buffer, const char *bytes, size_t length);
void buffer_append_text(Buffer *buffer, const char *text);
void buffer_append_char(Buffer *buffer, char character);
void buffer_format(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The contents so far, NUL-terminated; valid until the next append. */
const char *buffer_text(Buffer *buffer);

#endif
