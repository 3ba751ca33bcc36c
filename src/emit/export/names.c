/* The user's names and comments, as C and C++ accept them. */
#include <ctype.h>
#include <string.h>

#include "emit/export/library.h"

/* Keywords of both languages, and the macros and types that standard headers bring. */
static const char reserved[] = " alignas alignof and and_eq asm auto bitand bitor bool break case catch char "
                               "class co_await co_return co_yield"
                               " compl complex concept const const_cast consteval constexpr constinit "
                               "continue decltype default delete do double"
                               " dynamic_cast else enum errno explicit export extern false float for friend "
                               "goto if imaginary inline int linux"
                               " long math_errhandling mutable namespace new noexcept noreturn not not_eq "
                               "nullptr operator or or_eq private"
                               " protected public register reinterpret_cast requires restrict return short "
                               "signed sizeof static static_assert"
                               " static_cast stderr stdin stdout struct switch template this thread_local "
                               "throw true try typedef typeid typename"
                               " typeof union unix unsigned using virtual void volatile while xor xor_eq "
                               "EDOM EOF ERANGE I INFINITY NAN NULL"
                               " HUGE_VAL INT_MAX INT_MIN M_E M_PI SIZE_MAX size_t ptrdiff_t wchar_t float_t "
                               "double_t int8_t int16_t int32_t"
                               " int64_t uint8_t uint16_t uint32_t uint64_t ";

bool export_is_reserved(const char *identifier)
{
    size_t length = strlen(identifier);
    for (const char *at = reserved; length && (at = strstr(at + 1, identifier));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* A file's name need not be UTF-8, so a byte that starts no sequence stands for itself. */
static uint32_t next_code_point(const unsigned char **at)
{
    uint32_t point = *(*at)++;
    int more = point >= 0xF0 ? 3 : point >= 0xE0 ? 2 : point >= 0xC0 ? 1 : 0;
    point &= more ? 0x3FU >> more : 0xFFU;
    for (; more && (**at & 0xC0) == 0x80; more--)
        point = point << 6 | (*(*at)++ & 0x3FU);
    return point;
}

const char *export_identifier(Arena *arena, const char *name)
{
    Buffer out = {.arena = arena};
    for (const unsigned char *at = (const unsigned char *)name; *at;) {
        uint32_t point = next_code_point(&at);
        if (point >= 0x80 || (!out.length && !isalpha((int)point)))
            buffer_format(&out, point > 0xFFFF ? "U%06X" : "u%04X", point);
        else
            buffer_append_char(&out, (char)(isalnum((int)point) ? point : '_'));
    }
    return buffer_text(&out);
}

const char *export_comment(Arena *arena, const char *text, size_t length)
{
    Buffer out = {.arena = arena};
    for (size_t i = 0; i < length; i++) {
        bool is_pair =
            i && ((text[i] == '/' && text[i - 1] == '*') || (text[i] == '*' && text[i - 1] == '/') ||
                  (text[i] == '?' && text[i - 1] == '?'));
        buffer_append_text(&out, is_pair ? " " : "");
        buffer_append_char(&out, (char)((unsigned char)text[i] < ' ' ? ' ' : text[i]));
    }
    while (out.length && (out.bytes[out.length - 1] == ' ' || out.bytes[out.length - 1] == '\\'))
        out.length--;
    return buffer_text(&out);
}
