/* Inside the cache's folder:
 *
 *   KEY/           an entry; the folder's modification time is its last use
 *   KEY/.checksum  a digest of its other files
 *   KEY.XXXXXX/    a draft, which is abandoned if nobody holds the key's lock
 *   lock           one byte of it is locked for each key being written; it holds the estimated total size
 */
#include "driver/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "driver/digest.h"
#include "driver/process.h"

enum {
    DEFAULT_LIMIT_MEGABYTES = 1024,
    GRACE_SECONDS = 60, /* an entry used this recently may be about to run */
    TOTAL_LOCK = 0,     /* the byte that guards the estimated size */
};
#define ENTRIES_FOLDER "faber-entries"
#define FILE_SIZE_LIMIT ((size_t)1 << 36)

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *cache_location(Arena *arena)
{
    if (setting("FABER_CACHE"))
        return setting("FABER_CACHE");
    if (setting("XDG_CACHE_HOME"))
        return path_join(arena, setting("XDG_CACHE_HOME"), "faber");
    if (setting("HOME") && folder_exists(setting("HOME")))
        return path_join(arena, setting("HOME"), ".cache/faber");
    return NULL;
}

uint64_t cache_size_limit(void)
{
    const char *text = setting("FABER_CACHE_MEGABYTES");
    char *end = NULL;
    uint64_t megabytes = text ? strtoull(text, &end, 10) : 0;
    return (text && !*end && megabytes < UINT32_MAX ? megabytes : DEFAULT_LIMIT_MEGABYTES) << 20;
}

bool cache_has_folder(Arena *arena, const char *folder)
{
    const char *location = cache_location(arena);
    return location && file_is_same(path_folder(arena, folder), path_join(arena, location, ENTRIES_FOLDER));
}

/* Whether no other user can swap what is in it for something else. */
static bool is_trusted(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) || (status.st_uid != geteuid() && status.st_uid != 0))
        return false;
    bool is_shared = (status.st_mode & S_IWOTH) || ((status.st_mode & S_IWGRP) && status.st_gid != getegid());
    return !is_shared || (status.st_mode & S_ISVTX);
}

