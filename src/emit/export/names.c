/* The user's names and comments, as C and C++ accept them. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "emit/export/library.h"

/* A library's symbols all have an underscore inside. These are patterns of the keywords of C and C++ that do,
 * and of such names in the headers of standard C, with what POSIX and glibc add to them. */
static const char reserved[] =
    "and_eq not_eq or_eq xor_eq co_await co_return co_yield const_cast dynamic_cast reinterpret_cast "
    "static_cast static_assert thread_local typeof_unqual contract_assert int[0-9]*_t uint[0-9]*_t "
    "u_int*_t int_least*_t int_fast*_t uint_least*_t uint_fast*_t intmax_t uintmax_t intptr_t uintptr_t "
    "char[0-9]*_t wchar_t wint_t size_t ssize_t ptrdiff_t nullptr_t max_align_t float_t double_t div_t "
    "ldiv_t lldiv_t fpos_t clock_t time_t timer_t locale_t mode_t key_t id_t pid_t uid_t gid_t off_t "
    "dev_t register_t error_t stack_t pthread_*_t fenv_t fexcept_t imaxdiv_t mbstate_t sig_atomic_t "
    "u_char u_short u_int u_long fd_set fd_mask jmp_buf va_list va_start va_arg va_copy va_end "
    "math_errhandling assert_perror aligned_alloc posix_memalign quick_exit at_quick_exit on_exit "
    "explicit_bzero rand_r random_r lgamma*_r strtok_r strerror_[lr] strcoll_l strxfrm_l str*casecmp_l "
    "gmtime_r localtime_r asctime_r ctime_r timespec_get clock_gettime clock_settime clock_getres "
    "clock_nanosleep timer_create timer_delete timer_gettime timer_settime fmaximum_* fminimum_* "
    "INT_M[AI][XN] INT_WIDTH INT[0-9]*_[CMW]* INT_FAST* INT_LEAST* INTMAX_[CMW]* INTPTR_[MW]* "
    "UINT_[A-Z][A-Z]* UINT[0-9MP]*_[CMW]* BOOL_[MW][AI]* CHAR_[BMW][AI]* [SUW]CHAR_[MW][AI]* SHRT_[MW]* "
    "USHRT_[MW]* LONG_[BLMW][AIO]* ULONG_[A-Z][A-Z]* LLONG_[MW]* ULLONG_[MW]* SIZE_MAX SIZE_WIDTH "
    "SSIZE_MAX PTRDIFF_[MW]* WINT_[MW]* SIG_[A-Z][A-Z]* MB_*_MAX PATH_MAX NAME_MAX FLT_[A-Z][A-Z]* "
    "DBL_[A-Z][A-Z]* LDBL_[A-Z][A-Z]* DECIMAL_DIG FP_[A-Z][A-Z]* FE_[A-Z][A-Z]* HUGE_VAL* MATH_ERR* M_E "
    "M_E[fl] M_Ef[0-9]* M_PI* M_[12]_*PI* M_LN[12]* M_LOG[12]*E* M_SQRT[12]* EXIT_SUCCESS EXIT_FAILURE "
    "RAND_MAX SEEK_[A-Z][A-Z]* FILENAME_MAX FOPEN_MAX TMP_MAX L_tmpnam CLOCKS_PER_SEC TIME_UTC "
    "LC_[A-Z][A-Z]* ";

/* Of standard C and POSIX, and those of glibc that programs or other headers include. */
static const char system_headers[] =
    "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign "
    "stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath "
    "threads time uchar wchar wctype aio dirent dlfcn endian fcntl fnmatch glob grp iconv netdb poll "
    "pthread pwd regex sched search semaphore spawn strings syslog termios unistd utime alloca elf err "
    "error features getopt link malloc memory paths values ";

static bool is_listed(Arena *arena, const char *patterns, const char *name, int flags)
{
    for (const char *at = patterns; *at; at = strchr(at, ' ') + 1)
        if (!fnmatch(arena_text(arena, at, strcspn(at, " ")), name, flags))
            return true;
    return false;
}

bool export_is_reserved(Arena *arena, const char *symbol)
{
    return is_listed(arena, reserved, symbol, 0);
}

/* A file system may ignore case. */
bool export_is_system_header(Arena *arena, const char *name)
{
    return is_listed(arena, system_headers, name, FNM_CASEFOLD);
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

const char *export_without_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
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
