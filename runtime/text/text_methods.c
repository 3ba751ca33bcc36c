/* text_methods.c: searching text, and new text made from it. A match of valid UTF-8 in valid UTF-8 always
 * falls on code points, so searches work on bytes. */
#include "text/text.h"
#include "text/utf8.h"

#include <string.h>
#include <utf8proc.h>

enum { SHARP_S = 0xdf, DOTTED_CAPITAL_I = 0x130, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };

static const char *end_of(const FaberText *text)
{
    return text->bytes + text->size;
}

static const char *search(const FaberText *text, const char *from, const FaberText *part)
{
    if (part->size == 0)
        return from;
    return memmem(from, (size_t)(end_of(text) - from), part->bytes, (size_t)part->size);
}

int64_t faber_text_find(const FaberText *text, const FaberText *part)
{
    const char *match = search(text, text->bytes, part);
    return match ? faber_utf8_length(text->bytes, match - text->bytes) : -1;
}

bool faber_text_contains(const FaberText *text, const FaberText *part)
{
    return search(text, text->bytes, part) != NULL;
}

bool faber_text_starts_with(const FaberText *text, const FaberText *part)
{
    return part->size <= text->size && memcmp(text->bytes, part->bytes, (size_t)part->size) == 0;
}

bool faber_text_ends_with(const FaberText *text, const FaberText *part)
{
    return part->size <= text->size &&
           memcmp(end_of(text) - part->size, part->bytes, (size_t)part->size) == 0;
}

FaberText *faber_text_uppercase(const FaberText *text)
{
    FaberText *result = &faber_empty_text;
    for (const char *cursor = text->bytes; cursor < end_of(text);) {
        int32_t code_point = faber_utf8_next(&cursor);
        if (code_point == SHARP_S)
            result = faber_text_append_utf8(result, "SS", 2);
        else
            result = faber_text_append_code_point(result, utf8proc_toupper(code_point));
    }
    return result;
}

static bool has_case(int32_t code_point)
{
    return utf8proc_toupper(code_point) != utf8proc_tolower(code_point);
}

FaberText *faber_text_lowercase(const FaberText *text)
{
    FaberText *result = &faber_empty_text;
    int32_t previous = 0;
    for (const char *cursor = text->bytes; cursor < end_of(text);) {
        int32_t code_point = faber_utf8_next(&cursor);
        const char *following = cursor;
        if (code_point == DOTTED_CAPITAL_I)
            result = faber_text_append_utf8(result, "i\u0307", 3);
        else if (code_point == CAPITAL_SIGMA && has_case(previous) && !has_case(faber_utf8_next(&following)))
            result = faber_text_append_code_point(result, FINAL_SIGMA);
        else
            result = faber_text_append_code_point(result, utf8proc_tolower(code_point));
        previous = code_point;
    }
    return result;
}

/* Unicode's White_Space, listed so that trimming does not link the character tables. */
static bool is_space(int32_t c)
{
    return (c >= '\t' && c <= '\r') || c == ' ' || c == 0x85 || c == 0xa0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f ||
           c == 0x3000;
}

FaberText *faber_text_trim(const FaberText *text)
{
    const char *begin = NULL;
    const char *end = NULL;
    for (const char *cursor = text->bytes; cursor < end_of(text);) {
        const char *start = cursor;
        if (is_space(faber_utf8_next(&cursor)))
            continue;
        begin = begin ? begin : start;
        end = cursor;
    }
    return begin ? faber_text_new(begin, end - begin) : &faber_empty_text;
}

FaberText *faber_text_replace(const FaberText *text, const FaberText *old, const FaberText *replacement)
{
    FaberText *result = &faber_empty_text;
    const char *cursor = text->bytes;
    for (const char *match; (match = search(text, cursor, old));) {
        result = faber_text_append(faber_text_append_utf8(result, cursor, match - cursor), replacement);
        cursor = match + old->size;
        if (cursor == end_of(text))
            break;
        if (old->size == 0)
            result = faber_text_append_code_point(result, faber_utf8_next(&cursor));
    }
    return faber_text_append_utf8(result, cursor, end_of(text) - cursor);
}

static FaberList *append_piece(FaberList *pieces, const char *begin, const char *end)
{
    FaberText *piece = faber_text_new(begin, end - begin);
    return faber_list_append(pieces, (const void *)&piece, sizeof(void *), true);
}

FaberList *faber_text_split(const FaberText *text, const FaberText *separator)
{
    FaberList *pieces = &faber_empty_list;
    const char *cursor = text->bytes;
    if (separator->size == 0) {
        while (cursor < end_of(text)) {
            const char *start = cursor;
            faber_utf8_next(&cursor);
            pieces = append_piece(pieces, start, cursor);
        }
        return pieces;
    }
    for (const char *match; (match = search(text, cursor, separator)); cursor = match + separator->size)
        pieces = append_piece(pieces, cursor, match);
    return append_piece(pieces, cursor, end_of(text));
}

FaberText *faber_text_category(const FaberText *text, int64_t index)
{
    return faber_text_new(utf8proc_category_string((int32_t)faber_text_code_point(text, index)), 2);
}
