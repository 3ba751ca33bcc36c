#include "driver/lsp/library_copy.h"

#include <string.h>

#include "driver/build/cache.h"
#include "driver/system/digest.h"

typedef struct LibraryCopy {
    Arena *arena;
    const char *name;
    Bytes text;
} LibraryCopy;

static bool fill_copy(void *context, const char *folder)
{
    const LibraryCopy *copy = context;
    return file_create(path_join(copy->arena, folder, copy->name), copy->text, 0400);
}

const char *library_copy_path(Arena *arena, const Source *source)
{
    const char *name = strchr(source->path, ':') + 1;
    LibraryCopy copy = {
        arena, arena_format(arena, "%s.fab", path_name(name)), {source->text, source->length}};
    Cache cache;
    if (!cache_open(arena, &cache))
        return NULL;
    const char *folder =
        cache_obtain(&cache, DIGEST_TEXTS(arena, "library", source->path, source->text), fill_copy, &copy);
    cache_close(&cache);
    return folder ? path_join(arena, folder, copy.name) : NULL;
}

bool library_copy_is_at(Arena *arena, const char *path)
{
    return cache_has_folder(arena, path_folder(arena, path));
}
