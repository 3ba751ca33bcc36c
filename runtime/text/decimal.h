/* decimal.h: exact conversion between numbers and decimal digits, whatever the C locale. Private to the
 * runtime. */
#ifndef FABER_TEXT_DECIMAL_H
#define FABER_TEXT_DECIMAL_H

#include "values/element.h"

#include <stdbool.h>

/* Room for the longest number: a sign, "0." and the 324 places of the smallest f64. */
enum { DECIMAL_CAPACITY = 352 };

/* Writes element `index` of `elements`, with no NUL, and returns the size. A float has no exponent, so that a
 * whole one in a file also loads as an integer. */
int faber_decimal_write(char *out, FaberElement element, const void *elements, int64_t index);
/* The same, but unless it `is_positional`, a float far from 1 has an exponent. */
int faber_decimal_write_as(char *out, FaberElement element, const void *elements, int64_t index,
                           bool is_positional);

/* Reads all of begin‥end as a float, rounded once to `element` (F32 or F64). The bytes from `end` on must
 * reach a NUL, and the first of them must not continue a number. */
bool faber_decimal_read_float(const char *begin, const char *end, FaberElement element, double *value);

/* Reads all of begin‥end as an optional sign and digits of `base`, whose prefix (`0x`) may come first. */
bool faber_decimal_read_integer(const char *begin, const char *end, int base, bool *negative,
                                uint64_t *magnitude);

#endif
