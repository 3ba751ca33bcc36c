#include "base/buffer.h"

#include <string.h>

void buffer_append(Buffer *buffer, const char *bytes, size_t length)
{
    if (buffer->length + length >= buffer->capacity) {
        buffer->capacity = (buffer->length + length) * 2 + 32;
        char *grown = arena_allocate(buffer->arena, buffer->capacity);
        if (buffer->length)
            memcpy(grown, buffer->bytes, buffer->length);
        buffer->bytes = grown;
    }
    if (length)
        memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
}

void buffer_append_text(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_char(Buffer *buffer, char character)
{
    buffer_append(buffer, &character, 1);
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_append_text(buffer, arena_format_list(buffer->arena, format, arguments));
    va_end(arguments);
}

const char *buffer_text(Buffer *buffer)
{
    if (!buffer->bytes)
        return "";
    buffer->bytes[buffer->length] = '\0';
    return buffer->bytes;
}
