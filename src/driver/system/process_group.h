/* A process group for one child and all that it starts, such as a C compiler's own stages.
 *
 * Its leader is a copy of us that only waits on a pipe. If we die, even by SIGKILL, the pipe closes and the
 * leader kills the group. The terminal's signals do not reach the group, so they are held until it closes.
 * Signal a group only while its leader is unreaped: after that, its number may be another's. */
#ifndef FABER_DRIVER_SYSTEM_PROCESS_GROUP_H
#define FABER_DRIVER_SYSTEM_PROCESS_GROUP_H

#include <signal.h>
#include <sys/types.h>

typedef struct ProcessGroup {
    pid_t leader; /* 0 if none could be started: then make the child the leader */
    int lifeline; /* -1 likewise */
    sigset_t held;
} ProcessGroup;

ProcessGroup process_group_open(void);
/* If Ctrl-Z is waiting, suspends the group and us, and returns when we are continued. */
void process_group_follow_suspension(const ProcessGroup *group);
void process_group_kill(const ProcessGroup *group);
/* The leader then kills whatever is left. */
void process_group_close(const ProcessGroup *group);

#endif
