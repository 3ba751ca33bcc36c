#include "driver/project/targets.h"

#include <string.h>

const char *target_by_default(Arena *arena)
{
    const char *folder = ".";
    while (folder && !file_exists(path_join(arena, folder, MANIFEST_NAME)))
        folder = path_above(arena, folder);
    return folder;
}

const Package *target_package(Compilation *compilation, const char *target)
{
    if (!strcmp(path_name(target), MANIFEST_NAME))
        return package_at(&compilation->packages, path_folder(compilation->arena, target));
    return folder_exists(target) ? package_at(&compilation->packages, target) : NULL;
}

const char *target_entry(Compilation *compilation, const char *target)
{
    const Package *package = target_package(compilation, target);
    if (compilation_failed(compilation))
        return NULL;
    if (!package && folder_exists(target))
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_NO_MANIFEST, target),
                                    MESSAGE(MESSAGE_NO_MANIFEST_HELP));
    else if (package && !file_exists(package->entry))
        compilation_error_with_help(compilation,
                                    MESSAGE(MESSAGE_NO_ENTRY_FILE, package->name, package->entry),
                                    MESSAGE(MESSAGE_NO_ENTRY_FILE_HELP));
    else
        return package ? package->entry : target;
    return NULL;
}

static void add_sources(Arena *arena, const char *folder, TextList *sources)
{
    TextList files = {0};
    folder_walk(arena, folder, &files);
    for (size_t i = 0; i < files.count; i++)
        if (text_ends_with(files.items[i], ".fab"))
            VECTOR_PUSH(arena, sources, files.items[i]);
}

static void add_target(Compilation *compilation, const char *target, TextList *sources)
{
    Arena *arena = compilation->arena;
    size_t error_count = compilation->diagnostics.errors.count;
    const Package *package = target_package(compilation, target);
    if (compilation->diagnostics.errors.count > error_count)
        return;
    if (!package && !folder_exists(target)) {
        VECTOR_PUSH(arena, sources, target);
        return;
    }
    size_t count = sources->count;
    const char *folder = package ? package->source_folder : target;
    add_sources(arena, folder, sources);
    const char *tests = package ? path_join(arena, package->folder, "tests") : NULL;
    if (package && !path_is_same(folder, package->folder) && !path_is_same(folder, tests))
        add_sources(arena, tests, sources);
    if (sources->count == count)
        compilation_error(compilation, MESSAGE(MESSAGE_NO_SOURCE_FILES, folder));
}

TextList target_files(Compilation *compilation, TextList targets)
{
    TextList sources = {0};
    for (size_t i = 0; i < targets.count; i++)
        add_target(compilation, targets.items[i], &sources);
    return sources;
}
