#include "text/plain_printf.h"

#include <locale.h>
#include <stdio.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

int faber_plain_vsnprintf(char *buffer, size_t capacity, const char *format, va_list arguments)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t previous = uselocale(plain);
    int size = vsnprintf(buffer, capacity, format, arguments);
    uselocale(previous);
    if (plain)
        freelocale(plain);
    return size;
}

int faber_plain_snprintf(char *buffer, size_t capacity, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = faber_plain_vsnprintf(buffer, capacity, format, arguments);
    va_end(arguments);
    return size;
}
