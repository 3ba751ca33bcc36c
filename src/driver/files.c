#include "driver/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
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
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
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

static bool write_all(int descriptor, Bytes contents)
{
    for (size_t done = 0; done < contents.size;) {
        ssize_t count = write(descriptor, contents.data + done, contents.size - done);
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool write_and_close(int descriptor, Bytes contents)
{
    if (descriptor < 0)
        return false;
    return write_all(descriptor, contents) ? !close(descriptor) : fail_closing(descriptor);
}

bool file_create(const char *path, Bytes contents, mode_t mode)
{
    return write_and_close(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), contents);
}

static mode_t default_permissions(bool is_executable)
{
    mode_t mask = umask(0);
    umask(mask);
    return (is_executable ? 0777 : 0666) & ~mask;
}

bool file_replace(Arena *arena, const char *path, Bytes contents, bool is_executable)
{
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && !S_ISREG(old.st_mode)) /* a device or a pipe must not be renamed over */
        return write_and_close(open(path, O_WRONLY | O_CLOEXEC), contents);
    const char *real = exists ? path_real(arena, path) : path;
    if (!real || (exists && !is_executable && access(real, W_OK)))
        return false;

    char *draft = arena_format(arena, "%s/.faber-XXXXXX", path_folder(arena, real));
    int descriptor = mkstemp(draft);
    if (descriptor < 0)
        return false;
    mode_t mode = exists && !is_executable ? old.st_mode & 0777 : default_permissions(is_executable);
    bool is_written = write_all(descriptor, contents) && !fchmod(descriptor, mode) && !fsync(descriptor);
    if ((is_written ? !close(descriptor) : fail_closing(descriptor)) && !rename(draft, real))
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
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

bool file_is_same(const char *path, const char *other)
{
    struct stat first;
    struct stat second;
    return !stat(path, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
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

const char *folder_make_unique(Arena *arena, const char *prefix)
{
    return mkdtemp(arena_format(arena, "%sXXXXXX", prefix));
}

const char *folder_make_temporary(Arena *arena, const char *name)
{
    const char *places[] = {getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *place = places[i] ? path_real(arena, places[i]) : NULL;
        const char *folder = place ? folder_make_unique(arena, path_join(arena, place, name)) : NULL;
        if (folder)
            return folder;
    }
    return NULL;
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
    TextList names = folder_names(arena, path);
    for (size_t i = 0; i < names.count; i++)
        folder_remove(arena, path_join(arena, path, names.items[i]));
    return !rmdir(path) || errno == ENOENT;
}

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/')
        return name;
    while (text_starts_with(name, "./"))
        name += 1 + strspn(name + 1, "/");
    if (!*name || !strcmp(name, "."))
        return folder;
    if (!strcmp(folder, "."))
        return name;
    return arena_format(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_text(arena, path, (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_stem(Arena *arena, const char *path)
{
    const char *name = path_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? arena_text(arena, name, (size_t)(dot - name)) : name;
}

const char *path_simplify(Arena *arena, const char *path)
{
    const char *simple = path[0] == '/' ? "/" : ".";
    for (const char *at = path + strspn(path, "/"); *at; at += strspn(at, "/")) {
        const char *name = arena_text(arena, at, strcspn(at, "/"));
        bool goes_up = !strcmp(name, "..") && strcmp(simple, ".") && strcmp(path_name(simple), "..");
        simple = goes_up ? path_folder(arena, simple) : path_join(arena, simple, name);
        at += strlen(name);
    }
    return simple;
}

const char *path_tidy(Arena *arena, const char *path)
{
    const char *simple = path_simplify(arena, path);
    return file_is_same(simple, path) ? simple : path;
}

const char *path_real(Arena *arena, const char *path)
{
    char *real = realpath(path, NULL);
    const char *copy = real ? arena_text(arena, real, strlen(real)) : NULL;
    free(real);
    return copy;
}

Bytes bytes_of_text(const char *text)
{
    return (Bytes){text, strlen(text)};
}

bool text_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}
