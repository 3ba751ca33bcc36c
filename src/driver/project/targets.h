/* From what the command line names (a file, a package, its manifest, a folder) to source files. */
#ifndef FABER_DRIVER_PROJECT_TARGETS_H
#define FABER_DRIVER_PROJECT_TARGETS_H

#include "driver/build/compilation.h"

/* The nearest folder at or above the working directory that has a manifest, or NULL. */
const char *target_by_default(Arena *arena);

/* The package that `target` names, or NULL if it is a source file or a plain folder. */
const Package *target_package(Compilation *compilation, const char *target);

/* The file itself, or a package's entry. NULL after an error. */
const char *target_entry(Compilation *compilation, const char *target);

/* For each target: the file itself, every source file under a plain folder, or those of a package's source
 * and `tests` folders. */
TextList target_files(Compilation *compilation, TextList targets);

#endif
