/* Working memory for kernels: one buffer a thread, which only grows, and is freed with its thread. */
#ifndef FABER_KERNELS_SCRATCH_H
#define FABER_KERNELS_SCRATCH_H

#include <stddef.h>

/* Aligned for any vector, and valid until this thread's next call. Never NULL: running out of
 * memory ends the program with a message. */
void *faber_scratch(size_t size);

#endif
