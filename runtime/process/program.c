#include "process/program.h"

#include "process/console.h"
#include "process/host.h"
#include "process/interrupts.h"
#include "process/stack.h"
#include "process/status_line.h"
#include "process/trap.h"
#include "text/utf8.h"
#include "values/memory.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { HIGHEST_STATUS = 255 };

static struct {
    int argument_count;
    char **arguments;
    void (*entry)(void);
    int status;
} program;

bool faber_is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

static void finish_output(void)
{
    faber_status_line_erase();
    faber_flush();
    if (!faber_is_switched_on("FABER_STATS"))
        return;
    FaberMemoryStats stats = faber_memory_stats();
    fprintf(stderr, "kernels=%" PRId64 " allocations=%" PRId64 " peak_bytes=%" PRId64 "\n",
            faber_kernel_count, stats.allocations, stats.peak_bytes);
}

static void run_entry(void)
{
    faber_stack_measure();
    program.entry();
    finish_output();
}

/* glibc sets aside 64 MiB of addresses for each thread's heap. Under `ulimit -v` that starves the program, or
 * fails, and then each small block takes a page. */
static void share_one_heap_if_limited(void)
{
#ifdef __GLIBC__
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
#endif
}

int faber_main(int argc, char **argv, void (*entry)(void))
{
    program.argument_count = argc;
    program.arguments = argv;
    program.entry = entry;
    /* The write fails instead, and that is handled where it happens. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    share_one_heap_if_limited();

    if (!faber_run_watching_interrupts(run_entry))
        run_entry();
    int64_t leaked = faber_memory_stats().live_blocks;
    if (leaked != 0 && faber_is_switched_on("FABER_CHECK_LEAKS"))
        faber_trap(NULL, "%" PRId64 " blocks of memory were never released", leaked);
    if (faber_before_exit)
        faber_before_exit(program.status);
    return program.status;
}

FaberList *faber_arguments(void)
{
    FaberList *arguments = &faber_empty_list;
    for (int i = 1; i < program.argument_count; i++) {
        int64_t size = (int64_t)strlen(program.arguments[i]);
        if (faber_utf8_valid_size(program.arguments[i], size) < size)
            faber_trap(faber_site, "argument %d of the command line is not UTF-8", i);
        FaberText *argument = faber_text_new(program.arguments[i], size);
        arguments = faber_list_append(arguments, (const void *)&argument, sizeof(void *), true);
    }
    return arguments;
}

void faber_set_exit_status(int64_t status)
{
    if (status < 0 || status > HIGHEST_STATUS)
        faber_trap(faber_site, "the exit status %" PRId64 " is not between 0 and %d", status, HIGHEST_STATUS);
    program.status = (int)status;
}

_Noreturn void faber_exit(int64_t status)
{
    if (faber_host)
        faber_trap(faber_site, "the program asked to exit with status %" PRId64, status);
    faber_set_exit_status(status);
    finish_output();
    if (faber_before_exit)
        faber_before_exit(program.status);
    _exit(program.status);
}
