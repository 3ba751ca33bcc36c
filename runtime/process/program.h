/* program.h: a program's life: its start, its arguments and environment, and its exit. */
#ifndef FABER_PROCESS_PROGRAM_H
#define FABER_PROCESS_PROGRAM_H

#include "values/list.h"

/* Runs `entry` on a large stack, flushes the output, and returns the status for `main` to return.
 * With FABER_CHECK_LEAKS=1, memory that was never released is reported, with status 1. */
int faber_main(int argc, char **argv, void (*entry)(void));

/* The arguments after the program's name, as a list of text. */
FaberList *faber_arguments(void);

/* Whether an environment variable is set, and is neither empty nor 0. */
bool faber_is_switched_on(const char *variable);

/* The status that faber_main returns: 0 unless this is called. One outside 0…255 traps. */
void faber_set_exit_status(int64_t status);
/* Flushes the output and ends the program now. */
_Noreturn void faber_exit(int64_t status);

#endif
