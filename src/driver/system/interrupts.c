#include "driver/system/interrupts.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

/* As under `nohup`. */
static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) || action.sa_handler == SIG_IGN;
}

static void say_interrupted(int number)
{
    enum { SHELL_STATUS_OF_SIGNAL = 128 };
    const char *text = number == SIGPIPE ? "faber: cannot write: Broken pipe\n" : "faber: interrupted\n";
    (void)!write(STDERR_FILENO, text, strlen(text));
    raise(number);
    _exit(SHELL_STATUS_OF_SIGNAL + number); /* a container's first process survives that */
}

void interrupts_announce(void)
{
    struct sigaction action = {.sa_handler = say_interrupted, .sa_flags = SA_RESETHAND | SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (!is_ignored(interrupts[i]))
            sigaction(interrupts[i], &action, NULL);
}

sigset_t interrupts_hold(void)
{
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (!is_ignored(interrupts[i]))
            sigaddset(&signals, interrupts[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    return before;
}

void interrupts_release(sigset_t held)
{
    pthread_sigmask(SIG_SETMASK, &held, NULL);
}

bool interrupt_is_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (sigismember(&pending, interrupts[i]))
            return true;
    return false;
}
