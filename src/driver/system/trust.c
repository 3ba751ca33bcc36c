#include "driver/system/trust.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool is_foreign(const struct stat *folder)
{
    return folder->st_uid != geteuid() && folder->st_uid != 0;
}

/* In a sticky folder, such as /tmp, each user can rename only what is theirs. */
static bool lets_rename(const struct stat *folder, mode_t writers)
{
    return (folder->st_mode & writers) && !(folder->st_mode & S_ISVTX);
}

bool trust_is_guarded(Arena *arena, const char *folder)
{
    struct stat inner;
    if (stat(folder, &inner) || is_foreign(&inner) ||
        lets_rename(&inner, inner.st_gid == getegid() ? S_IWOTH : S_IWOTH | S_IWGRP))
        return false;
    /* A folder above may be another user's or a group's, as a project's is, unless anyone could have made it.
     */
    for (struct stat outer; strcmp(folder, "/"); inner = outer) {
        folder = path_folder(arena, folder);
        if (stat(folder, &outer) || lets_rename(&outer, S_IWOTH) ||
            (is_foreign(&inner) && (outer.st_mode & S_IWOTH)))
            return false;
    }
    return true;
}

bool trust_make_private(const char *folder)
{
    struct stat status;
    if (lstat(folder, &status) || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return false;
    /* Being readable, as after a copy, does no harm that closing it cannot undo. */
    return !(status.st_mode & 022) && (!(status.st_mode & 077) || !chmod(folder, 0700));
}

bool trust_can_build_in(const char *folder)
{
#ifdef ST_NOEXEC
    struct statvfs disk;
    if (!statvfs(folder, &disk) && (disk.f_flag & ST_NOEXEC)) {
        errno = EACCES;
        return false;
    }
#endif
    return !access(folder, W_OK | X_OK);
}
