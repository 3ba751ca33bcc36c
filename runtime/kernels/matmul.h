/* Matrix products: C <- alpha * A B + beta * C, in f32 and f64, over any number of batches.
 *
 * A is m x k, B is k x n and C is m x n. Strides count elements; those of A and B may be anything,
 * zero and negative included. C overlaps neither them nor itself. With beta = 0, C is never read.
 * Any size may be 0. The order of summation depends on the problem and the instruction set, never
 * on the number of threads. Each thread keeps its scratch memory, so repeated calls allocate nothing.
 * Running out of memory traps. */
#ifndef FABER_KERNELS_MATMUL_H
#define FABER_KERNELS_MATMUL_H

#include <stdint.h>

enum { FABER_MATMUL_MAX_BATCH_RANK = 6 };

/* Either form is right for any strides; src/passes/matmul_form.h picks the quicker. */
typedef enum {
    FABER_MATMUL_OUTER, /* vectors lie along C, and each step of k adds an outer product */
    FABER_MATMUL_INNER, /* vectors lie along k, and each element of C is a dot product */
} FaberMatmulForm;

typedef struct {
    int64_t size;
    int64_t a_stride, b_stride; /* 0 broadcasts the operand */
    int64_t c_stride;
} FaberMatmulAxis;

/* Called exactly once on each finished block of the result, while it is in cache, from any thread.
 * Element (row + i, column + j) of the matrix numbered `batch` (row-major over the batch axes) is
 * block[i * block_row_stride + j], with alpha and beta applied. The block lies in C if there is one,
 * and may then be overwritten. Blocks do not depend on the number of threads.
 * An epilogue must not write to A or B, nor start another product. */
typedef void (*FaberMatmulEpilogue)(void *context, int64_t batch, int64_t row, int64_t rows, int64_t column,
                                    int64_t columns, const void *block, int64_t block_row_stride);

typedef struct {
    int64_t m, n, k;
    double alpha, beta;
    const void *a;
    int64_t a_row_stride, a_column_stride;
    const void *b;
    int64_t b_row_stride, b_column_stride;
    void *c; /* may be NULL if there is an epilogue; beta then counts as 0 */
    int64_t c_row_stride;
    int batch_rank;
    FaberMatmulAxis batch[FABER_MATMUL_MAX_BATCH_RANK]; /* outermost first */
    FaberMatmulForm form;
    FaberMatmulEpilogue epilogue; /* may be NULL */
    void *context;
} FaberMatmul;

void faber_matmul_f32(const FaberMatmul *product);
void faber_matmul_f64(const FaberMatmul *product);

#endif
