/* number_text.c: numbers as `print` shows them, and text read as a number. */
#include "text/number_text.h"

#include "text/decimal.h"

static FaberText *from_element(FaberElement element, const void *value, bool is_positional)
{
    char digits[DECIMAL_CAPACITY];
    return faber_text_new(digits, faber_decimal_write_as(digits, element, value, 0, is_positional));
}

FaberText *faber_text_from_i64(int64_t value)
{
    return from_element(FABER_I64, &value, true);
}

FaberText *faber_text_from_u64(uint64_t value)
{
    return from_element(FABER_U64, &value, true);
}

FaberText *faber_text_from_f64(double value, bool is_positional)
{
    return from_element(FABER_F64, &value, is_positional);
}

FaberText *faber_text_from_f32(float value, bool is_positional)
{
    return from_element(FABER_F32, &value, is_positional);
}

FaberText *faber_text_from_f16(float value, bool is_positional)
{
    uint16_t bits = faber_f32_to_f16(value);
    return from_element(FABER_F16, &bits, is_positional);
}

FaberText *faber_text_from_bf16(float value, bool is_positional)
{
    uint16_t bits = faber_f32_to_bf16(value);
    return from_element(FABER_BF16, &bits, is_positional);
}

typedef struct {
    const char *begin, *end;
} Span;

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static Span trimmed(const FaberText *text)
{
    Span span = {text->bytes, text->bytes + text->size};
    while (span.begin < span.end && is_space(*span.begin))
        span.begin++;
    while (span.begin < span.end && is_space(span.end[-1]))
        span.end--;
    return span;
}

void faber_text_parse_i64(const FaberText *text, int64_t base, bool *valid, int64_t *value)
{
    Span span = trimmed(text);
    bool negative = false;
    uint64_t magnitude = 0;
    *valid = faber_decimal_read_integer(span.begin, span.end, (int)base, &negative, &magnitude) &&
             magnitude <= (uint64_t)INT64_MAX + negative;
    *value = *valid ? (int64_t)(negative ? -magnitude : magnitude) : 0;
}

void faber_text_parse_u64(const FaberText *text, int64_t base, bool *valid, uint64_t *value)
{
    Span span = trimmed(text);
    bool negative = false;
    uint64_t magnitude = 0;
    *valid = faber_decimal_read_integer(span.begin, span.end, (int)base, &negative, &magnitude) &&
             (!negative || magnitude == 0);
    *value = *valid ? magnitude : 0;
}

static double parse_float(const FaberText *text, FaberElement element, bool *valid)
{
    Span span = trimmed(text);
    double value = 0;
    *valid = faber_decimal_read_float(span.begin, span.end, element, &value);
    return *valid ? value : 0;
}

void faber_text_parse_f64(const FaberText *text, bool *valid, double *value)
{
    *value = parse_float(text, FABER_F64, valid);
}

void faber_text_parse_f32(const FaberText *text, bool *valid, float *value)
{
    *value = (float)parse_float(text, FABER_F32, valid);
}
