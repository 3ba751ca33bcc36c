#include "driver/system/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Gives false, having closed `descriptor` without disturbing `errno`. */
static bool fail_closing(int descriptor)
{
    int cause = errno;
    close(descriptor);
    errno = cause;
    return false;
}

bool file_read(Arena *arena, const char *path, size_t limit, Bytes *contents)
{
    /* An editor may give us a socket, which cannot be opened by name. */
    bool is_input = !strcmp(path, "/dev/stdin") && file_is_stream(path);
    int descriptor = is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat status;
    if (fstat(descriptor, &status))
        return fail_closing(descriptor);
    size_t capacity = S_ISREG(status.st_mode) ? (size_t)status.st_size + 1 : 4096;
    size_t size = 0;
    char *data = capacity <= limit + 1 ? arena_allocate(arena, capacity + 1) : NULL;
    while (data && size <= limit) {
        if (size == capacity) { /* a pipe, or a file that is growing */
            capacity *= 2;
            data = memcpy(arena_allocate(arena, capacity + 1), data, size);
        }
        ssize_t count = read(descriptor, data + size, capacity - size);
        if (count < 0)
            return fail_closing(descriptor);
        if (count == 0) {
            close(descriptor);
            *contents = (Bytes){data, size};
            return true;
        }
        size += (size_t)count;
    }
    errno = EFBIG;
    return fail_closing(descriptor);
}

bool file_write(int descriptor, Bytes contents)
{
    for (size_t done = 0; done < contents.size;) {
        ssize_t count = write(descriptor, contents.data + done, contents.size - done);
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool file_create_from(const char *path, BytesList parts, mode_t mode)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return false;
    for (size_t i = 0; i < parts.count; i++)
        if (!file_write(descriptor, parts.items[i]))
            return fail_closing(descriptor);
    return !close(descriptor);
}

bool file_create(const char *path, Bytes contents, mode_t mode)
{
    return file_create_from(path, (BytesList){&contents, 1, 0}, mode);
}

bool file_exists(const char *path)
{
    return !access(path, F_OK);
}

bool file_is_stream(const char *path)
{
    struct stat status;
    return !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

bool folder_exists(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool folder_make(Arena *arena, const char *path, mode_t mode)
{
    if (folder_exists(path))
        return true;
    const char *parent = path_folder(arena, path);
    if (strcmp(parent, path) && !folder_make(arena, parent, mode))
        return false;
    return !mkdir(path, mode) || (errno == EEXIST && folder_exists(path));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

TextList folder_names(Arena *arena, const char *path)
{
    TextList names = {0};
    DIR *folder = opendir(path);
    if (!folder)
        return names;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
            VECTOR_PUSH(arena, &names, arena_text(arena, entry->d_name, strlen(entry->d_name)));
    closedir(folder);
    if (names.count)
        qsort((void *)names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

static bool is_real_folder(const char *path)
{
    struct stat status;
    return !lstat(path, &status) && S_ISDIR(status.st_mode);
}

void folder_walk(Arena *arena, const char *path, TextList *files)
{
    TextList names = folder_names(arena, path);
    for (size_t i = 0; i < names.count; i++) {
        const char *inner = path_join(arena, path, names.items[i]);
        struct stat status;
        if (names.items[i][0] == '.')
            continue;
        if (is_real_folder(inner))
            folder_walk(arena, inner, files);
        else if (!stat(inner, &status) && S_ISREG(status.st_mode))
            VECTOR_PUSH(arena, files, inner);
    }
}

bool folder_remove(Arena *arena, const char *path)
{
    if (!is_real_folder(path))
        return !unlink(path) || errno == ENOENT;
    chmod(path, S_IRWXU);
    TextList names = folder_names(arena, path);
    for (size_t i = 0; i < names.count; i++)
        folder_remove(arena, path_join(arena, path, names.items[i]));
    return !rmdir(path) || errno == ENOENT;
}
