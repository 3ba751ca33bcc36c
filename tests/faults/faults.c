/* Loaded with LD_PRELOAD, to make things go wrong at the moment that a file is all but written.
 *
 *   FAULT_AT=N       the Nth `fsync` of a plain file fails, as on a full disk
 *   FAULT_SIGNAL=S   the process gets this signal there instead
 *   FAULT_WAIT=1     and goes no further, so that another thread has time to act on it
 *   FAULT_NO_PROC=1  there is no /proc, so that a draft must have a name */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int fsync(int descriptor)
{
    static int count;
    struct stat status;
    if (fstat(descriptor, &status) || !S_ISREG(status.st_mode) || ++count != number_in("FAULT_AT"))
        return 0;
    if (number_in("FAULT_SIGNAL")) {
        kill(getpid(), number_in("FAULT_SIGNAL"));
        return number_in("FAULT_WAIT") ? pause() : 0;
    }
    errno = ENOSPC;
    return -1;
}

int access(const char *path, int mode)
{
    if (!number_in("FAULT_NO_PROC") || strncmp(path, "/proc/", strlen("/proc/")))
        return faccessat(AT_FDCWD, path, mode, 0);
    errno = ENOENT;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
