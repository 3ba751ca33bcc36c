/* The time and arithmetic of each kernel, for `faber run --profile`. At exit a table of them goes to stderr,
 * and then their totals by the user's call sites. */
#ifndef FABER_PROCESS_PROFILE_H
#define FABER_PROCESS_PROFILE_H

#include "process/call_tree.h"

/* One for each place that runs a kernel; the program sets the first three fields. */
typedef struct FaberProfileRow {
    const char *site, *description;
    FaberCallSite call_site;
    int64_t calls, operations;
    double seconds;
    struct FaberProfileRow *next;
} FaberProfileRow;

void faber_profile_start(void);
/* Pairs may nest, as the kernels of a parallel map do: the outermost takes all the time and arithmetic. */
void faber_profile_begin(void);
void faber_profile_end(FaberProfileRow *row);
/* The time of the present kernel, by a device's own clock. */
void faber_profile_set_seconds(double seconds);
/* Counts a call, of a row that takes no time of its own. */
void faber_profile_note(FaberProfileRow *row);
/* Floating-point operations, from any thread. */
void faber_profile_count(int64_t operations);
void faber_profile_report(void);

#endif
