/* Packages: folders with a `faber.toml`. */
#ifndef FABER_DRIVER_PROJECT_PACKAGE_H
#define FABER_DRIVER_PROJECT_PACKAGE_H

#include "base/toml.h"
#include "check/model/device_section.h"
#include "driver/project/inputs.h"
#include "syntax/locale.h"

#define MANIFEST_NAME "faber.toml"

/* Paths start from the working directory. */
typedef struct Package {
    const char *name;
    const char *folder, *source_folder, *entry;
    const char *locale;            /* or NULL */
    const char *backend;           /* or NULL */
    const char *threads;           /* a count, or NULL */
    const TomlValue *dependencies; /* or NULL; each is a version, or a table whose `path`, if any, is text */
    const DeviceSection *device;   /* or NULL */
} Package;

/* The packages read so far, so that one folder is always one Package. */
typedef struct Packages {
    Inputs *inputs;
    Vocabulary *vocabulary; /* NULL until `packages_vocabulary` */
    Diagnostics *diagnostics;
    Map by_folder;
} Packages;

/* Every locale in the binary, read at the first call: a run that finds its program in the cache needs none.
 */
Vocabulary *packages_vocabulary(Packages *packages);

/* The folder's name, with nothing in it that an import or TOML would need to escape. */
const char *package_default_name(Arena *arena, const char *folder);

/* NULL if `folder` has no manifest. A faulty manifest is reported, and gives a package with defaults. */
const Package *package_at(Packages *packages, const char *folder);

/* The nearest package at or above `folder`, or NULL. */
const Package *package_around(Packages *packages, const char *folder);

#endif
