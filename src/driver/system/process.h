/* Running other programs, never through a shell. */
#ifndef FABER_DRIVER_SYSTEM_PROCESS_H
#define FABER_DRIVER_SYSTEM_PROCESS_H

#include "driver/system/files.h"

typedef struct ProcessRequest {
    TextList arguments; /* the first is the program's path */
    TextList settings;  /* `NAME=value`, over our own environment */
    double time_limit;  /* in seconds; 0 for none */
} ProcessRequest;

typedef struct ProcessResult {
    bool succeeded;
    bool timed_out;
    int signal;         /* that ended it, or 0 */
    int status;         /* its exit status */
    const char *output; /* stdout and stderr together, or why it could not start */
    double seconds;
} ProcessResult;

/* Its input is empty. Neither it nor what it starts outlives the call, or us. */
ProcessResult process_run(Arena *arena, ProcessRequest request);
/* The same for several, in order and up to `width` at a time, with the time limit of the first. It gives the
 * output of all, and the ending of the first that fails, after which it starts no more. */
ProcessResult process_run_all(Arena *arena, const ProcessRequest *requests, int count, int width);

/* Searches PATH, unless `name` has a slash. NULL if there is no such executable. */
const char *process_find(Arena *arena, const char *name);

#endif
