#include "process/console.h"

#include "process/host.h"
#include "process/status_line.h"
#include "process/trap.h"
#include "text/utf8.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static _Noreturn void fail_to_write(void)
{
    faber_trap(NULL, "cannot write to standard output: %s", strerror(errno));
}

void faber_flush(void)
{
    if (fflush(stdout) != 0)
        fail_to_write();
}

/* One write for a line of stderr, so that processes do not interleave. */
static void write_line(bool is_error, const FaberText *text)
{
    faber_status_line_erase();
    if (faber_host) {
        faber_host->write_line(is_error, text);
    } else if (is_error) {
        faber_flush();
        static const FaberText newline = FABER_TEXT_CONSTANT("\n", 1);
        FaberText *line = faber_text_concat(text, &newline);
        fwrite(line->bytes, 1, (size_t)line->size, stderr);
        faber_release(line);
    } else if (fwrite(text->bytes, 1, (size_t)text->size, stdout) != (size_t)text->size ||
               putchar('\n') == EOF) {
        fail_to_write();
    }
}

void faber_print_line(const FaberText *text)
{
    write_line(false, text);
}

void faber_warn_line(const FaberText *text)
{
    write_line(true, text);
}

int64_t faber_terminal_columns(bool of_stderr)
{
    enum { USUAL_COLUMNS = 80 };
    int descriptor = of_stderr ? STDERR_FILENO : STDOUT_FILENO;
    /* A host may send the text anywhere. So may Open MPI, which gives each rank a pseudo-terminal. */
    if (faber_host || !isatty(descriptor) || getenv("OMPI_COMM_WORLD_SIZE"))
        return 0;
    struct winsize size = {0};
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

void faber_read_line(bool *found, FaberText **line)
{
    faber_flush();
    char *bytes = NULL;
    size_t capacity = 0;
    errno = 0;
    int64_t size = getline(&bytes, &capacity, stdin);
    int cause = errno;
    *found = size > 0;
    if (size > 0 && bytes[size - 1] == '\n')
        size -= size > 1 && bytes[size - 2] == '\r' ? 2 : 1;
    int64_t valid = *found ? faber_utf8_valid_size(bytes, size) : 0;
    *line = faber_text_new(bytes, valid);
    free(bytes);
    if (!*found && cause == ENOMEM)
        faber_trap_out_of_memory("a whole line of standard input");
    if (!*found && !feof(stdin))
        faber_trap(faber_site, "cannot read standard input: %s", strerror(cause));
    if (valid < size)
        faber_trap(faber_site, "a line of standard input is not UTF-8, at its byte %lld",
                   (long long)valid + 1);
}
