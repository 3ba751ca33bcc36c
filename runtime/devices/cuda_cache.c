/* cuda_cache.c: the machine code that NVRTC made for this GPU, in a folder of faber's cache.
 *
 * A key's hash picks one of a fixed number of files, which bounds the folder. A file holds a checksum, the
 * whole key, and the code. It is run, so only one that no other user could have written is read. */
#include "devices/cuda_driver.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOTS = 256, PATH_ROOM = 4096 };

/* The cache is where src/driver/build/cache.c has it. */
static bool find_path(const char *key, char path[PATH_ROOM])
{
    static const struct {
        const char *variable, *rest;
    } places[] = {{"FABER_CACHE", ""}, {"XDG_CACHE_HOME", "/faber"}, {"HOME", "/.cache/faber"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *start = getenv(places[i].variable);
        if (start && (i ? *start == '/' : *start))
            return snprintf(path, PATH_ROOM, "%s%s/faber-entries/machine-code/%d", start, places[i].rest,
                            (int)(faber_hash_bytes(0, key, strlen(key)) >> 32 & (SLOTS - 1))) < PATH_ROOM;
    }
    return false;
}

static char *read_own_file(const char *path, size_t *size)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    char *bytes = NULL;
    if (file < 0)
        return NULL;
    if (!fstat(file, &status) && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH))) {
        *size = (size_t)status.st_size;
        bytes = calloc(*size + 1, 1);
    }
    if (bytes && read(file, bytes, *size) != (ssize_t)*size)
        *size = 0;
    close(file);
    return bytes;
}

char *faber_cuda_cache_find(const char *key)
{
    char path[PATH_ROOM];
    size_t size = 0;
    uint64_t checksum = 0;
    size_t head = sizeof checksum + strlen(key) + 1;
    char *bytes = find_path(key, path) ? read_own_file(path, &size) : NULL;
    if (bytes && size > head && !strcmp(bytes + sizeof checksum, key)) {
        memcpy(&checksum, bytes, sizeof checksum);
        if (checksum == faber_hash_bytes(0, bytes + head, size - head))
            return memmove(bytes, bytes + head, size - head + 1);
    }
    free(bytes);
    return NULL;
}

static void make_folders_for(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

void faber_cuda_cache_store(const char *key, const char *code, size_t size)
{
    char path[PATH_ROOM];
    char draft[PATH_ROOM + 8];
    if (!find_path(key, path))
        return;
    make_folders_for(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0)
        return;
    uint64_t checksum = faber_hash_bytes(0, code, size);
    size_t key_size = strlen(key) + 1;
    bool is_written = write(file, &checksum, sizeof checksum) == sizeof checksum &&
                      write(file, key, key_size) == (ssize_t)key_size &&
                      write(file, code, size) == (ssize_t)size;
    if (close(file) || !is_written || rename(draft, path))
        unlink(draft);
}
