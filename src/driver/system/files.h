/* Files and folders. What can fail gives false or NULL, and leaves the cause in `errno`. */
#ifndef FABER_DRIVER_SYSTEM_FILES_H
#define FABER_DRIVER_SYSTEM_FILES_H

#include <sys/types.h>

#include "driver/system/paths.h"

/* Fails with EFBIG past `limit` bytes. */
bool file_read(Arena *arena, const char *path, size_t limit, Bytes *contents);
/* Fails with EEXIST rather than overwrite. */
bool file_create(const char *path, Bytes contents, mode_t mode);
bool file_create_from(const char *path, BytesList parts, mode_t mode);
/* Writes all of it to an open file. */
bool file_write(int descriptor, Bytes contents);
bool file_exists(const char *path);
/* A pipe, a device or a socket. */
bool file_is_stream(const char *path);

bool folder_exists(const char *path);
/* Makes the missing parents too. */
bool folder_make(Arena *arena, const char *path, mode_t mode);
/* The names inside, sorted; none if it cannot be read. */
TextList folder_names(Arena *arena, const char *path);
/* Adds the path of each file below, sorted, leaving out hidden ones and links to folders. */
void folder_walk(Arena *arena, const char *path, TextList *files);
/* Removes a file, or a folder with all that is in it. Links are not followed. */
bool folder_remove(Arena *arena, const char *path);

#endif
