#include "driver/system/process.h"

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
#include "driver/system/interrupts.h"
#include "driver/system/process_group.h"

#ifdef __APPLE__
extern char **environ;
#endif

enum {
    POLL_MILLISECONDS = 20,
    QUEUE_POLL_MILLISECONDS = 2,
    DYING_MILLISECONDS = 500,
    OUTPUT_LIMIT = 1 << 20,
    CANNOT_START = 127
};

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
static int start(Arena *arena, ProcessRequest request, pid_t group, int output, pid_t *child)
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
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    int cause = posix_spawn(child, arguments[0], &actions, &attributes, arguments,
                            environment_with(arena, request.settings));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

typedef struct Children {
    ProcessGroup *group;
    const ProcessRequest *waiting; /* those not started yet */
    int waiting_count;
    pid_t *running;
    int running_count, width;
    pid_t unreaped; /* one that leads the group, whose number must stay safe to signal; or 0 */
    int status;     /* of the first that failed, as `waitpid` gives it */
    int cause;      /* why one could not start */
    int pipe;       /* from their stdout and stderr */
    int pipe_input; /* our copy of its other end, while any are waiting */
    bool is_pipe_open;
    Buffer output;
} Children;

/* False if nothing came in that time, or nothing more can. */
static bool read_output(Children *children, int milliseconds)
{
    if (!children->is_pipe_open ||
        poll(&(struct pollfd){.fd = children->pipe, .events = POLLIN}, 1, milliseconds) <= 0)
        return false;
    char chunk[1 << 16];
    ssize_t count = read(children->pipe, chunk, sizeof chunk);
    children->is_pipe_open = count > 0;
    Buffer *output = &children->output;
    if (output->length > OUTPUT_LIMIT) { /* keep the start, and the end, where an error is */
        size_t quarter = OUTPUT_LIMIT / 4;
        memmove(output->bytes + quarter, output->bytes + output->length - quarter, quarter);
        output->length = 2 * quarter;
    }
    if (children->is_pipe_open)
        buffer_append(output, chunk, (size_t)count);
    return children->is_pipe_open;
}

static void reap(Children *children, pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    children->status = children->status ? children->status : status;
}

static void collect_ended(Children *children)
{
    for (int i = children->running_count; i--;) {
        pid_t child = children->running[i];
        siginfo_t ending = {0};
        if (!waitid(P_PID, (id_t)child, &ending, WEXITED | WNOHANG | WNOWAIT) && !ending.si_pid)
            continue;
        children->running[i] = children->running[--children->running_count];
        if (child == children->group->leader)
            children->unreaped = child;
        else
            reap(children, child);
    }
}

static void stop_starting(Children *children)
{
    children->waiting_count = 0;
    if (children->pipe_input >= 0)
        close(children->pipe_input);
    children->pipe_input = -1;
}

static void start_waiting(Children *children)
{
    ProcessGroup *group = children->group;
    while (children->waiting_count && children->running_count < children->width && !children->status) {
        pid_t child = 0;
        int cause =
            start(children->output.arena, *children->waiting, group->leader, children->pipe_input, &child);
        if (cause) { /* under a limit on processes, fewer at a time may do */
            children->cause = children->running_count ? 0 : cause;
            break;
        }
        group->leader = group->leader ? group->leader : child;
        children->running[children->running_count++] = child;
        children->waiting++;
        children->waiting_count--;
    }
    if (!children->waiting_count || children->status || children->cause)
        stop_starting(children);
}

/* False if an interrupt or the deadline comes first. */
static bool await_end(Children *children, double deadline)
{
    for (unsigned microseconds = 20;;) {
        collect_ended(children);
        start_waiting(children);
        if (!children->running_count)
            return true;
        if (interrupt_is_pending() || (deadline > 0 && seconds_now() > deadline))
            return false;
        process_group_follow_suspension(children->group);
        if (children->is_pipe_open) {
            read_output(children, children->waiting_count ? QUEUE_POLL_MILLISECONDS : POLL_MILLISECONDS);
        } else { /* it is about to end, unless it only closed its output */
            usleep(microseconds);
            microseconds += microseconds < POLL_MILLISECONDS * 1000 ? microseconds / 2 : 0;
        }
    }
}

static ProcessResult supervise(Children *children, double time_limit)
{
    double started = seconds_now();
    bool has_ended = await_end(children, time_limit > 0 ? started + time_limit : 0);
    double ended = seconds_now();
    stop_starting(children);
    process_group_kill(children->group);
    for (int i = 0; i < children->running_count; i++) {
        kill(children->running[i], SIGKILL); /* it may have left the group */
        reap(children, children->running[i]);
    }
    if (children->unreaped)
        reap(children, children->unreaped);
    /* Once the pipe has closed, nothing that it started can write another file. */
    double last_chance = seconds_now() + DYING_MILLISECONDS * 1e-3;
    while (read_output(children, DYING_MILLISECONDS) && seconds_now() < last_chance)
        continue;
    int status = children->status;
    return (ProcessResult){.succeeded = has_ended && WIFEXITED(status) && WEXITSTATUS(status) == 0,
                           .timed_out = !has_ended && !interrupt_is_pending(),
                           .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                           .status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                           .output = buffer_text(&children->output),
                           .seconds = ended - started};
}

static ProcessResult run_in_group(Arena *arena, const ProcessRequest *requests, int count, int width,
                                  ProcessGroup *group)
{
    int ends[2];
    if (pipe(ends))
        return (ProcessResult){.status = CANNOT_START, .output = strerror(errno)};
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    Children children = {.group = group,
                         .waiting = requests,
                         .waiting_count = count,
                         .running = ARENA_ARRAY(arena, pid_t, (size_t)width),
                         .width = width,
                         .pipe = ends[0],
                         .pipe_input = ends[1],
                         .is_pipe_open = true,
                         .output = {.arena = arena}};
    ProcessResult result = supervise(&children, requests[0].time_limit);
    close(ends[0]);
    return children.cause ? (ProcessResult){.status = CANNOT_START, .output = strerror(children.cause)}
                          : result;
}

ProcessResult process_run_all(Arena *arena, const ProcessRequest *requests, int count, int width)
{
    ProcessGroup group = process_group_open();
    ProcessResult result = run_in_group(arena, requests, count, width, &group);
    process_group_close(&group);
    return result;
}

ProcessResult process_run(Arena *arena, ProcessRequest request)
{
    return process_run_all(arena, &request, 1, 1);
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
