/* program.h: a program's life: its start, arguments, parallel maps, clock and exit. */
#ifndef FABER_VALUES_PROGRAM_H
#define FABER_VALUES_PROGRAM_H

#include "values/list.h"

/* Runs `entry` on a large stack, flushes the output, and returns the status for `main` to return.
 * With FABER_CHECK_LEAKS=1, memory that was never released is reported, with status 1. */
int faber_main(int argc, char **argv, void (*entry)(void));

/* The arguments after the program's name, as a list of text. */
FaberList *faber_arguments(void);

/* The status that faber_main returns: 0 unless this is called. One outside 0…255 traps. */
void faber_set_exit_status(int64_t status);
/* Flushes the output and ends the program now. */
_Noreturn void faber_exit(int64_t status);

/* Seconds since 1970, from a clock that never steps back while the program runs. */
double faber_time_now(void);

/* Calls body(context, begin, end) on ranges that cover 0‥count, on the pool's threads. Bodies may use
 * counted values, allocate and trap: the trap of the lowest index is the one reported. Nests. */
void faber_parallel_map(int64_t count, void (*body)(void *context, int64_t begin, int64_t end),
                        void *context);

#endif
