/* output.h: a stream of bytes, gzipped or not, that replaces a file in one step (draft.h). */
#ifndef FABER_FILES_OUTPUT_H
#define FABER_FILES_OUTPUT_H

#include "files/draft.h"
#include "files/problem.h"
#include "process/trap.h"

#include <zlib.h>

typedef struct {
    Problem *problem;
    Draft draft;
    gzFile writer;
    int64_t position; /* bytes written, before any compression */
    FaberCleanup cleanup;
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
