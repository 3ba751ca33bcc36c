#include "files/encoding.h"

#include "text/utf8.h"

#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_MASK = 0xfc00, LONGEST_UNIT = 3 };

typedef enum { BYTES, UTF16_LITTLE, UTF16_BIG } Units;

/* What Windows-1252 has at 0x80…0x9f; the rest is Latin-1. */
static const uint16_t windows_1252[32] = {0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
                                          0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0x008d, 0x017d, 0x008f,
                                          0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                          0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};

static bool is_plain(uint8_t byte)
{
    return (byte >= ' ' && byte != 0x7f) || (byte >= '\t' && byte <= '\r');
}

/* Without a mark, UTF-16 shows by the zeros beside its first ASCII characters. */
static Units units_of(const uint8_t *head, int64_t size)
{
    if (size >= 2 && memcmp(head, "\xff\xfe", 2) == 0)
        return UTF16_LITTLE;
    if (size >= 2 && memcmp(head, "\xfe\xff", 2) == 0)
        return UTF16_BIG;
    if (size >= 4 && is_plain(head[0]) && !head[1] && is_plain(head[2]) && !head[3])
        return UTF16_LITTLE;
    if (size >= 4 && !head[0] && is_plain(head[1]) && !head[2] && is_plain(head[3]))
        return UTF16_BIG;
    return BYTES;
}

bool faber_looks_like_text(const uint8_t *head, int64_t size)
{
    for (int64_t i = 0; i < size; i++)
        if (!is_plain(head[i]) && head[i] != 0x1a) /* DOS ended text with this */
            return units_of(head, size) != BYTES;
    return true;
}

int64_t faber_line_at(const char *text, const char *position)
{
    int64_t line = 1;
    for (; text < position; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

static void put(FaberList *text, int32_t code_point)
{
    text->length += utf8proc_encode_char(code_point, (uint8_t *)text->data + text->length);
}

static int32_t unit_at(const uint8_t *bytes, Units units)
{
    return units == UTF16_LITTLE ? bytes[0] | bytes[1] << 8 : bytes[0] << 8 | bytes[1];
}

static bool decode_utf16(FaberList *text, const uint8_t *bytes, int64_t size, Units units)
{
    for (int64_t i = 0; i + 2 <= size; i += 2) {
        int32_t code_point = unit_at(bytes + i, units);
        if ((code_point & SURROGATE_MASK) == HIGH_SURROGATE && i + 4 <= size &&
            (unit_at(bytes + i + 2, units) & SURROGATE_MASK) == LOW_SURROGATE) {
            i += 2;
            code_point =
                0x10000 + ((code_point - HIGH_SURROGATE) << 10) + unit_at(bytes + i, units) - LOW_SURROGATE;
        }
        if (!utf8proc_codepoint_valid(code_point))
            return false;
        put(text, code_point);
    }
    return size % 2 == 0;
}

static void decode_windows_1252(FaberList *text, const uint8_t *bytes, int64_t size)
{
    for (int64_t i = 0; i < size; i++)
        put(text, bytes[i] >= 0x80 && bytes[i] < 0xa0 ? windows_1252[bytes[i] - 0x80] : bytes[i]);
}

static bool transcode(Input *input, Units units)
{
    const uint8_t *bytes = (const uint8_t *)input->memory->data;
    FaberList *text = faber_list_new(input->size * LONGEST_UNIT + 1, 1, false);
    bool sound = true;
    if (units == BYTES)
        decode_windows_1252(text, bytes, input->size);
    else
        sound = decode_utf16(text, bytes, input->size, units);
    text->data[text->length] = '\0';
    faber_release(input->memory);
    input->memory = text;
    input->size = text->length;
    return sound || FAIL(input->problem, "line %" PRId64 " is not valid UTF-16",
                         faber_line_at(text->data, text->data + text->length));
}

static bool has_utf8_mark(const Input *input)
{
    return strncmp(input->memory->data, "\xef\xbb\xbf", 3) == 0;
}

bool faber_input_decode(Input *input, bool may_guess)
{
    if (!input->memory && !faber_input_hold(input, (Region){.size = input->size}))
        return false;
    const char *bytes = input->memory->data;
    Units units = units_of((const uint8_t *)bytes, input->size);
    int64_t valid = faber_utf8_valid_size(bytes, input->size);
    if (units == BYTES && valid < input->size && (!may_guess || has_utf8_mark(input)))
        return FAIL(input->problem, "line %" PRId64 " is not UTF-8: it has the byte 0x%02x",
                    faber_line_at(bytes, bytes + valid), (unsigned char)bytes[valid]);
    if (valid == input->size && !may_guess)
        units = BYTES;
    if ((units != BYTES || valid < input->size) && !transcode(input, units))
        return false;
    if (has_utf8_mark(input))
        for (int i = 0; i < 3; i++, input->size--)
            input->memory = faber_list_remove_first(input->memory);
    return true;
}
