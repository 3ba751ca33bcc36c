#include "driver/system/text.h"

#include <string.h>
#include <utf8proc.h>

#include "base/buffer.h"

Bytes bytes_of_text(const char *text)
{
    return (Bytes){text, strlen(text)};
}

bool text_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}

Bytes text_as_utf8(Arena *arena, const char *text, size_t length)
{
    Buffer out = {.arena = arena};
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size =
            utf8proc_iterate((const utf8proc_uint8_t *)text + at, (utf8proc_ssize_t)(length - at), &point);
        if (size > 0)
            buffer_append(&out, text + at, (size_t)size);
        else
            buffer_append_text(&out, "\xEF\xBF\xBD");
        at += size > 0 ? (size_t)size : 1;
    }
    return (Bytes){buffer_text(&out), out.length};
}
