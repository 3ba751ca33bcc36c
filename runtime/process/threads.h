/* The thread pool.
 *
 * The caller fixes the boundaries of its chunks and the pool only decides who runs each, so results
 * never depend on the number of threads. That number is $FABER_THREADS if it holds a positive
 * integer, and otherwise what the affinity mask and the cgroup's CPU quota allow. Workers start at
 * the first call that needs them, sleep when idle, and start afresh in the child of a fork. If they
 * cannot be created, the work is done by fewer. */
#ifndef FABER_PROCESS_THREADS_H
#define FABER_PROCESS_THREADS_H

#include <stdint.h>

enum { FABER_MAX_THREADS = 256 };

typedef void (*FaberTask)(void *context, int64_t chunk);

/* Calls task(context, chunk) once for each chunk in [0, chunk_count), and returns when all have.
 * A call from inside a task, or made while another thread has the pool, runs inline and in order.
 * A task must return: it may not longjmp out. Sharing work costs about a microsecond, so it pays
 * from roughly ten microseconds of it. */
void faber_parallel(FaberTask task, void *context, int64_t chunk_count);

/* The same, but while the caller has no chunk left and waits for the workers, it calls attend(context) ten
 * times a second. That must return too. */
void faber_parallel_attending(FaberTask task, void (*attend)(void *context), void *context,
                              int64_t chunk_count);

/* How many threads faber_parallel may use, the caller's included. */
int faber_thread_count(void);

/* Overrides that number; 0 goes back to the default. */
void faber_set_thread_count(int count);

#endif
