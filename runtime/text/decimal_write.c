/* decimal_write.c: numbers to digits.
 *
 * A float is rounded to more and more digits, until they read back to the same value. */
#include "text/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

static int write_word(char *out, const char *word)
{
    int size = 0;
    for (; word[size]; size++)
        out[size] = word[size];
    return size;
}

static int write_unsigned(char *out, uint64_t value)
{
    int size = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        size++;
    for (int i = size - 1; i >= 0; i--, value /= 10)
        out[i] = (char)('0' + value % 10);
    return size;
}

static int write_signed(char *out, int64_t value)
{
    if (value >= 0)
        return write_unsigned(out, (uint64_t)value);
    *out = '-';
    return 1 + write_unsigned(out + 1, -(uint64_t)value);
}

static Decimal round_to_digits(double value, int count)
{
    char text[48];
    snprintf(text, sizeof text, "%.*e", count - 1, value);
    Decimal decimal = {0};
    const char *cursor = text;
    for (; *cursor != 'e'; cursor++)
        if (*cursor >= '0' && *cursor <= '9')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*cursor - '0');
    decimal.exponent = (int)strtol(cursor + 1, NULL, 10) - (count - 1);
    return decimal;
}

/* The same, from `value` rounded to `finer_count` digits, which decide unless they stop exactly half way. */
static Decimal round_again(double value, int count, Decimal finer, int finer_count)
{
    uint64_t unit = 1;
    for (int i = count; i < finer_count; i++)
        unit *= 10;
    if (2 * (finer.digits % unit) == unit)
        return round_to_digits(value, count);
    return (Decimal){(finer.digits + unit / 2) / unit, finer.exponent + finer_count - count};
}

static double read_back(Decimal decimal, FaberElement element)
{
    char text[48];
    int size = write_unsigned(text, decimal.digits);
    text[size++] = 'e';
    size += write_signed(text + size, decimal.exponent);
    text[size] = '\0';
    double value = 0;
    faber_decimal_read_float(text, text + size, element, &value);
    if (element == FABER_F16)
        return faber_f16_to_f32(faber_f64_to_f16(value));
    return element == FABER_BF16 ? faber_bf16_to_f32(faber_f64_to_bf16(value)) : value;
}

/* Of a finite value above zero. */
static Decimal shortest(double value, FaberElement element)
{
    /* Decimals of up to DBL_DIG or FLT_DIG digits survive in a normal float, so one try covers them all. */
    int count = 1;
    if (element == FABER_F64 && value >= DBL_MIN)
        count = DBL_DIG;
    if (element == FABER_F32 && value >= FLT_MIN)
        count = FLT_DIG;
    int enough = element == FABER_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    Decimal finest = round_to_digits(value, enough);
    for (; count < enough; count++) {
        Decimal decimal = round_again(value, count, finest, enough);
        double nearest = read_back(decimal, element);
        if (nearest == value)
            return decimal;
        /* Floats lie twice as far apart above a power of two, so the farther decimal may still do. */
        decimal.digits++;
        if (nearest < value && read_back(decimal, element) == value)
            return decimal;
    }
    return finest;
}

/* `point` is how many of the digits stand before the point. */
static int write_positional(char *out, const char *digits, int count, int point)
{
    int size = 0;
    int last = count > point ? count - 1 : point;
    for (int i = point > 0 ? 0 : point - 1; i <= last; i++) {
        if (i == point)
            out[size++] = '.';
        out[size++] = (char)(i >= 0 && i < count ? digits[i] : '0');
    }
    return size;
}

static int write_scientific(char *out, const char *digits, int count, int point)
{
    int size = 0;
    for (int i = 0; i < count; i++) {
        if (i == 1)
            out[size++] = '.';
        out[size++] = digits[i];
    }
    out[size++] = 'e';
    return size + write_signed(out + size, point - 1);
}

/* Of a finite value above zero. */
static int write_magnitude(char *out, double value, FaberElement element, bool is_positional)
{
    /* The most digits before the point, and zeros after it, with no exponent. Those of f64 are Python's. */
    const int most_whole = element == FABER_F64 ? 16 : 10;
    const int most_zeros = 3;
    Decimal decimal = shortest(value, element);
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    char digits[20] = {0};
    int count = write_unsigned(digits, decimal.digits);
    int point = count + decimal.exponent;
    if (point > most_whole || point < -most_zeros)
        return (is_positional ? write_positional : write_scientific)(out, digits, count, point);
    /* Zeros in place of a whole number's last digits would show a bf16 4096 as 4100. */
    if (point >= count && (!is_positional || element == FABER_F16 || element == FABER_BF16))
        point = count = write_unsigned(digits, (uint64_t)value);
    return write_positional(out, digits, count, point);
}

static int write_float(char *out, double value, FaberElement element, bool is_positional)
{
    if (isnan(value))
        return write_word(out, "NaN");
    int size = signbit(value) ? write_word(out, "-") : 0;
    if (isinf(value) || value == 0)
        return size + write_word(out + size, value == 0 ? "0.0" : "inf");
    return size + write_magnitude(out + size, fabs(value), element, is_positional);
}

int faber_decimal_write_as(char *out, FaberElement element, const void *elements, int64_t index,
                           bool is_positional)
{
    double real = 0;
    switch (element) {
    case FABER_BOOL: return write_word(out, ((const uint8_t *)elements)[index] ? "true" : "false");
    case FABER_I8: return write_signed(out, ((const int8_t *)elements)[index]);
    case FABER_I16: return write_signed(out, ((const int16_t *)elements)[index]);
    case FABER_I32: return write_signed(out, ((const int32_t *)elements)[index]);
    case FABER_I64: return write_signed(out, ((const int64_t *)elements)[index]);
    case FABER_U8: return write_unsigned(out, ((const uint8_t *)elements)[index]);
    case FABER_U16: return write_unsigned(out, ((const uint16_t *)elements)[index]);
    case FABER_U32: return write_unsigned(out, ((const uint32_t *)elements)[index]);
    case FABER_U64: return write_unsigned(out, ((const uint64_t *)elements)[index]);
    case FABER_F16: real = faber_f16_to_f32(((const uint16_t *)elements)[index]); break;
    case FABER_BF16: real = faber_bf16_to_f32(((const uint16_t *)elements)[index]); break;
    case FABER_F32: real = ((const float *)elements)[index]; break;
    case FABER_F64: real = ((const double *)elements)[index]; break;
    }
    return write_float(out, real, element, is_positional);
}

int faber_decimal_write(char *out, FaberElement element, const void *elements, int64_t index)
{
    return faber_decimal_write_as(out, element, elements, index, true);
}
