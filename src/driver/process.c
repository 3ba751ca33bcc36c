#include "driver/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"

#ifdef __APPLE__
extern char **environ;
#endif

enum { POLL_MILLISECONDS = 20, OUTPUT_LIMIT = 1 << 20 };

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

sigset_t interrupts_hold(void)
{
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++) {
        struct sigaction action;
        if (!sigaction(interrupts[i], NULL, &action) && action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&signals, interrupts[i]);
    }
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

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool is_overridden(const char *variable, TextList settings)
{
    for (size_t i = 0; i < settings.count; i++)
        if (!strncmp(variable, settings.items[i], strcspn(settings.items[i], "=") + 1))
            return true;
    return false;
}

static char **environment_with(Arena *arena, TextList settings)
{
    TextList all = {0};
    for (size_t i = 0; i < settings.count; i++)
        VECTOR_PUSH(arena, &all, settings.items[i]);
    for (char **variable = environ; *variable; variable++)
        if (!is_overridden(*variable, settings))
            VECTOR_PUSH(arena, &all, *variable);
    VECTOR_PUSH(arena, &all, NULL);
    return (char **)all.items;
}

/* Gives 0, or the cause of failure. */
static int start(Arena *arena, ProcessRequest request, int output, pid_t *child)
{
    char **arguments = ARENA_ARRAY(arena, char *, request.arguments.count + 1);
    memcpy(arguments, request.arguments.items, request.arguments.count * sizeof(char *));

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int cause = posix_spawn(child, arguments[0], &actions, &attributes, arguments,
                            environment_with(arena, request.settings));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* Reads until the child closes its output. False if it must be stopped first. */
static bool collect(int input, double deadline, Buffer *output)
{
    for (;;) {
        struct pollfd waiting = {.fd = input, .events = POLLIN};
        if (poll(&waiting, 1, POLL_MILLISECONDS) > 0) {
            char chunk[4096];
            ssize_t count = read(input, chunk, sizeof chunk);
            if (count <= 0)
                return true;
            if (output->length > OUTPUT_LIMIT) { /* keep the start, and the end, where an error is */
                size_t quarter = OUTPUT_LIMIT / 4;
                memmove(output->bytes + quarter, output->bytes + output->length - quarter, quarter);
                output->length = 2 * quarter;
            }
            buffer_append(output, chunk, (size_t)count);
        }
        if (interrupt_is_pending() || (deadline > 0 && seconds_now() > deadline))
            return false;
    }
}

ProcessResult process_run(Arena *arena, ProcessRequest request)
{
    int ends[2];
    if (pipe(ends))
        return (ProcessResult){.status = 127, .output = strerror(errno)};
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, no status would reach us */
    pid_t child;
    int cause = start(arena, request, ends[1], &child);
    close(ends[1]);
    if (cause) {
        close(ends[0]);
        return (ProcessResult){.status = 127, .output = strerror(cause)};
    }

    double started = seconds_now();
    Buffer output = {.arena = arena};
    bool finished = collect(ends[0], request.time_limit > 0 ? started + request.time_limit : 0, &output);
    close(ends[0]);
    if (!finished)
        kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    return (ProcessResult){.succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0,
                           .timed_out = !finished && !interrupt_is_pending(),
                           .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                           .status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                           .output = buffer_text(&output),
                           .seconds = seconds_now() - started};
}

static bool is_executable(const char *path)
{
    return !access(path, X_OK) && !folder_exists(path);
}

const char *process_find(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? name : NULL;
    const char *folders = getenv("PATH") ? getenv("PATH") : "/usr/local/bin:/usr/bin:/bin";
    while (*folders) {
        size_t length = strcspn(folders, ":");
        const char *path = arena_format(arena, "%.*s/%s", (int)length, folders, name);
        if (length && is_executable(path))
            return path;
        folders += length + (folders[length] == ':');
    }
    return NULL;
}
