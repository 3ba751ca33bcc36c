/* Working memory for products: buffers of each thread's own, which only grow, and are freed with it. */
#ifndef FABER_KERNELS_SCRATCH_H
#define FABER_KERNELS_SCRATCH_H

#include <stddef.h>

typedef enum {
    FABER_SCRATCH_TASK,   /* used within one task */
    FABER_SCRATCH_SHARED, /* held across a faber_parallel, whose tasks this thread runs too */
    FABER_SCRATCH_COUNT,
} FaberScratchUse;

/* Aligned for any vector, and valid until this thread's next call for the same use. NULL without memory. */
void *faber_scratch(FaberScratchUse use, size_t size);

#endif
