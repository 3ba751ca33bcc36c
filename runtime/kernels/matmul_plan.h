/* How a product is cut up.
 *
 * C is covered by a grid of blocks, which are what an epilogue sees. A task computes a rectangle of
 * blocks, or several whole matrices. It takes k in slices of `depth`; each slice of B stays in the
 * second-level cache while strips of A, a few rows high, pass over it from the first-level cache.
 *
 * Only the size of tasks depends on the number of threads, and it changes no bit of the result. */
#ifndef FABER_KERNELS_MATMUL_PLAN_H
#define FABER_KERNELS_MATMUL_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/matmul.h"
#include "kernels/tiles.h"

typedef enum {
    MATMUL_IN_PLACE,     /* read where it lies */
    MATMUL_PACK_ON_READ, /* the first strip copies it for the others */
    MATMUL_PACK_FIRST,
} MatmulAccess;

typedef struct {
    FaberMatmul product; /* as given, but for a vector's transposition and strides that do not matter */
    bool transposed;     /* rows and columns have changed places */
    const FaberTiles *tiles;

    int64_t depth;
    int64_t spread; /* above 1, full slice i takes steps i, i + spread, ... of k, not adjacent ones */
    MatmulAccess a_access, b_access;
    int64_t block_rows, block_columns;
    int64_t row_blocks, column_blocks; /* the last row of blocks may be up to half as high again */

    int64_t matrix_count;
    int64_t matrix_tasks, row_tasks, column_tasks;
} MatmulPlan;

/* Returns false if the result is empty. `threads` is how many to plan for, or 0 for the pool's. */
bool faber_matmul_plan(MatmulPlan *plan, const FaberMatmul *product, const FaberTiles *tiles, int threads);

/* Plans a product and runs its tasks. False if one of them ran out of memory: a task may not trap. */
bool faber_matmul_blocked(const FaberMatmul *product, const FaberTiles *tiles, int threads);

/* As faber_matmul_f32 or _f64, with tiles that need not be the machine's best. */
void faber_matmul_with(const FaberMatmul *product, const FaberTiles *tiles);

static inline int64_t matmul_least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t matmul_pieces(int64_t size, int64_t piece)
{
    return size <= piece ? 1 : (size + piece - 1) / piece;
}

/* `unit` is a power of two. */
static inline int64_t matmul_round_up(int64_t size, int64_t unit)
{
    return (size + unit - 1) & -unit;
}

#endif
