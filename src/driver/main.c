/* The process: runs the command line on a stack deep enough for any program within the limits. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "driver/command_line.h"
#include "driver/report.h"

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

static void *run_job(void *context)
{
    Job *job = context;
    pthread_sigmask(SIG_SETMASK, &job->blocked, NULL);
    handle_signals(job->arena);
    job->status = command_line_run(job->arena, job->words);
    if (fflush(stdout) || ferror(stdout)) {
        Compilation *compilation = compilation_create(job->arena, NULL);
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_WRITE, "stdout", strerror(errno)));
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

int main(int argc, char **argv)
{
    Job job = {.arena = arena_create()};
    for (int i = 1; i < argc; i++)
        VECTOR_PUSH(job.arena, &job.words, argv[i]);

    /* Signals go to the job's thread, which decides when it can be interrupted. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &job.blocked);
    size_t size = LARGEST_STACK;
    while (size >= SMALLEST_STACK && !run_on_stack(&job, size))
        size /= 4;
    if (size < SMALLEST_STACK)
        run_job(&job);
    arena_destroy(job.arena);
    return (int)job.status;
}
