#include "process/interrupts.h"

#include "process/stack.h"
#include "process/status_line.h"
#include "process/thread_start.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* SIGURG tells the watcher that the body has returned. A stray one is harmless. */
enum { FINISHED = SIGURG, PATIENCE_SECONDS = 2, STATUS_OF_SIGNALS = 128 };

typedef struct {
    void (*body)(void);
    pthread_t watcher;
    atomic_bool is_finished;
} Watch;

typedef struct {
    int number;
    const char *message;
} Interrupt;

static const Interrupt interrupts[] = {
    {SIGINT, "error: interrupted\n"},
    {SIGTERM, "error: terminated\n"},
    {SIGHUP, "error: hung up\n"},
};

enum { INTERRUPT_COUNT = sizeof interrupts / sizeof *interrupts };

static const Interrupt *_Atomic received;

static void unblock(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

static _Noreturn void die(int unused)
{
    (void)unused;
    static atomic_flag has_spoken = ATOMIC_FLAG_INIT;
    const Interrupt *interrupt = received;
    struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (!atomic_flag_test_and_set(&has_spoken) && poll(&errors, 1, 0) == 1)
        (void)!write(STDERR_FILENO, interrupt->message, strlen(interrupt->message));
    unblock(interrupt->number);
    raise(interrupt->number);
    _exit(STATUS_OF_SIGNALS + interrupt->number); /* the first process of a container survives that */
}

/* The flush waits for a reader that may never read, so an alarm or a second interrupt cuts it short. */
static _Noreturn void end_by(const Interrupt *interrupt, pthread_t body)
{
    received = interrupt;
    signal(SIGALRM, die);
    unblock(SIGALRM);
    alarm(PATIENCE_SECONDS);
    unblock(interrupt->number);
    flockfile(stdout);
    faber_status_line_erase();
    fflush(stdout);
    /* The body's thread deals the blow, since it blocks signals during a step that must not be cut in two. */
    pthread_kill(body, SIGALRM);
    pthread_join(body, NULL);
    die(0);
}

/* One that is ignored, as under nohup, stays so. */
static sigset_t signals_to_watch(void)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, FINISHED);
    for (int i = 0; i < INTERRUPT_COUNT; i++) {
        struct sigaction action;
        if (sigaction(interrupts[i].number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&watched, interrupts[i].number);
    }
    return watched;
}

static void *run_body(void *argument)
{
    Watch *watch = argument;
    watch->body();
    atomic_store(&watch->is_finished, true);
    pthread_kill(watch->watcher, FINISHED);
    return NULL;
}

static void do_nothing(int unused)
{
    (void)unused;
}

bool faber_run_watching_interrupts(void (*body)(void))
{
    sigset_t watched = signals_to_watch();
    sigset_t previous;
    pthread_sigmask(SIG_BLOCK, &watched, &previous);
    /* SIGURG is ignored by default, and macOS discards such a signal even while it is blocked. */
    struct sigaction usual;
    sigaction(FINISHED, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, &usual);
    Watch watch = {.body = body, .watcher = pthread_self()};
    pthread_t thread;
    bool is_started = faber_thread_start(&thread, FABER_LARGEST_STACK, 1, run_body, &watch);
    while (is_started && !atomic_load(&watch.is_finished)) {
        int number = 0;
        sigwait(&watched, &number);
        for (int i = 0; i < INTERRUPT_COUNT; i++)
            if (interrupts[i].number == number)
                end_by(&interrupts[i], thread);
    }
    if (is_started)
        pthread_join(thread, NULL);
    sigaction(FINISHED, &usual, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return is_started;
}