static bool is_private(const char *folder)
{
    struct stat status;
    if (lstat(folder, &status) || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return false;
    /* Being readable, as after a copy, does no harm that closing it cannot undo. */
    return !(status.st_mode & 022) && (!(status.st_mode & 077) || !chmod(folder, 0700));
}

static bool can_run_from(const char *folder)
{
#ifdef ST_NOEXEC
    struct statvfs disk;
    if (!statvfs(folder, &disk) && (disk.f_flag & ST_NOEXEC))
        return false;
#endif
    return !access(folder, W_OK | X_OK);
}

static bool open_folder(Arena *arena, const char *folder, bool is_temporary, Cache *cache)
{
    int lock_file = open(path_join(arena, folder, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    *cache = (Cache){.arena = arena, .folder = folder, .lock_file = lock_file, .is_temporary = is_temporary};
    return lock_file >= 0;
}

bool cache_open(Arena *arena, Cache *cache)
{
    const char *location = cache_location(arena);
    if (!location || !folder_make(arena, location, 0700) || !is_trusted(location))
        return false;
    /* A folder of our own, so that cleaning is safe wherever FABER_CACHE points. */
    const char *real = path_real(arena, location);
    const char *folder = real ? path_join(arena, real, ENTRIES_FOLDER) : NULL;
    return folder && folder_make(arena, folder, 0700) && is_private(folder) && can_run_from(folder) &&
           open_folder(arena, folder, false, cache);
}

bool cache_open_temporary(Arena *arena, Cache *cache)
{
    const char *folder = folder_make_temporary(arena, "faber-");
    if (!folder)
        return false;
    bool is_open = open_folder(arena, folder, true, cache);
    cache->held = interrupts_hold();
    if (!is_open)
        cache_close(cache);
    return is_open;
}

void cache_close(Cache *cache)
{
    close(cache->lock_file);
    if (cache->is_temporary) {
        folder_remove(cache->arena, cache->folder);
        interrupts_release(cache->held);
    }
}

/* Locks only save work: on a disk without them, the renames still keep entries whole. */
static bool lock(Cache *cache, off_t byte, short type, bool waits)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return !fcntl(cache->lock_file, waits ? F_SETLKW : F_SETLK, &range);
}

static off_t lock_byte(const char *key)
{
    char digits[8] = {0};
    strncpy(digits, key, sizeof digits - 1);
    return TOTAL_LOCK + 1 + (off_t)strtoul(digits, NULL, 16);
}

/* Covers each file's name, contents and right to run. NULL if one cannot be read. */
static const char *checksum(Arena *arena, const char *folder)
{
    Arena *scratch = arena_create();
    TextList files = {0};
    TextList parts = {0};
    folder_walk(scratch, folder, &files);
    size_t done = 0;
    for (Bytes bytes; done < files.count && file_read(scratch, files.items[done], FILE_SIZE_LIMIT, &bytes);
         done++) {
        VECTOR_PUSH(scratch, &parts, files.items[done] + strlen(folder));
        VECTOR_PUSH(scratch, &parts, access(files.items[done], X_OK) ? "data" : "program");
        VECTOR_PUSH(scratch, &parts, digest_bytes(scratch, bytes));
    }
    const char *digest = done == files.count ? digest_texts(arena, parts.items, parts.count) : NULL;
    arena_destroy(scratch);
    return digest;
}

const char *cache_find(Cache *cache, const char *key)
{
    Arena *arena = cache->arena;
    const char *folder = path_join(arena, cache->folder, key);
    Bytes sealed;
    if (!file_read(arena, path_join(arena, folder, ".checksum"), DIGEST_LENGTH, &sealed))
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
        if (strlen(names.items[i]) == DIGEST_LENGTH && !stat(folder, &status))
            VECTOR_PUSH(cache->arena, &entries,
                        (Entry){names.items[i], status.st_mtime, entry_size(cache->arena, folder)});
    }
    return entries;
}

/* Removes an entry or a draft, unless another process is writing that key. */
static bool remove_if_idle(Cache *cache, const char *name)
{
    if (!lock(cache, lock_byte(name), F_WRLCK, false))
        return false;
    bool is_removed = folder_remove(cache->arena, path_join(cache->arena, cache->folder, name));
    lock(cache, lock_byte(name), F_UNLCK, false);
    return is_removed;
}

static void remove_names_from_length(Cache *cache, size_t least_length)
{
    TextList names = folder_names(cache->arena, cache->folder);
    for (size_t i = 0; i < names.count; i++)
        if (strlen(names.items[i]) >= least_length)
            remove_if_idle(cache, names.items[i]);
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
    if (pwrite(cache->lock_file, &total, sizeof total, 0) != sizeof total)
        errno = 0; /* the next build measures again */
    lock(cache, TOTAL_LOCK, F_UNLCK, false);
}

static bool seal(Arena *arena, const char *draft)
{
    const char *digest = checksum(arena, draft);
    return digest && file_create(path_join(arena, draft, ".checksum"), bytes_of_text(digest), 0600);
}

static const char *write_entry(Cache *cache, const char *key, CacheFiller *fill, void *context)
{
    Arena *arena = cache->arena;
    const char *folder = path_join(arena, cache->folder, key);
    sigset_t held = interrupts_hold();
    const char *draft = folder_make_unique(arena, arena_format(arena, "%s.", folder));
    bool is_written = draft && fill(context, draft) && seal(arena, draft) && folder_remove(arena, folder) &&
                      !rename(draft, folder);
    int cause = errno;
    if (draft && !is_written)
        folder_remove(arena, draft);
    interrupts_release(held);
    errno = cause;
    return is_written ? folder : NULL;
}

static const char *store(Cache *cache, const char *key, bool keeps_intact, CacheFiller *fill, void *context)
{
    lock(cache, lock_byte(key), F_WRLCK, true);
    const char *found = keeps_intact ? cache_find(cache, key) : NULL;
    const char *written = found ? NULL : write_entry(cache, key, fill, context);
    lock(cache, lock_byte(key), F_UNLCK, false);
    if (written) {
        remove_names_from_length(cache, DIGEST_LENGTH + 1); /* abandoned drafts */
        account_for(cache, entry_size(cache->arena, written));
    }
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

CacheUsage cache_usage(Cache *cache)
{
    EntryList entries = list_entries(cache);
    CacheUsage usage = {.entries = entries.count};
    for (size_t i = 0; i < entries.count; i++)
        usage.bytes += entries.items[i].size;
    return usage;
}

void cache_clean(Cache *cache)
{
    remove_names_from_length(cache, DIGEST_LENGTH);
}
