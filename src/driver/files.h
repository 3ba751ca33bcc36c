/* Files, folders and paths. What can fail gives false or NULL, and leaves the cause in `errno`. */
#ifndef FABER_DRIVER_FILES_H
#define FABER_DRIVER_FILES_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/vector.h"

typedef struct Bytes {
    const char *data; /* followed by a NUL */
    size_t size;
} Bytes;

typedef VECTOR(const char *) TextList;

/* Fails with EFBIG past `limit` bytes. */
bool file_read(Arena *arena, const char *path, size_t limit, Bytes *contents);
/* Fails with EEXIST rather than overwrite. */
bool file_create(const char *path, Bytes contents, mode_t mode);
/* The file holds either its old contents or the new, whatever happens. A symbolic link is followed,
 * and an existing file keeps its permissions unless `is_executable`. */
bool file_replace(Arena *arena, const char *path, Bytes contents, bool is_executable);
bool file_exists(const char *path);
/* A pipe, a device or a socket. */
bool file_is_stream(const char *path);
bool file_is_same(const char *path, const char *other);

bool folder_exists(const char *path);
/* Makes the missing parents too. */
bool folder_make(Arena *arena, const char *path, mode_t mode);
/* A new private folder whose name is `prefix` and six random characters. */
const char *folder_make_unique(Arena *arena, const char *prefix);
const char *folder_make_temporary(Arena *arena, const char *name);
/* The names inside, sorted; none if it cannot be read. */
TextList folder_names(Arena *arena, const char *path);
/* Adds the path of each file below, sorted, leaving out hidden ones and links to folders. */
void folder_walk(Arena *arena, const char *path, TextList *files);
/* Removes a file, or a folder with all that is in it. Links are not followed. */
bool folder_remove(Arena *arena, const char *path);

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

Bytes bytes_of_text(const char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

#endif
