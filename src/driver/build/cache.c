/* Inside the cache's folder:
 *
 *   KEY/           an entry; the folder's modification time is its last use
 *   KEY/.checksum  a digest of its other files
 *   .faber-*.tmp/  an entry that is being written (temporary.h)
 *   machine-code/  kernels that programs have compiled for a GPU (runtime/devices/cuda_cache.c)
 *   lock           holds the estimated total size; two bytes of it are locked for each key in use
 */
#include "driver/build/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "driver/system/digest.h"
#include "driver/system/environment.h"
#include "driver/system/trust.h"

enum {
    DEFAULT_LIMIT_MEGABYTES = 1024,
    GRACE_SECONDS = 60, /* for our own entries, and for a disk without locks */
    TOTAL_LOCK = 0,     /* the byte that guards the estimated size */
};
#define ENTRIES_FOLDER "faber-entries"
#define MACHINE_CODE_FOLDER "machine-code"
#define SEAL_NAME ".checksum"

/* A key's locks. One process at a time writes it, and it is not removed while any uses it. */
typedef enum KeyLock { WRITING, USING, KEY_LOCK_COUNT } KeyLock;

const char *cache_location(Arena *arena)
{
    const char *named = environment_or("FABER_CACHE", NULL);
    const char *caches = environment_or("XDG_CACHE_HOME", "");
    const char *home = environment_or("HOME", "");
    if (named)
        return named;
    if (*caches == '/')
        return path_join(arena, caches, "faber");
    return folder_exists(home) ? path_join(arena, home, ".cache/faber") : NULL;
}

uint64_t cache_size_limit(void)
{
    const char *text = environment_or("FABER_CACHE_MEGABYTES", NULL);
    char *end = NULL;
    uint64_t megabytes = text ? strtoull(text, &end, 10) : 0;
    return (text && !*end && megabytes < UINT32_MAX ? megabytes : DEFAULT_LIMIT_MEGABYTES) << 20;
}

bool cache_has_folder(Arena *arena, const char *folder)
{
    const char *location = cache_location(arena);
    return location && path_is_same(path_folder(arena, folder), path_join(arena, location, ENTRIES_FOLDER));
}

static bool open_lock_file(Cache *cache)
{
    const char *path = path_join(cache->arena, cache->folder, "lock");
    int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    cache->lock_file = open(path, flags, 0600);
    bool is_damaged = cache->lock_file < 0 && (errno == EISDIR || errno == ELOOP || errno == EACCES);
    if (is_damaged && folder_remove(cache->arena, path))
        cache->lock_file = open(path, flags, 0600);
    return cache->lock_file >= 0;
}

bool cache_open(Arena *arena, Cache *cache)
{
    const char *location = cache_location(arena);
    const char *real = location && folder_make(arena, location, 0700) ? path_real(arena, location) : NULL;
    if (!real || !trust_is_guarded(arena, real))
        return false;
    /* A folder of our own, so that cleaning is safe wherever FABER_CACHE points. */
    const char *folder = path_join(arena, real, ENTRIES_FOLDER);
    *cache = (Cache){.arena = arena, .folder = folder};
    return folder_make(arena, folder, 0700) && trust_make_private(folder) && trust_can_build_in(folder) &&
           open_lock_file(cache);
}

bool cache_open_temporary(Arena *arena, Cache *cache)
{
    *cache = (Cache){.arena = arena, .is_temporary = true};
    if (!temporary_open(arena, &cache->temporary))
        return false;
    cache->folder = cache->temporary.folder;
    if (open_lock_file(cache))
        return true;
    temporary_close(&cache->temporary);
    return false;
}

void cache_close(Cache *cache)
{
    close(cache->lock_file);
    if (cache->is_temporary)
        temporary_close(&cache->temporary);
}

/* False if another process has it. On a disk without locks, the renames still keep entries whole. */
static bool lock(Cache *cache, off_t byte, short type, bool waits)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return !fcntl(cache->lock_file, waits ? F_SETLKW : F_SETLK, &range) ||
           (errno != EAGAIN && errno != EACCES);
}

static void unlock(Cache *cache, off_t byte)
{
    int cause = errno;
    lock(cache, byte, F_UNLCK, false);
    errno = cause;
}

static off_t lock_byte(const char *key, KeyLock which)
{
    char digits[8] = {0};
    strncpy(digits, key, sizeof digits - 1);
    return TOTAL_LOCK + 1 + (off_t)strtoul(digits, NULL, 16) * KEY_LOCK_COUNT + which;
}

/* Covers each file's name, contents and right to run. NULL if one cannot be read. */
static const char *checksum(Arena *arena, const char *folder)
{
    TextList files = {0};
    TextList parts = {0};
    folder_walk(arena, folder, &files);
    for (size_t i = 0; i < files.count; i++) {
        VECTOR_PUSH(arena, &parts, files.items[i] + strlen(folder));
        VECTOR_PUSH(arena, &parts, access(files.items[i], X_OK) ? "data" : "program");
        VECTOR_PUSH(arena, &parts, digest_file(arena, files.items[i]));
        if (!VECTOR_LAST(&parts))
            return NULL;
    }
    return digest_texts(arena, parts.items, parts.count);
}

const char *cache_find(Cache *cache, const char *key)
{
    Arena *arena = cache->arena;
    const char *folder = path_join(arena, cache->folder, key);
    const char *seal = path_join(arena, folder, SEAL_NAME);
    lock(cache, lock_byte(key, USING), F_RDLCK, true);
    Bytes sealed;
    if (file_is_stream(seal) || !file_read(arena, seal, DIGEST_LENGTH, &sealed))
        return NULL;
    utimensat(AT_FDCWD, folder, NULL, 0);
    const char *found = checksum(arena, folder);
    return found && !strcmp(found, sealed.data) ? folder : NULL;
}

