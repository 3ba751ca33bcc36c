/* output.h: writing a file so that it is, at every moment, either the old one or the whole new one.
 *
 * Bytes go to a temporary file beside it, which is synced and then renamed. A link is followed, and the old
 * file's permissions are kept. What is not a plain file (a pipe, a terminal) is written directly. */
#ifndef FABER_FORMATS_OUTPUT_H
#define FABER_FORMATS_OUTPUT_H

#include "formats/problem.h"

#include <zlib.h>

typedef struct {
    Problem *problem;
    char *target, *temporary;
    int descriptor;
    gzFile writer;
    int64_t position; /* bytes written, before any compression */
} Output;

/* Finish it even if this fails. */
bool faber_output_open(Output *output, const FaberText *path, bool gzipped, Problem *problem);
/* Does nothing once there is a problem. */
void faber_output_write(Output *output, const void *bytes, int64_t size);
/* The low `size` bytes of `value`, least significant first. */
void faber_output_integer(Output *output, uint64_t value, int size);
/* Puts the file in place, or, if there has been a problem, removes what was written. */
bool faber_output_finish(Output *output);

#endif
