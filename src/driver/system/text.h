/* Runs of bytes and lists of texts, as the driver passes them around. */
#ifndef FABER_DRIVER_SYSTEM_TEXT_H
#define FABER_DRIVER_SYSTEM_TEXT_H

#include <stdbool.h>

#include "base/vector.h"

typedef struct Bytes {
    const char *data; /* followed by a NUL */
    size_t size;
} Bytes;

/* Parts of one whole, which need no NULs. */
typedef VECTOR(Bytes) BytesList;

typedef VECTOR(const char *) TextList;

Bytes bytes_of_text(const char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Each byte that is not UTF-8 becomes U+FFFD. */
Bytes text_as_utf8(Arena *arena, const char *text, size_t length);

#endif
