#include "driver/system/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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
    return path_is_same(simple, path) ? simple : path;
}

const char *path_real(Arena *arena, const char *path)
{
    char *real = realpath(path, NULL);
    const char *copy = real ? arena_text(arena, real, strlen(real)) : NULL;
    free(real);
    return copy;
}

const char *path_above(Arena *arena, const char *folder)
{
    const char *parent = path_tidy(arena, path_join(arena, folder, ".."));
    struct stat status;
    return stat(parent, &status) || path_is_same(parent, folder) ? NULL : parent;
}

bool path_is_same(const char *path, const char *other)
{
    struct stat first;
    struct stat second;
    return !stat(path, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
