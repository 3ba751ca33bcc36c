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

enum { POLL_MILLISECONDS = 20, DYING_MILLISECONDS = 500, OUTPUT_LIMIT = 1 << 20, CANNOT_START = 127 };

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
    pid_t *ids;
    int count;
    int pipe; /* from their stdout and stderr */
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

/* They stay unreaped, so their numbers, one of which may be the group's, are still safe to signal. */
static bool have_exited(const Children *children)
{
    for (int i = 0; i < children->count; i++) {
        siginfo_t ending = {0};
        if (!waitid(P_PID, (id_t)children->ids[i], &ending, WEXITED | WNOHANG | WNOWAIT) && !ending.si_pid)
            return false;
    }
    return true;
}

/* False if an interrupt or the deadline comes first. */
static bool await_end(Children *children, const ProcessGroup *group, double deadline)
{
    for (unsigned microseconds = 20;;) {
        read_output(children, POLL_MILLISECONDS);
        if (have_exited(children))
            return true;
        if (interrupt_is_pending() || (deadline > 0 && seconds_now() > deadline))
            return false;
        process_group_follow_suspension(group);
        if (!children->is_pipe_open) { /* it is about to end, unless it only closed its output */
            usleep(microseconds);
            microseconds += microseconds < POLL_MILLISECONDS * 1000 ? microseconds / 2 : 0;
        }
    }
}

static ProcessResult supervise(Children *children, const ProcessGroup *group, double time_limit)
{
    double started = seconds_now();
    bool has_ended = await_end(children, group, time_limit > 0 ? started + time_limit : 0);
    double ended = seconds_now();
    process_group_kill(group);
    int status = 0;
    for (int i = 0, ending = 0; i < children->count; i++) {
        if (!has_ended)
            kill(children->ids[i], SIGKILL); /* it may have left the group */
        waitpid(children->ids[i], &ending, 0);
        status = status ? status : ending;
    }
    /* Once the pipe has closed, nothing that it started can write another file. */
    double last_chance = seconds_now() + DYING_MILLISECONDS * 1e-3;
    while (read_output(children, DYING_MILLISECONDS) && seconds_now() < last_chance)
        continue;
    return (ProcessResult){.succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0,
                           .timed_out = !has_ended && !interrupt_is_pending(),
                           .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                           .status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                           .output = buffer_text(&children->output),
                           .seconds = ended - started};
}

static ProcessResult run_in_group(Arena *arena, const ProcessRequest *requests, int count,
                                  ProcessGroup *group)
{
    int ends[2];
    if (pipe(ends))
        return (ProcessResult){.status = CANNOT_START, .output = strerror(errno)};
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    Children children = {ARENA_ARRAY(arena, pid_t, (size_t)count), .pipe = ends[0], .is_pipe_open = true,
                         .output = {.arena = arena}};
    int cause = 0;
    while (!cause && children.count < count) {
        cause = start(arena, requests[children.count], group->leader, ends[1], &children.ids[children.count]);
        if (!cause && !group->leader)
            group->leader = children.ids[0];
        children.count += !cause;
    }
    close(ends[1]);
    ProcessResult result =
        children.count ? supervise(&children, group, requests[0].time_limit) : (ProcessResult){0};
    close(ends[0]);
    return cause ? (ProcessResult){.status = CANNOT_START, .output = strerror(cause)} : result;
}

ProcessResult process_run_all(Arena *arena, const ProcessRequest *requests, int count)
{
    ProcessGroup group = process_group_open();
    ProcessResult result = run_in_group(arena, requests, count, &group);
    process_group_close(&group);
    return result;
}

ProcessResult process_run(Arena *arena, ProcessRequest request)
{
    return process_run_all(arena, &request, 1);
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
