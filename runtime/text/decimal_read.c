/* decimal_read.c: digits to numbers. Floats are the C library's, in the C locale. */
#include "text/decimal.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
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

static bool is_word(const char *begin, const char *end, const char *word)
{
    return (size_t)(end - begin) == strlen(word) && strncasecmp(begin, word, strlen(word)) == 0;
}

bool faber_decimal_read_float(const char *begin, const char *end, FaberElement element, double *value)
{
    /* strtod would also take leading spaces, hexadecimal and `nan(…)`. */
    const char *digits = begin;
    read_sign(&digits, end);
    if (digits == end || *digits < '.' || digits[1] == 'x' || digits[1] == 'X' || end[-1] == ')')
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    char *stop = NULL;
    *value = element == FABER_F32 ? strtof_l(begin, &stop, c_locale) : strtod_l(begin, &stop, c_locale);
    return stop == end;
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
