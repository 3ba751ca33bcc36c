/* An editor opens only files, so a module inside the binary is shown as a read-only copy in the cache. */
#ifndef FABER_DRIVER_LSP_LIBRARY_COPY_H
#define FABER_DRIVER_LSP_LIBRARY_COPY_H

#include "base/source.h"

/* Writes the copy if need be. NULL if the cache cannot be used. */
const char *library_copy_path(Arena *arena, const Source *source);
bool library_copy_is_at(Arena *arena, const char *path);

#endif
