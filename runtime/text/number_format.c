/* number_format.c: the `§{.3f}` formats. A format is checked in full before printf sees any of it. */
#include "process/trap.h"
#include "text/number_text.h"
#include "text/plain_printf.h"
#include "values/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { WIDEST = 9999, LONGEST_WHOLE_PART = 320 };

typedef struct {
    char flags[6]; /* each at most once */
    int width;
    int precision; /* -1 if there is none */
    char conversion;
} Format;

static int read_count(const char **cursor)
{
    int count = 0;
    for (; **cursor >= '0' && **cursor <= '9' && count <= WIDEST; ++*cursor)
        count = count * 10 + (**cursor - '0');
    return count;
}

static Format parse(const FaberText *text, const char *conversions, const char *subject)
{
    Format format = {.precision = -1};
    const char *cursor = text->bytes;
    for (; *cursor && strchr("-+ 0#", *cursor); cursor++)
        if (!strchr(format.flags, *cursor))
            format.flags[strlen(format.flags)] = *cursor;
    format.width = read_count(&cursor);
    if (*cursor == '.') {
        cursor++;
        format.precision = read_count(&cursor);
    }
    format.conversion = *cursor;
    if (format.width > WIDEST || format.precision > WIDEST)
        faber_trap(faber_site, "the format `%s` asks for more than %d places", text->bytes, WIDEST);
    if (!*cursor || !strchr(conversions, *cursor) || cursor + 1 != text->bytes + text->size)
        faber_trap(faber_site, "`%s` is not a format for %s: it must end in one of the letters `%s`",
                   text->bytes, subject, conversions);
    return format;
}

/* The arguments are the width, the precision and the value. */
static FaberText *print(const Format *format, const char *length_modifier, ...)
{
    char pattern[24];
    snprintf(pattern, sizeof pattern, "%%%s*.*%s%c", format->flags, length_modifier, format->conversion);
    int capacity = format->width + format->precision + LONGEST_WHOLE_PART;
    char *buffer = faber_workspace_acquire(capacity);
    va_list arguments;
    va_start(arguments, length_modifier);
    int size = faber_plain_vsnprintf(buffer, (size_t)capacity, pattern, arguments);
    va_end(arguments);
    if (size < 0)
        faber_trap_out_of_memory("the digits of a number");
    FaberText *text = faber_text_new(buffer, size);
    faber_workspace_release(buffer);
    return text;
}

static FaberText *append_copies(FaberText *text, const char *character, int count)
{
    for (int i = 0; i < count; i++)
        text = faber_text_append_utf8(text, character, 1);
    return text;
}

/* Not every printf has %b. */
static FaberText *print_binary(const Format *format, uint64_t value)
{
    int bits = value ? 64 - __builtin_clzll(value) : 1;
    int prefix = value && strchr(format->flags, '#') ? 2 : 0;
    bool left = strchr(format->flags, '-') != NULL;
    bool zero_filled = !left && format->precision < 0 && strchr(format->flags, '0');
    int places = zero_filled ? format->width - prefix : format->precision;
    places = places > bits ? places : bits;
    int padding = format->width - prefix - places;
    FaberText *text = append_copies(&faber_empty_text, " ", left ? 0 : padding);
    text = append_copies(faber_text_append_utf8(text, "0b", prefix), "0", places - bits);
    for (int bit = bits - 1; bit >= 0; bit--)
        text = faber_text_append_utf8(text, (value >> bit) & 1 ? "1" : "0", 1);
    return append_copies(text, " ", left ? padding : 0);
}

static FaberText *format_integer(uint64_t bits, bool is_signed, const FaberText *text)
{
    Format format = parse(text, "diuxXobfFeEgG", "an integer");
    if (strchr("fFeEgG", format.conversion))
        return faber_text_format_f64(is_signed ? (double)(int64_t)bits : (double)bits, text);
    if (format.conversion == 'b')
        return print_binary(&format, bits);
    if (strchr("diu", format.conversion))
        format.conversion = is_signed || bits <= INT64_MAX ? 'd' : 'u';
    return print(&format, "ll", format.width, format.precision, (unsigned long long)bits);
}

FaberText *faber_text_format_i64(int64_t value, const FaberText *format)
{
    return format_integer((uint64_t)value, true, format);
}

FaberText *faber_text_format_u64(uint64_t value, const FaberText *format)
{
    return format_integer(value, false, format);
}

FaberText *faber_text_format_f64(double value, const FaberText *format)
{
    Format parsed = parse(format, "fFeEgG", "a float");
    /* The sign of a NaN depends on the processor. */
    return print(&parsed, "", parsed.width, parsed.precision, isnan(value) ? fabs(value) : value);
}
