/* Starting a thread with a large stack. */
#ifndef FABER_PROCESS_THREAD_START_H
#define FABER_PROCESS_THREAD_START_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* The stack has `most_bytes`, a power of two, where that can be had. Only the pages that are touched cost
 * memory, but all count against `ulimit -v` and `-d`: under those it shrinks, to no less than 4 MiB, until
 * `sharers` such stacks would take a sixteenth of the limit. */
bool faber_thread_start(pthread_t *thread, size_t most_bytes, int sharers, void *(*run)(void *argument),
                        void *argument);

#endif
