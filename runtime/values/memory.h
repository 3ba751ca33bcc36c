/* memory.h: 64-byte-aligned blocks from a recycling pool, and the counters of FABER_STATS.
 *
 * A steady loop is served from blocks that it released before; idle blocks are bounded by the most that
 * was ever in use. Safe on any thread inside a parallel map. Running out of memory traps. */
#ifndef FABER_VALUES_MEMORY_H
#define FABER_VALUES_MEMORY_H

#include "process/trap.h"

#define FABER_ALIGNMENT 64
#define FABER_MAX_BYTES ((int64_t)1 << 40)

/* Uninitialised. A size that is negative or over FABER_MAX_BYTES traps. */
void *faber_workspace_acquire(int64_t bytes) __attribute__((malloc, assume_aligned(FABER_ALIGNMENT)));
/* Accepts NULL. */
void faber_workspace_release(void *workspace);

/* As faber_catch, but a trap releases every block that `body` took. So `body` may put none of them in an
 * older object until it can no longer trap. Older objects keep the counts that it added. It does not nest. */
bool faber_catch_and_release(void (*body)(void *context), void *context, FaberFailure *failure);

extern int64_t faber_kernel_count;

/* Generated code calls this for each kernel that it runs. Those inside a parallel map are not counted. */
static inline void faber_count_kernel(void)
{
    if (!faber_counts_are_shared)
        faber_kernel_count++;
}

typedef struct {
    int64_t allocations; /* blocks obtained from the system */
    int64_t peak_bytes;  /* the most that was held at once, idle blocks included */
    int64_t live_blocks; /* acquired and not yet released */
} FaberMemoryStats;

FaberMemoryStats faber_memory_stats(void);

#endif
