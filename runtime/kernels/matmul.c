/* The way in to the matrix product. Threads usually share out C (kernels/matmul_plan.h). A small C
 * with a very long k, such as a dot product or the gradient of a filter, has too little to share, so
 * its k is cut into parts by its sizes alone, and their products are added in order. */
#include "kernels/matmul.h"

#include <stdatomic.h>
#include <stddef.h>

#include "kernels/machine.h"
#include "kernels/matmul_plan.h"
#include "kernels/scratch.h"
#include "process/threads.h"
#include "process/trap.h"

enum {
    SMALL_RESULT = 1 << 13, /* elements */
    SMALL_SIDE = 512,
    PART_DEPTH = 1024, /* the least k of a part */
    PART_WORK = 1 << 18,
    MOST_PARTS = 32,
    LINE_BYTES = 64,
};

typedef struct {
    const FaberMatmul *product;
    const FaberTiles *tiles;
    int64_t count, depth;
    char *results; /* each part's m x n matrix, `result_bytes` apart */
    int64_t result_bytes;
    atomic_bool lacks_memory;
} Parts;

/* A power of two, which shares evenly among the usual numbers of threads. */
static int64_t part_count(const FaberMatmul *product)
{
    const int64_t m = product->m;
    const int64_t n = product->n;
    if (product->k < 2 * PART_DEPTH || m == 0 || n == 0 || m > SMALL_SIDE || n > SMALL_SIDE ||
        m * n > SMALL_RESULT)
        return 1;
    for (int axis = 0; axis < product->batch_rank; axis++)
        if (product->batch[axis].size != 1)
            return 1;
    int64_t depth = PART_DEPTH + PART_WORK / (m * n + 4 * (m + n));
    int64_t count = 1;
    while (count < MOST_PARTS && product->k / (2 * count) >= depth)
        count *= 2;
    return count;
}

static void run_part(void *context, int64_t index)
{
    Parts *parts = context;
    const int64_t size = parts->tiles->element_size;
    const int64_t first = index * parts->depth;
    FaberMatmul part = *parts->product;
    part.k = matmul_least(parts->depth, part.k - first);
    part.a = (const char *)part.a + first * part.a_column_stride * size;
    part.b = (const char *)part.b + first * part.b_row_stride * size;
    part.c = parts->results + index * parts->result_bytes;
    part.c_row_stride = part.n;
    part.beta = 0;
    part.epilogue = NULL;
    if (!faber_matmul_blocked(&part, parts->tiles, 1))
        atomic_store(&parts->lacks_memory, true);
}

/* Adds every part to the first, then that to beta * C. */
#define DEFINE_ADD_PARTS(name, Element) \
    static void name(const Parts *parts) \
    { \
        const FaberMatmul *product = parts->product; \
        const int64_t stride = parts->result_bytes / (int64_t)sizeof(Element); \
        Element *restrict total = (Element *)parts->results; \
        for (int64_t part = 1; part < parts->count; part++) \
            for (int64_t i = 0; i < product->m * product->n; i++) \
                total[i] += total[part * stride + i]; \
        const Element beta = (Element)product->beta; \
        for (int64_t i = 0; product->c && i < product->m; i++, total += product->n) { \
            Element *row = (Element *)product->c + i * product->c_row_stride; \
            for (int64_t j = 0; j < product->n; j++) \
                row[j] = beta == 0 ? total[j] : beta * row[j] + total[j]; \
        } \
    }

DEFINE_ADD_PARTS(add_parts_f32, float)
DEFINE_ADD_PARTS(add_parts_f64, double)

static bool multiply(const FaberMatmul *product, const FaberTiles *tiles)
{
    Parts parts = {.product = product, .tiles = tiles, .count = part_count(product)};
    if (parts.count == 1)
        return faber_matmul_blocked(product, tiles, 0);
    parts.depth = matmul_round_up(matmul_pieces(product->k, parts.count), tiles->lanes);
    parts.result_bytes = matmul_round_up(product->m * product->n * tiles->element_size, LINE_BYTES);
    parts.results = faber_scratch(FABER_SCRATCH_SHARED, (size_t)(parts.count * parts.result_bytes));
    if (!parts.results)
        return false;
    faber_parallel(run_part, &parts, parts.count);
    if (atomic_load(&parts.lacks_memory))
        return false;
    (tiles->element_size == sizeof(float) ? add_parts_f32 : add_parts_f64)(&parts);
    if (product->epilogue)
        product->epilogue(product->context, 0, 0, product->m, 0, product->n,
                          product->c ? product->c : parts.results,
                          product->c ? product->c_row_stride : product->n);
    return true;
}

void faber_matmul_with(const FaberMatmul *product, const FaberTiles *tiles)
{
    if (!multiply(product, tiles))
        faber_trap_out_of_memory("the buffers of a matrix product");
}

void faber_matmul_f32(const FaberMatmul *product)
{
    faber_matmul_with(product, faber_machine()->f32);
}

void faber_matmul_f64(const FaberMatmul *product)
{
    faber_matmul_with(product, faber_machine()->f64);
}
