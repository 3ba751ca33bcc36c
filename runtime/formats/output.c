#include "formats/output.h"

#include "values/console.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_CALL = 1 << 30, BUFFER_SIZE = 1 << 16, NAME_ATTEMPTS = 1000, LONGEST_LINK_CHAIN = 40 };

static bool fail_with_errno(Output *output)
{
    return FAIL(output->problem, "%s", strerror(errno));
}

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

static bool open_temporary(Output *output, const char *path, const struct stat *old)
{
    output->target = follow_links(path);
    if (!output->target || (old && access(output->target, W_OK) != 0))
        return fail_with_errno(output);
    for (int attempt = 0; output->descriptor < 0; attempt++) {
        char name[48];
        snprintf(name, sizeof name, ".faber-%ld-%d.tmp", (long)getpid(), attempt);
        char *temporary = beside(output->target, name);
        if (temporary)
            output->descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
        int cause = errno;
        if (output->descriptor >= 0)
            output->temporary = temporary;
        else
            free(temporary);
        if (output->descriptor < 0 && (cause != EEXIST || attempt == NAME_ATTEMPTS))
            return FAIL(output->problem, "%s",
                        cause == ENOENT ? "its folder does not exist" : strerror(cause));
    }
    /* Some file systems have no permissions to keep. */
    if (old)
        (void)fchmod(output->descriptor, old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    return true;
}

static bool is_standard_output(const struct stat *file)
{
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

bool faber_output_open(Output *output, const FaberText *path, bool gzipped, Problem *problem)
{
    *output = (Output){.problem = problem, .descriptor = -1};
    if (!faber_path_check(path, problem))
        return false;
    struct stat old;
    bool exists = stat(path->bytes, &old) == 0;
    if (!exists && errno != ENOENT)
        return fail_with_errno(output);
    if (exists && is_standard_output(&old)) {
        faber_flush();
        output->descriptor = dup(STDOUT_FILENO);
    } else if (exists && !S_ISREG(old.st_mode)) {
        output->descriptor = open(path->bytes, O_WRONLY | O_CLOEXEC);
    } else if (!open_temporary(output, path->bytes, exists ? &old : NULL)) {
        return false;
    }
    /* zlib closes the descriptor that it is given, and ours must still be synced after that. */
    int copy = output->descriptor < 0 ? -1 : dup(output->descriptor);
    if (copy < 0)
        return fail_with_errno(output);
    output->writer = gzdopen(copy, gzipped ? "wb" : "wbT");
    if (!output->writer) {
        close(copy);
        return FAIL(problem, "out of memory");
    }
    gzbuffer(output->writer, BUFFER_SIZE);
    return true;
}

void faber_output_write(Output *output, const void *bytes, int64_t size)
{
    for (int64_t done = 0; done < size && !output->problem->cause[0]; done += LARGEST_CALL) {
        unsigned count = (unsigned)(size - done < LARGEST_CALL ? size - done : LARGEST_CALL);
        if (gzwrite(output->writer, (const char *)bytes + done, count) != (int)count)
            fail_with_errno(output);
    }
    output->position += size;
}

void faber_output_integer(Output *output, uint64_t value, int size)
{
    uint8_t bytes[sizeof value];
    for (size_t i = 0; i < sizeof value; i++, value >>= 8)
        bytes[i] = (uint8_t)value;
    faber_output_write(output, bytes, size);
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

bool faber_output_finish(Output *output)
{
    const char *cause = output->problem->cause;
    if (output->writer && gzclose_w(output->writer) != Z_OK)
        fail_with_errno(output);
    if (output->temporary && !*cause && fsync(output->descriptor) != 0 && errno != EINVAL)
        fail_with_errno(output);
    if (output->descriptor >= 0 && close(output->descriptor) != 0)
        fail_with_errno(output);
    if (output->temporary && !*cause && rename(output->temporary, output->target) != 0)
        fail_with_errno(output);
    if (output->temporary && *cause)
        unlink(output->temporary);
    else if (output->temporary)
        sync_folder(output->target);
    free(output->temporary);
    free(output->target);
    return !*cause;
}
