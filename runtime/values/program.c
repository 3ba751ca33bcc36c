#include "values/program.h"

#include "values/console.h"
#include "values/memory.h"
#include "values/status_line.h"
#include "values/trap.h"
#include "values/utf8.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_STACK = 1 << 30, SMALLEST_STACK = 16 << 20, HIGHEST_STATUS = 255 };

static struct {
    int argument_count;
    char **arguments;
    void (*entry)(void);
    int status;
} program;

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

static void finish_output(void)
{
    faber_status_line_erase();
    faber_flush();
    if (!is_switched_on("FABER_STATS"))
        return;
    FaberMemoryStats stats = faber_memory_stats();
    fprintf(stderr, "kernels=%" PRId64 " allocations=%" PRId64 " peak_bytes=%" PRId64 "\n",
            faber_kernel_count, stats.allocations, stats.peak_bytes);
}

static void *run_entry(void *unused)
{
    faber_stack_measure();
    program.entry();
    return unused;
}

/* Only the pages that are touched cost memory, but all count against a limit on address space. */
static size_t stack_size(void)
{
    const rlim_t share = 16;
    struct rlimit space;
    size_t size = LARGEST_STACK;
    if (getrlimit(RLIMIT_AS, &space) == 0)
        while (size >= SMALLEST_STACK && size > space.rlim_cur / share)
            size /= 2;
    return size;
}

static bool run_on_stack(size_t size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool started = pthread_attr_setstacksize(&attributes, size) == 0 &&
                   pthread_create(&thread, &attributes, run_entry, NULL) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_join(thread, NULL);
    return started;
}

int faber_main(int argc, char **argv, void (*entry)(void))
{
    program.argument_count = argc;
    program.arguments = argv;
    program.entry = entry;
    /* The write fails instead, and that is handled where it happens. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    size_t size = stack_size();
    while (size >= SMALLEST_STACK && !run_on_stack(size))
        size /= 2;
    if (size < SMALLEST_STACK)
        run_entry(NULL);

    finish_output();
    int64_t leaked = faber_memory_stats().live_blocks;
    if (leaked != 0 && is_switched_on("FABER_CHECK_LEAKS"))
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
    if (faber_is_hosted)
        faber_trap(faber_site, "the program asked to exit with status %" PRId64, status);
    faber_set_exit_status(status);
    finish_output();
    if (faber_before_exit)
        faber_before_exit(program.status);
    _exit(program.status);
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double clock_origin;

static void find_clock_origin(void)
{
    clock_origin = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
}

double faber_time_now(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_clock_origin);
    return clock_origin + read_clock(CLOCK_MONOTONIC);
}
