/* What the matrix product needs from an instruction set: register tiles, and the copies that feed
 * them. tiles.c is compiled once for each instruction set and element type, and each build
 * gives one FaberTiles. Strides count elements. */
#ifndef FABER_KERNELS_TILES_H
#define FABER_KERNELS_TILES_H

#include <stdint.h>

enum {
    OUTER_ROWS = 6,
    INNER_ROWS = 4,
    PACKED_ROWS = 8, /* OUTER_ROWS, rounded up so that one step of k is copied whole */
};

/* One row of tiles: C <- alpha * A B + beta * C, where A has at most OUTER_ROWS or INNER_ROWS rows.
 *
 * Outer form: B is cut into panels of `panel_columns`, whose rows are contiguous and `b_stride`
 * apart. The columns left over are read from `b_edge`, in whole vectors.
 * Inner form: the rows of A and the columns of B are contiguous, the latter `b_stride` apart. */
typedef struct {
    int64_t rows, columns, depth;
    double alpha, beta;
    const void *a;
    int64_t a_row_stride, a_depth_stride;
    const void *b;
    int64_t b_stride, b_panel_stride;
    const void *b_edge;
    int64_t b_edge_stride;
    void *b_copy; /* if set (and rows is OUTER_ROWS), whole panels are packed here as they are read */
    void *c;
    int64_t c_row_stride;
    int64_t a_ahead; /* if not 0, the next strip of a row-major A, to be prefetched, is this far on */
} FaberStrip;

typedef struct {
    const void *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} FaberBlock;

typedef struct {
    int element_size;
    int lanes;
    int panel_columns;
    void (*outer)(const FaberStrip *strip);
    void (*inner)(const FaberStrip *strip);
    /* Copies a block to rows `stride` apart, each padded with zeros to a whole number of vectors. */
    void (*pack)(const FaberBlock *block, void *packed, int64_t stride);
    /* Copies a whole number of panels, one after another. */
    void (*pack_panels)(const FaberBlock *block, void *packed);
    /* Copies a block of at most OUTER_ROWS rows to columns PACKED_ROWS apart. */
    void (*pack_strip)(const FaberBlock *block, void *packed);
} FaberTiles;

#endif
