/* The files that a command leaves for its user. */
#ifndef FABER_DRIVER_BUILD_OUTPUTS_H
#define FABER_DRIVER_BUILD_OUTPUTS_H

#include "driver/build/compilation.h"

typedef struct OutputFile {
    const char *path;
    Bytes contents;
    bool is_program;
    bool makes_folders;
    bool replaces_input; /* otherwise Faber source, and a file that the compilation has read, are refused */
    const char *mark;    /* if not NULL, only a file that starts with this, or is empty, is replaced */
} OutputFile;

/* Each replaces its file in one step (files/draft.h), and none does until all are on the disk. False after
 * reporting an error; the folders that it made are then removed. */
bool outputs_write(Compilation *compilation, const OutputFile *files, size_t count);

#endif
