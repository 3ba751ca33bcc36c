#include "process/status_line.h"

#include "process/console.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static bool is_shown;

bool faber_status_line_is_possible(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void faber_status_line_show(const FaberText *text)
{
    char line[1024];
    int size = 0;
    for (int64_t i = 0; i < text->size; i++) {
        unsigned char byte = (unsigned char)text->bytes[i];
        bool starts_character = (byte & 0xc0) != 0x80;
        if (starts_character && size + 4 > (int)sizeof line)
            break;
        bool is_high_control = byte == 0xc2 && (unsigned char)text->bytes[i + 1] < 0xa0;
        i += is_high_control;
        line[size++] = (char)(byte < ' ' || byte == 0x7f || is_high_control ? ' ' : byte);
    }
    faber_flush();
    fprintf(stderr, ERASE_LINE WRAP_OFF "%.*s" WRAP_ON, size, line);
    __atomic_store_n(&is_shown, true, __ATOMIC_RELAXED);
}

bool faber_status_line_is_shown(void)
{
    return __atomic_load_n(&is_shown, __ATOMIC_RELAXED);
}

void faber_status_line_erase(void)
{
    if (faber_status_line_is_shown() && __atomic_exchange_n(&is_shown, false, __ATOMIC_RELAXED))
        fputs(ERASE_LINE, stderr);
}
