/* From a program to a native executable, by way of the cache, which holds these kinds of entry, and those of
 * `comptime.h`:
 *
 *   the runtime    its headers and archives, keyed by their contents
 *   an executable  keyed by its C and the toolchain, so an edit that leaves the C alone costs no compile
 *   an object      one piece of a large program (`objects.h`)
 *   a shortcut     keyed by the command, our build and the toolchain: the files that the program was
 *                  read from, and its executable's key. While they are unchanged no stage runs at all.
 */
#ifndef FABER_DRIVER_BUILD_EXECUTABLE_H
#define FABER_DRIVER_BUILD_EXECUTABLE_H

#include "driver/build/cache.h"
#include "driver/build/compilation.h"
#include "driver/build/objects.h"

typedef struct Executable {
    Compilation *compilation;
    const char *name;
    Toolchain toolchain;
    const char *toolchain_identity; /* NULL if there is no C compiler */
    Cache cache;
    bool has_cache;
    const char *key, *path; /* once it is built or found */
    /* Once it is planned. */
    ObjectList objects; /* the main file's is first */
    /* A digest of its code, its data and the shared libraries that it calls, but not of the places of its
     * errors.
     */
    const char *behaviour;
} Executable;

Executable *executable_open(Compilation *compilation, const char *target, ToolchainOptions options);
/* Its path may not last beyond this. */
void executable_close(Executable *executable);

/* `command` stands for everything but files that decides the program's C. */
bool executable_recall(Executable *executable, const char *command);
void executable_remember(Executable *executable, const char *command);

/* `code` is the main file, beside the compilation's pieces. Building is the other two in turn. Each gives
 * false after reporting an error. */
bool executable_build(Executable *executable, const char *code);
bool executable_plan(Executable *executable, const char *code);
bool executable_build_planned(Executable *executable);

/* Closes it and becomes it. Returns only after reporting an error. */
void executable_start(Executable *executable, TextList arguments);

/* Closes it, and copies it out of the cache or reports why it cannot. */
void executable_save(Executable *executable, const char *path);

#endif
