#include "driver/build/objects.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OBJECT_NAME "piece.o"

typedef VECTOR(Object *) MissingList;

static int compare_costs(const void *left, const void *right)
{
    size_t first = (*(Object *const *)left)->cost, second = (*(Object *const *)right)->cost;
    return (first < second) - (first > second);
}

/* Gives the others, with the costliest first, so that no core is left with a long one at the end. */
static MissingList find_cached(Cache *cache, ObjectList objects)
{
    MissingList missing = {0};
    for (size_t i = 0; i < objects.count; i++) {
        const char *entry = cache_find(cache, objects.items[i].key);
        if (entry)
            objects.items[i].path = path_join(cache->arena, entry, OBJECT_NAME);
        else
            VECTOR_PUSH(cache->arena, &missing, &objects.items[i]);
    }
    if (missing.count)
        qsort(missing.items, missing.count, sizeof(Object *), compare_costs);
    return missing;
}

static BuildResult compile(const Toolchain *toolchain, MissingList missing, const char *runtime,
                           const char *scratch)
{
    Arena *arena = toolchain->arena;
    if (!missing.count)
        return (BuildResult){BUILD_DONE, ""};
    if (!folder_make(arena, scratch, 0700))
        return (BuildResult){BUILD_DISK_FAILED, strerror(errno)};
    Code *files = ARENA_ARRAY(arena, Code, missing.count);
    for (size_t i = 0; i < missing.count; i++) {
        files[i] = missing.items[i]->code;
        missing.items[i]->path = path_join(arena, scratch, arena_format(arena, "%zu.o", i));
    }
    return toolchain_compile(toolchain, files, missing.count, runtime, scratch);
}

typedef struct Move {
    Arena *arena;
    const char *from;
} Move;

static bool fill_object(void *context, const char *folder)
{
    const Move *move = context;
    return !rename(move->from, path_join(move->arena, folder, OBJECT_NAME));
}

BuildResult objects_link(const Toolchain *toolchain, Cache *cache, ObjectList objects, const char *runtime,
                         const char *folder, const char *name)
{
    Arena *arena = toolchain->arena;
    const char *scratch = path_join(arena, folder, ".objects");
    MissingList missing = find_cached(cache, objects);
    BuildResult result = compile(toolchain, missing, runtime, scratch);
    TextList paths = {0};
    for (size_t i = 0; i < objects.count; i++)
        VECTOR_PUSH(arena, &paths, objects.items[i].path);
    if (result.outcome == BUILD_DONE)
        result = toolchain_build(toolchain, (Code){0}, paths, runtime, folder, name);
    /* Only now: the link has shown that they are sound, and a new entry may evict one that it needed. One
     * that cannot be kept is just compiled again. */
    for (size_t i = 0; result.outcome == BUILD_DONE && !cache->is_temporary && i < missing.count; i++)
        cache_obtain(cache, missing.items[i]->key, fill_object, &(Move){arena, missing.items[i]->path});
    folder_remove(arena, scratch);
    return result;
}