static uint64_t entry_size(Arena *arena, const char *folder)
{
    enum { BLOCK = 4096 };
    TextList files = {0};
    folder_walk(arena, folder, &files);
    uint64_t size = (files.count + 2) * BLOCK;
    struct stat status;
    for (size_t i = 0; i < files.count; i++)
        size += stat(files.items[i], &status) ? 0 : (uint64_t)status.st_size;
    return size;
}

typedef struct Entry {
    const char *key;
    time_t last_use;
    uint64_t size;
} Entry;

typedef VECTOR(Entry) EntryList;

static EntryList list_entries(Cache *cache)
{
    EntryList entries = {0};
    TextList names = folder_names(cache->arena, cache->folder);
    for (size_t i = 0; i < names.count; i++) {
        const char *folder = path_join(cache->arena, cache->folder, names.items[i]);
        struct stat status;
        if (digest_is_valid(names.items[i]) && !lstat(folder, &status))
            VECTOR_PUSH(cache->arena, &entries,
                        (Entry){names.items[i], status.st_mtime, entry_size(cache->arena, folder)});
    }
    return entries;
}

static bool remove_if_idle(Cache *cache, const char *key)
{
    if (!lock(cache, lock_byte(key, USING), F_WRLCK, false))
        return false;
    bool is_removed = folder_remove(cache->arena, path_join(cache->arena, cache->folder, key));
    unlock(cache, lock_byte(key, USING));
    return is_removed;
}

static int compare_last_use(const void *left, const void *right)
{
    time_t first = ((const Entry *)left)->last_use;
    time_t second = ((const Entry *)right)->last_use;
    return (first > second) - (first < second);
}

/* Gives the size that remains. */
static uint64_t shrink(Cache *cache, uint64_t goal)
{
    EntryList entries = list_entries(cache);
    uint64_t total = 0;
    for (size_t i = 0; i < entries.count; i++)
        total += entries.items[i].size;
    if (entries.count)
        qsort(entries.items, entries.count, sizeof(Entry), compare_last_use);
    time_t recent = time(NULL) - GRACE_SECONDS;
    for (size_t i = 0; i < entries.count && total > goal && entries.items[i].last_use < recent; i++)
        if (remove_if_idle(cache, entries.items[i].key))
            total -= entries.items[i].size;
    return total;
}

/* A running estimate spares most builds a look at every entry. */
static void account_for(Cache *cache, uint64_t added)
{
    uint64_t limit = cache_size_limit();
    uint64_t total;
    lock(cache, TOTAL_LOCK, F_WRLCK, true);
    bool is_known = pread(cache->lock_file, &total, sizeof total, 0) == sizeof total && total <= limit;
    total = is_known && total + added <= limit ? total + added : shrink(cache, limit - limit / 8);
    (void)!pwrite(cache->lock_file, &total, sizeof total, 0); /* or else the next build measures again */
    unlock(cache, TOTAL_LOCK);
}

static bool seal(Arena *arena, const char *draft)
{
    const char *digest = checksum(arena, draft);
    return digest && file_create(path_join(arena, draft, SEAL_NAME), bytes_of_text(digest), 0600);
}

static const char *write_entry(Cache *cache, const char *key, CacheFiller *fill, void *context)
{
    Arena *arena = cache->arena;
    const char *folder = path_join(arena, cache->folder, key);
    Temporary draft;
    if (!temporary_open_in(arena, cache->folder, &draft))
        return NULL;
    bool is_written = fill(context, draft.folder) && seal(arena, draft.folder) &&
                      folder_remove(arena, folder) && !rename(draft.folder, folder);
    temporary_close(&draft);
    return is_written ? folder : NULL;
}

static const char *store(Cache *cache, const char *key, bool keeps_intact, CacheFiller *fill, void *context)
{
    lock(cache, lock_byte(key, WRITING), F_WRLCK, true);
    const char *found = keeps_intact ? cache_find(cache, key) : NULL;
    const char *written = found ? NULL : write_entry(cache, key, fill, context);
    unlock(cache, lock_byte(key, WRITING));
    if (written)
        account_for(cache, entry_size(cache->arena, written));
    return found ? found : written;
}

const char *cache_obtain(Cache *cache, const char *key, CacheFiller *fill, void *context)
{
    return store(cache, key, true, fill, context);
}

const char *cache_replace(Cache *cache, const char *key, CacheFiller *fill, void *context)
{
    return store(cache, key, false, fill, context);
}

static CacheUsage machine_code_usage(const Cache *cache)
{
    const char *folder = path_join(cache->arena, cache->folder, MACHINE_CODE_FOLDER);
    size_t count = folder_names(cache->arena, folder).count;
    return (CacheUsage){count, count ? entry_size(cache->arena, folder) : 0};
}

CacheUsage cache_usage(Cache *cache)
{
    EntryList entries = list_entries(cache);
    CacheUsage usage = machine_code_usage(cache);
    usage.entries += entries.count;
    for (size_t i = 0; i < entries.count; i++)
        usage.bytes += entries.items[i].size;
    return usage;
}

CacheUsage cache_clean(Cache *cache)
{
    temporary_sweep(cache->folder);
    EntryList entries = list_entries(cache);
    CacheUsage removed = machine_code_usage(cache);
    if (!folder_remove(cache->arena, path_join(cache->arena, cache->folder, MACHINE_CODE_FOLDER)))
        removed = (CacheUsage){0};
    for (size_t i = 0; i < entries.count; i++)
        if (remove_if_idle(cache, entries.items[i].key))
            removed = (CacheUsage){removed.entries + 1, removed.bytes + entries.items[i].size};
    return removed;
}
