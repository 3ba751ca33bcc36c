#include "driver/system/process_group.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/system/interrupts.h"

static void mask_suspension(int how)
{
    sigset_t suspension;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(how, &suspension, NULL);
}

static _Noreturn void lead(const int lifeline[2])
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    close(lifeline[1]);
    char byte;
    (void)!read(lifeline[0], &byte, 1);
    kill(-getpid(), SIGKILL); /* by number, since it is in our caller's group until its own is made */
    _exit(0);
}

ProcessGroup process_group_open(void)
{
    ProcessGroup group = {.lifeline = -1, .held = interrupts_hold()};
    mask_suspension(SIG_BLOCK);
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, no status would reach us */
    int lifeline[2];
    if (pipe(lifeline))
        return group;
    pid_t leader = fork();
    if (leader == 0)
        lead(lifeline);
    close(lifeline[0]);
    if (leader < 0) {
        close(lifeline[1]);
        return group;
    }
    setpgid(leader, leader);
    fcntl(lifeline[1], F_SETFD, FD_CLOEXEC);
    return (ProcessGroup){leader, lifeline[1], group.held};
}

static void signal_group(const ProcessGroup *group, int number)
{
    if (group->leader > 0)
        kill(-group->leader, number);
}

void process_group_follow_suspension(const ProcessGroup *group)
{
    sigset_t pending;
    if (sigpending(&pending) || !sigismember(&pending, SIGTSTP))
        return;
    signal_group(group, SIGTSTP);
    mask_suspension(SIG_UNBLOCK);
    mask_suspension(SIG_BLOCK);
    signal_group(group, SIGCONT);
}

void process_group_kill(const ProcessGroup *group)
{
    signal_group(group, SIGKILL);
}

void process_group_close(const ProcessGroup *group)
{
    if (group->lifeline >= 0) {
        close(group->lifeline);
        waitpid(group->leader, NULL, 0);
    }
    interrupts_release(group->held);
}
