/* plain_printf.h: snprintf with a decimal point, whatever locale a host has set. Private to the runtime. */
#ifndef FABER_TEXT_PLAIN_PRINTF_H
#define FABER_TEXT_PLAIN_PRINTF_H

#include <stdarg.h>
#include <stddef.h>

int faber_plain_vsnprintf(char *buffer, size_t capacity, const char *format, va_list arguments);
int faber_plain_snprintf(char *buffer, size_t capacity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
