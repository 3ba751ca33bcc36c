#include "files/draft.h"

#include "files/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100, LONGEST_LINK_CHAIN = 40, FOLDERS_REMEMBERED = 61 };

/* `name` in the folder that holds `path`, from malloc; NULL if memory runs out. */
static char *beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    int folder_size = slash && *name != '/' ? (int)(slash - path) + 1 : 0;
    char *result = NULL;
    return asprintf(&result, "%.*s%s", folder_size, path, name) < 0 ? NULL : result;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = strdup(path);
    for (int i = 0; current && i < LONGEST_LINK_CHAIN; i++) {
        char link[PATH_MAX];
        ssize_t size = readlink(current, link, sizeof link - 1);
        if (size < 0)
            break;
        link[size] = '\0';
        char *next = beside(current, link);
        free(current);
        current = next;
    }
    return current;
}

static void remove_file(const char *path)
{
    unlink(path);
}

/* A sweep at every save would make filling a folder quadratic. */
static void sweep_once(const char *folder)
{
    static _Atomic uint64_t swept[FOLDERS_REMEMBERED];
    struct stat status;
    if (stat(folder, &status) != 0)
        return;
    uint64_t identity = (uint64_t)status.st_dev << 32 ^ status.st_ino;
    if (atomic_exchange(&swept[identity % FOLDERS_REMEMBERED], identity) != identity)
        faber_leftovers_sweep(folder, remove_file);
}

typedef struct {
    char text[32];
} DescriptorPath;

static DescriptorPath path_of(int descriptor)
{
    DescriptorPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* -1 unless the disk has such files, and there is a /proc through which to name this one later. */
static int open_nameless(const char *folder, mode_t mode)
{
#ifdef O_TMPFILE
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor < 0 || access(path_of(descriptor).text, F_OK) == 0)
        return descriptor;
    close(descriptor);
#else
    (void)folder;
    (void)mode;
#endif
    return -1;
}

static bool create_at(Draft *draft, const char *path, mode_t mode)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0 && !faber_temporary_claim(descriptor)) {
        close(descriptor);
        errno = EEXIST;
        return false;
    }
    draft->descriptor = descriptor;
    return descriptor >= 0;
}

static bool link_at(const Draft *draft, const char *path)
{
    (void)faber_temporary_claim(draft->descriptor); /* no sweep can have found a file without a name */
    return linkat(AT_FDCWD, path_of(draft->descriptor).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* If the draft is not open yet, this creates it with `mode`. */
static bool take_name(Draft *draft, mode_t mode)
{
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        char *path = beside(draft->target, faber_temporary_name().text);
        if (path && (draft->descriptor < 0 ? create_at(draft, path, mode) : link_at(draft, path))) {
            draft->path = path;
            return true;
        }
        int cause = errno;
        free(path);
        errno = cause;
        if (cause != EEXIST)
            break;
    }
    return false;
}

/* As far as this user may, and the disk has owners and permissions. */
static void take_after(int descriptor, const struct stat *old)
{
    bool has_group =
        fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t group = has_group ? S_IRWXG : (old->st_mode & S_IRWXO) << 3; /* another group gains nothing */
    (void)fchmod(descriptor, old->st_mode & (S_IRWXU | group | S_IRWXO));
}

static bool open_beside(Draft *draft, const char *path, const struct stat *old, mode_t mode)
{
    draft->target = follow_links(path);
    if (!draft->target || (old && access(draft->target, W_OK) != 0))
        return false;
    char *folder = beside(draft->target, ".");
    if (!folder)
        return false;
    sweep_once(folder);
    draft->descriptor = open_nameless(folder, mode);
    free(folder);
    if (draft->descriptor < 0 && !take_name(draft, mode))
        return false;
    if (old)
        take_after(draft->descriptor, old);
    return true;
}

static bool is_open_as(int descriptor, const struct stat *file)
{
    struct stat opened;
    return fstat(descriptor, &opened) == 0 && opened.st_dev == file->st_dev && opened.st_ino == file->st_ino;
}

/* The descriptor of ours that `path` stands for, or -1. Replacing its file would lose what else goes there.
 */
static int descriptor_behind(const char *path, const struct stat *file)
{
    int descriptor = is_open_as(STDOUT_FILENO, file) ? STDOUT_FILENO : STDERR_FILENO;
    if (!is_open_as(descriptor, file) && strstr(path, "/fd/"))
        descriptor = (int)strtol(strrchr(path, '/') + 1, NULL, 10);
    return is_open_as(descriptor, file) && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY ? descriptor
                                                                                                : -1;
}

bool faber_draft_open(Draft *draft, const char *path, bool is_program)
{
    *draft = DRAFT_CLOSED;
    struct stat old;
    if (stat(path, &old) != 0)
        return errno == ENOENT && open_beside(draft, path, NULL, is_program ? 0777 : 0666);
    int ours = descriptor_behind(path, &old);
    draft->is_standard_output = ours == STDOUT_FILENO;
    if (S_ISREG(old.st_mode) && ours < 0)
        return is_program ? open_beside(draft, path, NULL, 0777) : open_beside(draft, path, &old, 0600);
    draft->descriptor = ours >= 0 ? fcntl(ours, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
    return draft->descriptor >= 0;
}

bool faber_draft_sync(Draft *draft)
{
    return !draft->target || fsync(draft->descriptor) == 0 || errno == EINVAL;
}

/* Makes the rename last. Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path)
{
    char *name = beside(path, ".");
    int folder = name ? open(name, O_RDONLY | O_CLOEXEC) : -1;
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    free(name);
}

bool faber_draft_commit(Draft *draft)
{
    if (!draft->target)
        return true;
    /* Ctrl-C between the two steps would leave the name behind. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool is_in_place = (draft->path || take_name(draft, 0)) && rename(draft->path, draft->target) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!is_in_place)
        return false;
    free(draft->path);
    draft->path = NULL;
    sync_folder(draft->target);
    return true;
}

void faber_draft_close(Draft *draft)
{
    int cause = errno;
    if (draft->path)
        unlink(draft->path);
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    free(draft->path);
    free(draft->target);
    *draft = DRAFT_CLOSED;
    errno = cause;
}
