/* The outer-product tile: up to six rows of C, each PANEL_VECTORS wide, stay in registers while
 * every step of k adds a column of A (broadcast) times a row of B. With 16 registers that is 12 sums,
 * 2 vectors of B and 1 of A; with 32 it is 24, 4 and 1. */
#ifndef FABER_KERNELS_TILES_OUTER_H
#define FABER_KERNELS_TILES_OUTER_H

#include <stdbool.h>

#include "kernels/tiles.h"
#include "kernels/tiles/vector.h"

#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define PANEL_VECTORS 4
#else
#define PANEL_VECTORS 2
#endif

enum {
    PANEL_COLUMNS = PANEL_VECTORS * LANES,
    ROW_VECTORS = 8, /* a single row needs this many sums to hide the latency of a multiply-add */
    LINE_ELEMENTS = 64 / ELEMENT_BYTES,
};

/* Where a run of equal tiles lies within its strip. */
typedef struct {
    const Element *b;
    int64_t b_stride;
    Element *c;
    int64_t count;
    int64_t last_lanes; /* how much of each row's last vector is stored */
} OuterRun;

INLINE Vector scale_into(const FaberStrip *strip, Vector sum, Vector old)
{
    return multiply_add(splat((Element)strip->beta), old, sum);
}

static __attribute__((noinline)) void finish_ragged(const FaberStrip *strip, const Vector *sums, int rows,
                                                    Element *c, int64_t lanes)
{
    for (int i = 0; i < rows; i++, c += strip->c_row_stride)
        store_first(c, strip->beta == 0 ? sums[i] : scale_into(strip, sums[i], load_first(c, lanes)), lanes);
}

INLINE void outer_finish(const FaberStrip *strip, Vector sums[OUTER_ROWS][ROW_VECTORS], int rows, int vectors,
                         Element *c, int64_t last_lanes)
{
    int64_t stride = strip->c_row_stride;
    bool ragged = last_lanes < LANES;
    bool reads = strip->beta != 0;
    Vector beta = splat((Element)strip->beta);
    Vector alpha = splat((Element)strip->alpha);
    Vector last[OUTER_ROWS];
    UNROLLED
    for (int j = 0; j < vectors; j++) {
        Element *column = c + j * LANES;
        if (j == vectors - 1 && ragged) {
            UNROLLED
            for (int i = 0; i < rows; i++)
                last[i] = sums[i][j] * alpha;
            finish_ragged(strip, last, rows, column, last_lanes);
        } else if (reads) {
            UNROLLED
            for (int i = 0; i < rows; i++)
                store(column + i * stride, multiply_add(beta, load(column + i * stride), sums[i][j] * alpha));
        } else {
            UNROLLED
            for (int i = 0; i < rows; i++)
                store(column + i * stride, sums[i][j] * alpha);
        }
    }
}

