/* decimal_read.c: digits to numbers.
 *
 * Up to 19 digits with a modest exponent are converted exactly in 128-bit integers. The rest go to strtod,
 * written without a decimal mark so that the locale has no say. */
#include "text/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    WORD_DIGITS = 19,
    WORD_POWERS_OF_FIVE = 27,
    DECIDING_DIGITS = 800, /* no value halfway between two floats has more */
    EXPONENT_CEILING = 1000000000,
};

__extension__ typedef unsigned __int128 Wide;

static const uint64_t powers_of_five[WORD_POWERS_OF_FIVE + 1] = {1,
                                                                 5,
                                                                 25,
                                                                 125,
                                                                 625,
                                                                 3125,
                                                                 15625,
                                                                 78125,
                                                                 390625,
                                                                 1953125,
                                                                 9765625,
                                                                 48828125,
                                                                 244140625,
                                                                 1220703125,
                                                                 6103515625,
                                                                 30517578125,
                                                                 152587890625,
                                                                 762939453125,
                                                                 3814697265625,
                                                                 19073486328125,
                                                                 95367431640625,
                                                                 476837158203125,
                                                                 2384185791015625,
                                                                 11920928955078125,
                                                                 59604644775390625,
                                                                 298023223876953125,
                                                                 1490116119384765625,
                                                                 7450580596923828125};

static double read_with_libc(const char *text, FaberElement element)
{
    return element == FABER_F32 ? strtof(text, NULL) : strtod(text, NULL);
}

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* bits × 2^exponent, where the lowest bit also stands for anything that was dropped below it. */
static double round_and_scale(int64_t bits, int exponent, FaberElement element)
{
    double scale = power_of_two(exponent);
    return element == FABER_F32 ? (float)((double)(float)bits * scale) : (double)bits * scale;
}

double faber_decimal_value(uint64_t digits, int64_t exponent, FaberElement element)
{
    if (digits == 0)
        return 0;
    if (exponent < -WORD_POWERS_OF_FIVE || exponent > WORD_POWERS_OF_FIVE) {
        char text[48];
        snprintf(text, sizeof text, "%" PRIu64 "e%" PRId64, digits, exponent);
        return read_with_libc(text, element);
    }
    if (exponent >= 0) {
        Wide product = (Wide)digits * powers_of_five[exponent];
        uint64_t high = (uint64_t)(product >> 63);
        int shift = high ? 64 - __builtin_clzll(high) : 0;
        bool inexact = (product & (((Wide)1 << shift) - 1)) != 0;
        return round_and_scale((int64_t)(product >> shift) | inexact, (int)exponent + shift, element);
    }
    /* If the float type holds both numbers exactly, one division in it rounds correctly. */
    uint64_t divisor = powers_of_five[-exponent];
    if (element == FABER_F32 && (digits | divisor) >> FLT_MANT_DIG == 0)
        return (float)(int64_t)digits / (float)(int64_t)divisor * power_of_two((int)exponent);
    if (element == FABER_F64 && (digits | divisor) >> DBL_MANT_DIG == 0)
        return (double)(int64_t)digits / (double)(int64_t)divisor * power_of_two((int)exponent);
    /* Scaled so that the quotient has 62 or 63 bits. */
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    Wide dividend = (Wide)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    bool inexact = (uint64_t)dividend != quotient * divisor;
    return round_and_scale((int64_t)quotient | inexact, (int)exponent - shift, element);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Moves past a sign, and says whether it was a minus. */
static bool read_sign(const char **cursor, const char *end)
{
    if (*cursor == end)
        return false;
    bool negative = **cursor == '-';
    *cursor += negative | (**cursor == '+');
    return negative;
}

/* All the digits in begin‥end, which may hold a mark, as an integer, times 10^exponent. */
static double read_many_digits(const char *begin, const char *end, int64_t exponent, FaberElement element)
{
    char text[DECIDING_DIGITS + 32];
    size_t used = 0;
    bool inexact = false;
    for (const char *cursor = begin; cursor < end; cursor++) {
        if (!is_digit(*cursor) || (used == 0 && *cursor == '0'))
            continue;
        if (used < DECIDING_DIGITS) {
            text[used++] = *cursor;
        } else {
            inexact |= *cursor != '0';
            exponent++;
        }
    }
    snprintf(text + used, sizeof text - used, "%de%" PRId64, inexact, exponent - 1);
    return read_with_libc(text, element);
}

static bool is_word(const char *begin, const char *end, const char *word)
{
    return (size_t)(end - begin) == strlen(word) && strncasecmp(begin, word, strlen(word)) == 0;
}

static bool read_exponent(const char *cursor, const char *end, int64_t *exponent)
{
    if (*cursor != 'e' && *cursor != 'E')
        return false;
    cursor++;
    bool negative = read_sign(&cursor, end);
    int64_t magnitude = 0;
    if (cursor == end)
        return false;
    for (; cursor < end && is_digit(*cursor); cursor++)
        if (magnitude < EXPONENT_CEILING)
            magnitude = magnitude * 10 + (*cursor - '0');
    *exponent += negative ? -magnitude : magnitude;
    return cursor == end;
}

static const char *gather_digits(const char *cursor, const char *end, uint64_t *digits, int64_t *significant)
{
    uint64_t value = *digits;
    if (*significant == 0)
        while (cursor < end && *cursor == '0')
            cursor++;
    const char *first = cursor;
    for (; cursor < end && is_digit(*cursor); cursor++)
        value = value * 10 + (uint64_t)(*cursor - '0');
    *significant += cursor - first;
    *digits = value;
    return cursor;
}

bool faber_decimal_read_float(const char *begin, const char *end, char mark, FaberElement element,
                              double *value)
{
    double sign = 1 - 2 * read_sign(&begin, end);
    uint64_t digits = 0;
    int64_t significant = 0;
    int64_t exponent = 0;
    const char *cursor = gather_digits(begin, end, &digits, &significant);
    bool whole_part = cursor > begin;
    if (cursor < end && *cursor == mark) {
        const char *fraction = cursor + 1;
        cursor = gather_digits(fraction, end, &digits, &significant);
        exponent = fraction - cursor;
    }
    if (!whole_part && exponent == 0) {
        bool not_a_number = is_word(begin, end, "nan");
        *value = not_a_number ? NAN : sign * INFINITY;
        return not_a_number || is_word(begin, end, "inf") || is_word(begin, end, "infinity");
    }
    if (cursor < end && !read_exponent(cursor, end, &exponent))
        return false;
    *value = sign * (significant <= WORD_DIGITS ? faber_decimal_value(digits, exponent, element)
                                                : read_many_digits(begin, cursor, exponent, element));
    return true;
}

bool faber_decimal_read_integer(const char *begin, const char *end, int base, bool *negative,
                                uint64_t *magnitude)
{
    *negative = read_sign(&begin, end);
    const char *prefix = base == 16 ? "0x" : base == 8 ? "0o" : base == 2 ? "0b" : NULL;
    if (prefix && end - begin > 2 && is_word(begin, begin + 2, prefix))
        begin += 2;
    uint64_t value = 0;
    for (const char *cursor = begin; cursor < end; cursor++) {
        int letter = *cursor | ('a' - 'A');
        int digit = is_digit(*cursor) ? *cursor - '0' : letter >= 'a' ? letter - 'a' + 10 : base;
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *magnitude = value;
    return begin < end;
}
