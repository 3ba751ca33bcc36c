/* The files inside the binary, named by their place in the repository: `std/nn.fab`, `locales/…`,
 * `docs/errors/check.md`, the runtime's headers, and its archives (`runtime/libz.a`).
 * `cmake/embed.cmake` writes the table. */
#ifndef FABER_DRIVER_BUILD_EMBEDDED_H
#define FABER_DRIVER_BUILD_EMBEDDED_H

#include <stdbool.h>
#include <stddef.h>

/* The conversions of `f16` and `bf16`, which kernels and exports carry as text. */
#define EMBEDDED_HALVES "runtime/values/halves.h"

typedef struct EmbeddedFile {
    const char *name;
    const char *bytes; /* followed by a NUL */
    size_t size;
} EmbeddedFile;

extern const EmbeddedFile embedded_files[];
extern const size_t embedded_file_count;

/* Hashes of everything that this binary was built from, and of the files under `runtime/` alone. */
extern const char embedded_build_id[];
extern const char embedded_runtime_id[];

/* NULL if there is none. */
const EmbeddedFile *embedded_find(const char *name);

/* The next file after `previous` (NULL to start) whose name starts with `prefix`; NULL at the end. */
const EmbeddedFile *embedded_next(const char *prefix, const EmbeddedFile *previous);

#endif
