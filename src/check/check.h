/* Syntax trees in, the checked program out: names, types, shapes and instantiation. */
#ifndef FABER_CHECK_CHECK_H
#define FABER_CHECK_CHECK_H

#include "base/diagnostics.h"
#include "check/model/data_reader.h"
#include "check/model/device_section.h"
#include "check/model/notes.h"
#include "check/model/program.h"
#include "syntax/tree.h"

typedef struct LoadedFile {
    const TreeFile *file; /* NULL if it could not be had, which the loader has reported */
    const void *package;  /* any identity: files with the same one see each other's `@ internal` items */
} LoadedFile;

/* Finds and parses what `importer` names as `path`: `./util`, `std:nn`, `gradus:loss`, `lib:module`, or the
 * prelude's root `std:prelude/index`. One file must always give the same tree. */
typedef struct Loader {
    void *context;
    LoadedFile (*load)(void *context, const TreeFile *importer, const char *path, Span span);
} Loader;

typedef VECTOR(int64_t) Integers;

/* A host's call of a public function. Parameters are given by their positions. */
typedef struct HostedCall {
    const char *name;
    Integers omitted; /* those that are left to their defaults */
    Integers
        selected;   /* in rising order; if there are any, it asks for their gradients, from an upstream one */
    Integers sizes; /* optional: the value of each size parameter that the given arguments decide */
} HostedCall;

typedef struct CheckOptions {
    Vocabulary *vocabulary; /* the one that every file is parsed with */
    Loader loader;
    DataReader data;
    Notes *notes;                /* optional: filled for an editor */
    const DeviceSection *device; /* if the root is the entry file of a package with `[device]` */
    const HostedCall *hosted;    /* optional */
} CheckOptions;

/* Checks `root` and all that it imports, even after syntax errors. The program may be lowered only if
 * `diagnostics` is still empty. */
Program *check_program(Arena *arena, LoadedFile root, const CheckOptions *options, Diagnostics *diagnostics);

#endif
