/* A C library from exported modules (`ir/export.h`): a header, and one file of C99 that needs no runtime.
 *
 * The printer is the one that prints programs, in the dialect of `dialect.c`. */
#ifndef FABER_EMIT_EXPORT_EXPORT_H
#define FABER_EMIT_EXPORT_EXPORT_H

#include "base/diagnostics.h"
#include "ir/export.h"

/* How both files start, in every release. A file that does may be replaced. */
#define EXPORT_MARK "/* Written by `faber build --lib`."

typedef VECTOR(IrModule *) IrModules;
/* The same functions, made for several targets: the widest vectors first, and plain C last. */
typedef VECTOR(IrModules) LibraryForms;

/* `name` is that of both files, without `.h` or `.c`, and `halves` the text of values/halves.h. False if C
 * cannot have these names. */
bool emit_library(Buffer *header, Buffer *source, const char *name, LibraryForms forms, const char *halves,
                  Diagnostics *diagnostics);

#endif