INLINE void outer_tiles(const FaberStrip *strip, const OuterRun *run, int rows, int vectors, bool copies)
{
    const int64_t a_row_stride = strip->a_row_stride;
    const int64_t a_depth_stride = strip->a_depth_stride;
    const int64_t b_stride = run->b_stride;
    const int64_t panel_stride = strip->b_panel_stride;
    const int panels = (vectors + PANEL_VECTORS - 1) / PANEL_VECTORS;
    Element *copy = strip->b_copy;
    for (int64_t tile = 0; tile < run->count; tile++) {
        const Element *a = strip->a;
        const Element *b = run->b + tile * panels * panel_stride;
        Element *c = run->c + tile * vectors * LANES;
        if (rows == OUTER_ROWS && strip->a_ahead) /* each tile fetches its share of the lines */
            for (int64_t step = tile * LINE_ELEMENTS; step < strip->depth; step += run->count * LINE_ELEMENTS)
                for (int i = 0; i < rows; i++)
                    __builtin_prefetch(a + strip->a_ahead + i * a_row_stride + step, 0, 2);
        Vector sums[OUTER_ROWS][ROW_VECTORS];
        UNROLLED
        for (int i = 0; i < rows; i++) {
            UNROLLED
            for (int j = 0; j < vectors; j++) {
                sums[i][j] = splat(0);
                if (j * LANES % LINE_ELEMENTS == 0)
                    __builtin_prefetch(c + i * strip->c_row_stride + j * LANES + LINE_ELEMENTS - 1, 1);
            }
        }
#pragma GCC unroll 2
        for (int64_t left = strip->depth; left > 0; left--) {
            Vector row[ROW_VECTORS];
            UNROLLED
            for (int j = 0; j < vectors; j++) {
                row[j] = load(b + j / PANEL_VECTORS * panel_stride + j % PANEL_VECTORS * LANES);
                if (copies)
                    store(copy + j * LANES, row[j]);
                if (copies && j * LANES % LINE_ELEMENTS == 0)
                    __builtin_prefetch(b + 2 * PANEL_COLUMNS + j * LANES, 0, 2);
            }
            UNROLLED
            for (int i = 0; i < rows; i++) {
                Vector factor = splat(a[i * a_row_stride]);
                UNROLLED
                for (int j = 0; j < vectors; j++)
                    sums[i][j] = multiply_add(factor, row[j], sums[i][j]);
            }
            a += a_depth_stride;
            b += b_stride;
            if (copies)
                copy += PANEL_COLUMNS;
        }
        outer_finish(strip, sums, rows, vectors, c, run->last_lanes);
    }
}

typedef void (*OuterKernel)(const FaberStrip *strip, const OuterRun *run);

#define DEFINE_OUTER(name, rows, vectors, copies) \
    static __attribute__((noinline)) void name(const FaberStrip *strip, const OuterRun *run) \
    { \
        outer_tiles(strip, run, rows, vectors, copies); \
    }
#define EACH_HEIGHT(f, vectors) \
    f(1, vectors) f(2, vectors) f(3, vectors) f(4, vectors) f(5, vectors) f(6, vectors)
#if PANEL_VECTORS == 2
#define EACH_OUTER_SHAPE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2)
#else
#define EACH_OUTER_SHAPE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2) EACH_HEIGHT(f, 3) EACH_HEIGHT(f, 4)
#endif
#define DEFINE_OUTER_SHAPE(rows, vectors) DEFINE_OUTER(outer_##rows##x##vectors, rows, vectors, false)
#define LIST_OUTER_SHAPE(rows, vectors) [(rows)-1][(vectors)-1] = outer_##rows##x##vectors,

EACH_OUTER_SHAPE(DEFINE_OUTER_SHAPE)
DEFINE_OUTER(outer_copying, OUTER_ROWS, PANEL_VECTORS, true)
DEFINE_OUTER(outer_single_row, 1, ROW_VECTORS, false)

static const OuterKernel outer_kernels[OUTER_ROWS][PANEL_VECTORS] = {EACH_OUTER_SHAPE(LIST_OUTER_SHAPE)};

static void outer_strip(const FaberStrip *strip)
{
    const OuterKernel *kernels = outer_kernels[strip->rows - 1];
    int64_t panels = strip->columns / PANEL_COLUMNS;
    int64_t edge = strip->columns % PANEL_COLUMNS;
    OuterRun run = {.b = strip->b, .b_stride = strip->b_stride, .c = strip->c, .last_lanes = LANES};
    const int64_t row_panels = ROW_VECTORS / PANEL_VECTORS;
    if (strip->rows == 1 && panels >= row_panels) {
        run.count = panels / row_panels;
        outer_single_row(strip, &run);
        run.b += run.count * row_panels * strip->b_panel_stride;
        run.c += run.count * row_panels * PANEL_COLUMNS;
        panels %= row_panels;
    }
    if (panels > 0) {
        run.count = panels;
        (strip->b_copy ? outer_copying : kernels[PANEL_VECTORS - 1])(strip, &run);
    }
    if (edge > 0) {
        run = (OuterRun){.b = strip->b_edge,
                         .b_stride = strip->b_edge_stride,
                         .c = run.c + panels * PANEL_COLUMNS,
                         .count = 1,
                         .last_lanes = (edge - 1) % LANES + 1};
        kernels[(edge - 1) / LANES](strip, &run);
    }
}

#endif
