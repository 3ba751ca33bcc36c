#include "text/utf8.h"

#include <string.h>
#include <utf8proc.h>

enum { LONGEST_SEQUENCE = 4, REPLACEMENT_CHARACTER = 0xfffd };

/* How many of the first bytes are ASCII, in whole words. */
static int64_t ascii_size(const char *bytes, int64_t size)
{
    int64_t offset = 0;
    for (uint64_t word = 0; offset + (int64_t)sizeof word <= size; offset += sizeof word) {
        memcpy(&word, bytes + offset, sizeof word);
        if (word & 0x8080808080808080U)
            break;
    }
    return offset;
}

int64_t faber_utf8_length(const char *bytes, int64_t size)
{
    int64_t length = ascii_size(bytes, size);
    for (int64_t i = length; i < size; i++)
        length += !faber_utf8_continues(bytes[i]);
    return length;
}

int32_t faber_utf8_next(const char **cursor)
{
    int32_t code_point = 0;
    *cursor += utf8proc_iterate((const uint8_t *)*cursor, -1, &code_point);
    return code_point;
}

int64_t faber_utf8_valid_size(const char *bytes, int64_t size)
{
    const uint8_t *units = (const uint8_t *)bytes;
    int64_t offset = 0;
    while (offset < size) {
        int32_t code_point = 0;
        int64_t step =
            units[offset] < 0x80 ? 1 : utf8proc_iterate(units + offset, size - offset, &code_point);
        if (step <= 0)
            break;
        offset += step;
        offset += ascii_size(bytes + offset, size - offset);
    }
    return offset;
}

FaberText *faber_text_repaired(const char *bytes, int64_t size)
{
    FaberText *text = &faber_empty_text;
    for (int64_t offset = 0; offset < size; offset++) {
        int64_t valid = faber_utf8_valid_size(bytes + offset, size - offset);
        text = faber_text_append_utf8(text, bytes + offset, valid);
        offset += valid;
        if (offset < size)
            text = faber_text_append_code_point(text, REPLACEMENT_CHARACTER);
    }
    return text;
}

FaberText *faber_text_append_code_point(FaberText *text, int32_t code_point)
{
    uint8_t bytes[LONGEST_SEQUENCE];
    return faber_text_append_utf8(text, (const char *)bytes, utf8proc_encode_char(code_point, bytes));
}
