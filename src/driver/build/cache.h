/* The cache: folders of files, each named by a key (a digest) and sealed with a checksum.
 *
 * An entry is written under a temporary name and renamed, so nobody sees half of one, and a damaged
 * one counts as absent. Entries are run as programs, so a folder that another user could write to is
 * never used. Past the size limit, the entries that were used longest ago are removed. */
#ifndef FABER_DRIVER_BUILD_CACHE_H
#define FABER_DRIVER_BUILD_CACHE_H

#include <stdint.h>

#include "driver/system/temporary.h"

typedef struct Cache {
    Arena *arena;
    const char *folder; /* absolute */
    int lock_file;
    bool is_temporary; /* removed on closing */
    Temporary temporary;
} Cache;

/* Where the user's cache belongs, whether or not it exists. NULL if the environment names no place. */
const char *cache_location(Arena *arena);
uint64_t cache_size_limit(void);
/* Whether `folder` is an entry of the user's cache. */
bool cache_has_folder(Arena *arena, const char *folder);

/* Both give false if the cache cannot be used. */
bool cache_open(Arena *arena, Cache *cache);
bool cache_open_temporary(Arena *arena, Cache *cache);
void cache_close(Cache *cache);

/* The folder of an intact entry, or NULL. No other process evicts it until we close the cache. */
const char *cache_find(Cache *cache, const char *key);

/* Writes an entry's files into the empty `folder`; false to give up. */
typedef bool CacheFiller(void *context, const char *folder);

/* Both give the entry's folder, or NULL if `fill` or the disk failed. `cache_obtain` fills only an
 * absent entry, and of several processes that want one, one fills it while the others wait. */
const char *cache_obtain(Cache *cache, const char *key, CacheFiller *fill, void *context);
const char *cache_replace(Cache *cache, const char *key, CacheFiller *fill, void *context);

typedef struct CacheUsage {
    size_t entries;
    uint64_t bytes;
} CacheUsage;

CacheUsage cache_usage(Cache *cache);
/* Removes every entry that is not in use, and gives what they held. */
CacheUsage cache_clean(Cache *cache);

#endif
