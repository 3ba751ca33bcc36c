/* Taking paths apart, and putting them together. */
#ifndef FABER_DRIVER_SYSTEM_PATHS_H
#define FABER_DRIVER_SYSTEM_PATHS_H

#include "driver/system/text.h"

/* An absolute `name` stands alone. Each `./` is dropped, and `..` is kept, since links may be involved. */
const char *path_join(Arena *arena, const char *folder, const char *name);
const char *path_folder(Arena *arena, const char *path);
const char *path_name(const char *path);
/* The name without its folder and its extension. */
const char *path_stem(Arena *arena, const char *path);
/* Drops each `name/..`, looking at no disk. */
const char *path_simplify(Arena *arena, const char *path);
/* The same, unless links make that another file. */
const char *path_tidy(Arena *arena, const char *path);
/* Absolute and free of links; NULL if there is no such file. */
const char *path_real(Arena *arena, const char *path);
/* The folder that holds `folder` on the disk; NULL at the top. */
const char *path_above(Arena *arena, const char *folder);
/* Whether both exist, and are one file. */
bool path_is_same(const char *path, const char *other);

#endif
