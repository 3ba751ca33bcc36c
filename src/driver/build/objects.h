/* Builds a program from its pieces. The object file of each is an entry of the cache, keyed by its C and the
 * toolchain, so only those that an edit has changed are compiled. */
#ifndef FABER_DRIVER_BUILD_OBJECTS_H
#define FABER_DRIVER_BUILD_OBJECTS_H

#include "driver/build/cache.h"
#include "driver/build/toolchain.h"

typedef struct Object {
    Code code;
    const char *key;
    size_t cost;      /* of compiling it, in proportion to the others' */
    const char *path; /* once it is found or compiled */
} Object;

typedef VECTOR(Object) ObjectList;

/* As `toolchain_build`. */
BuildResult objects_link(const Toolchain *toolchain, Cache *cache, ObjectList objects, const char *runtime,
                         const char *folder, const char *name);

#endif
