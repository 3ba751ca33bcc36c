/* The inner-product tile: up to 4 x 3 dot products advance together, a vector of k at a time, and
 * their lanes are added at the end. That last step is the price of never padding m or n. */
#ifndef FABER_KERNELS_TILES_INNER_H
#define FABER_KERNELS_TILES_INNER_H

#include <stdbool.h>

#include "kernels/tiles.h"
#include "kernels/tiles/vector.h"

enum {
    INNER_COLUMNS = 3,
    INNER_SUMS = (INNER_ROWS * INNER_COLUMNS + LANES - 1) / LANES * LANES,
};

/* Adds `lanes` steps of k to each of the sums. */
INLINE void inner_step(Vector *sums, int rows, int columns, const Element *a, int64_t a_stride,
                       const Element *b, int64_t b_stride, bool whole, int64_t lanes)
{
    Vector column[INNER_COLUMNS];
    UNROLLED
    for (int j = 0; j < columns; j++)
        column[j] = whole ? load(b + j * b_stride) : load_first(b + j * b_stride, lanes);
    UNROLLED
    for (int i = 0; i < rows; i++) {
        Vector row = whole ? load(a + i * a_stride) : load_first(a + i * a_stride, lanes);
        IN_REGISTER(row);
        UNROLLED
        for (int j = 0; j < columns; j++)
            sums[i * columns + j] = multiply_add(row, column[j], sums[i * columns + j]);
    }
}

INLINE void inner_tiles(const FaberStrip *strip, int64_t first_column, int64_t count, int rows, int columns)
{
    const int64_t a_stride = strip->a_row_stride;
    const int64_t b_stride = strip->b_stride;
    const int vectors = (rows * columns + LANES - 1) / LANES;
    for (int64_t tile = 0; tile < count; tile++) {
        const Element *a = strip->a;
        const Element *b = (const Element *)strip->b + (first_column + tile * columns) * b_stride;
        Element *c = (Element *)strip->c + first_column + tile * columns;
        Vector sums[INNER_SUMS];
        UNROLLED
        for (int i = 0; i < INNER_SUMS; i++)
            sums[i] = splat(0);

        /* The odd steps come first, so that nothing but the sums is live after the main loop. */
        int64_t odd = strip->depth % LANES;
        int64_t whole = strip->depth - odd;
        if (odd > 0)
            inner_step(sums, rows, columns, a + whole, a_stride, b + whole, b_stride, false, odd);
        for (int64_t step = 0; step < whole; step += LANES)
            inner_step(sums, rows, columns, a + step, a_stride, b + step, b_stride, true, LANES);

        Element totals[INNER_SUMS];
        UNROLLED
        for (int i = 0; i < vectors; i++)
            store(totals + i * LANES, sum_each(sums + i * LANES) * (Element)strip->alpha);
        const Element beta = (Element)strip->beta;
        for (int i = 0; i < rows; i++, c += strip->c_row_stride) {
            UNROLLED
            for (int j = 0; j < columns; j++)
                c[j] = beta == 0 ? totals[i * columns + j] : beta * c[j] + totals[i * columns + j];
        }
    }
}

typedef void (*InnerKernel)(const FaberStrip *strip, int64_t first_column, int64_t count);

#define EACH_WIDTH(f, rows) f(rows, 1) f(rows, 2) f(rows, 3)
#define EACH_INNER_SHAPE(f) EACH_WIDTH(f, 1) EACH_WIDTH(f, 2) EACH_WIDTH(f, 3) EACH_WIDTH(f, 4)
#define DEFINE_INNER_SHAPE(rows, columns) \
    static void inner_##rows##x##columns(const FaberStrip *strip, int64_t first_column, int64_t count) \
    { \
        inner_tiles(strip, first_column, count, rows, columns); \
    }
#define LIST_INNER_SHAPE(rows, columns) [(rows)-1][(columns)-1] = inner_##rows##x##columns,

EACH_INNER_SHAPE(DEFINE_INNER_SHAPE)

static const InnerKernel inner_kernels[INNER_ROWS][INNER_COLUMNS] = {EACH_INNER_SHAPE(LIST_INNER_SHAPE)};

static void inner_strip(const FaberStrip *strip)
{
    const InnerKernel *kernels = inner_kernels[strip->rows - 1];
    int64_t whole = strip->columns / INNER_COLUMNS;
    int64_t edge = strip->columns % INNER_COLUMNS;
    if (edge == 1 && whole > 0) { /* 2 + 2 columns are quicker than 3 + 1 */
        kernels[INNER_COLUMNS - 1](strip, 0, whole - 1);
        kernels[1](strip, strip->columns - 4, 2);
        return;
    }
    if (whole > 0)
        kernels[INNER_COLUMNS - 1](strip, 0, whole);
    if (edge > 0)
        kernels[edge - 1](strip, strip->columns - edge, 1);
}

#endif
