#include "files/leftovers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum { DAY = 24 * 60 * 60 };

/* How the names that are made on this machine start. */
static TemporaryName local_prefix(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    TemporaryName prefix;
    snprintf(prefix.text, sizeof prefix.text, ".faber-%08lx-", crc32(0, (Bytef *)host, (uInt)strlen(host)));
    return prefix;
}

TemporaryName faber_temporary_name(void)
{
    static _Atomic unsigned count;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    TemporaryName name = local_prefix();
    size_t used = strlen(name.text);
    snprintf(name.text + used, sizeof name.text - used, "%x-%x-%x.tmp", (unsigned)getpid(),
             (unsigned)now.tv_nsec, count++);
    return name;
}

bool faber_temporary_claim(int descriptor)
{
    struct stat status;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno != EWOULDBLOCK; /* any other cause is a disk without locks */
    return fstat(descriptor, &status) != 0 || status.st_nlink > 0;
}

/* A shared disk may have no locks, or keep them to each machine. Then only age can tell. */
static bool is_abandoned(int descriptor, bool is_local)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_uid != geteuid())
        return false;
    bool is_free = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    if (!is_free && errno == EWOULDBLOCK)
        return false;
    return (is_free && is_local) || status.st_mtime < time(NULL) - DAY;
}

void faber_leftovers_sweep(const char *folder, void (*discard)(const char *path))
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    TemporaryName local = local_prefix();
    for (struct dirent *entry; (entry = readdir(listing));) {
        char path[PATH_MAX];
        if (entry->d_name[0] != '.' || fnmatch(".faber-*-*-*-*.tmp", entry->d_name, 0) != 0 ||
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) >= (int)sizeof path)
            continue;
        int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        if (is_abandoned(descriptor, strncmp(entry->d_name, local.text, strlen(local.text)) == 0))
            discard(path);
        close(descriptor);
    }
    closedir(listing);
}
