/* The process: runs the command line on a stack deep enough for any program within the limits. */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "driver/commands/command_line.h"
#include "driver/commands/report.h"
#include "driver/system/interrupts.h"

enum { LARGEST_STACK = 512 << 20, SMALLEST_STACK = 16 << 20, SIGNAL_STACK = 64 << 10 };

typedef struct Job {
    Arena *arena;
    TextList words;
    sigset_t blocked; /* as we were started */
    ExitStatus status;
} Job;

static void do_nothing(int number)
{
    (void)number;
}

#ifndef FABER_SANITIZE
static void say_crashed(int number)
{
    static const char text[] = "faber: internal error: the compiler stopped. This is a bug in faber; "
                               "please report it with the program.\n";
    if (write(STDERR_FILENO, text, sizeof text - 1) < 0)
        _exit(EXIT_ERROR);
    raise(number);
}
#endif

/* Handlers, unlike ignored signals, do not pass to the program that we become. */
static void handle_signals(Arena *arena)
{
    interrupts_announce();
    /* A limit on file size then fails a write, as a full disk does. */
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
#ifdef FABER_SANITIZE
    (void)arena;
#else
    sigaltstack(&(stack_t){.ss_sp = arena_allocate(arena, SIGNAL_STACK), .ss_size = SIGNAL_STACK}, NULL);
    struct sigaction crash = {.sa_handler = say_crashed, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    sigaction(SIGSEGV, &crash, NULL);
    sigaction(SIGABRT, &crash, NULL);
#endif
}

/* False, with the cause in `errno`, if anything that we printed was lost. */
static bool finish_output(void)
{
    bool has_failed = ferror(stdout);
    errno = EIO;
    if (has_failed) /* the cause of that failure is gone, so fail again */
        putchar('\n');
    return !fflush(stdout) && !has_failed;
}

static void *run_job(void *context)
{
    Job *job = context;
    handle_signals(job->arena);
    pthread_sigmask(SIG_SETMASK, &job->blocked, NULL);
    job->status = command_line_run(job->arena, job->words);
    if (!finish_output()) {
        const char *cause = strerror(errno);
        Compilation *compilation = compilation_create(job->arena, NULL);
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_WRITE, "stdout", cause));
        job->status = report_errors(&compilation->diagnostics);
    }
    return NULL;
}

static bool run_on_stack(Job *job, size_t size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    bool is_started =
        !pthread_attr_setstacksize(&attributes, size) && !pthread_create(&thread, &attributes, run_job, job);
    pthread_attr_destroy(&attributes);
    if (is_started)
        pthread_join(thread, NULL);
    return is_started;
}

/* Under `ulimit -v`, most is left for the heap. */
static size_t affordable_stack(void)
{
    struct rlimit limit;
    size_t size = LARGEST_STACK;
    while (!getrlimit(RLIMIT_AS, &limit) && size > SMALLEST_STACK && size > limit.rlim_cur / 2)
        size /= 2;
    return size;
}

/* Otherwise a file that we open could take the place of a closed one, and get what we print. */
static void reserve_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    json_set_alloc_funcs(zeroed_or_exit, free); /* its NULL could pass for an absent value */
    Job job = {.arena = arena_create()};
    for (int i = 1; i < argc; i++)
        VECTOR_PUSH(job.arena, &job.words, argv[i]);

    /* Signals go to the job's thread, which decides when it can be interrupted. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &job.blocked);
    size_t size = affordable_stack();
    while (size >= SMALLEST_STACK && !run_on_stack(&job, size))
        size /= 4;
    if (size < SMALLEST_STACK)
        run_job(&job);
    arena_destroy(job.arena);
    return (int)job.status;
}
