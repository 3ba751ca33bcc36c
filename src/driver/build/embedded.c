#include "driver/build/embedded.h"

#include <string.h>

const EmbeddedFile *embedded_find(const char *name)
{
    for (size_t i = 0; i < embedded_file_count; i++)
        if (!strcmp(embedded_files[i].name, name))
            return &embedded_files[i];
    return NULL;
}

const EmbeddedFile *embedded_next(const char *prefix, const EmbeddedFile *previous)
{
    const EmbeddedFile *end = embedded_files + embedded_file_count;
    for (const EmbeddedFile *file = previous ? previous + 1 : embedded_files; file < end; file++)
        if (!strncmp(file->name, prefix, strlen(prefix)))
            return file;
    return NULL;
}
