/* dist.h: what std/dist.fab calls. Without a transport there is one rank.
 *
 * Before data moves, the ranks compare what each is about to do. So ranks that disagree, or one that has
 * already ended, give an error where MPI alone would hang or mix up buffers. */
#ifndef FABER_DIST_DIST_H
#define FABER_DIST_DIST_H

#include "values/tensor.h"

int64_t faber_dist_rank(void);
int64_t faber_dist_count(void);
void faber_dist_barrier(void);

/* These two consume `tensor`. A sum is of f32 or f64; a broadcast is from rank 0. */
FaberTensor *faber_dist_sum(FaberTensor *tensor);
FaberTensor *faber_dist_broadcast(FaberTensor *tensor);
/* A vector of every rank's elements, in the order of the ranks. */
FaberTensor *faber_dist_gather(const FaberTensor *tensor);

/* Counts and sizes are those of one rank's part. */
typedef struct {
    int rank, count;
    void (*sum)(void *elements, int count, FaberElement element);
    void (*broadcast)(void *bytes, int size);
    void (*gather)(const void *mine, void *all, int size);
    void (*leave)(void);
    void (*abort)(int status);
} FaberTransport;

/* Call it before the program starts. */
void faber_dist_join(FaberTransport joined);

#endif
