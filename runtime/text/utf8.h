/* utf8.h: reading and checking UTF-8. Private to the runtime. */
#ifndef FABER_TEXT_UTF8_H
#define FABER_TEXT_UTF8_H

#include "text/text.h"

static inline bool faber_utf8_continues(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* These two take valid UTF-8. faber_utf8_next moves `cursor` past the code point that it gives. */
int64_t faber_utf8_length(const char *bytes, int64_t size);
int32_t faber_utf8_next(const char **cursor);

/* How many of the bytes, from the first on, are valid. */
int64_t faber_utf8_valid_size(const char *bytes, int64_t size);

/* From any bytes, with U+FFFD for each that is not part of a character. */
FaberText *faber_text_repaired(const char *bytes, int64_t size);

/* Consumes `text`. */
FaberText *faber_text_append_code_point(FaberText *text, int32_t code_point);

#endif
