/* Copies of operands into the layouts that the tiles read; kernels/tiles.h has their contracts. */
#ifndef FABER_KERNELS_TILES_PACK_H
#define FABER_KERNELS_TILES_PACK_H

#include "kernels/tiles.h"
#include "kernels/tiles/outer.h"
#include "kernels/tiles/vector.h"

static void pack_row_major(const FaberBlock *block, Element *to, int64_t stride)
{
    const Element *from = block->data;
    const int64_t from_stride = block->row_stride;
    const int64_t odd = block->columns % LANES;
    const int64_t whole = block->columns - odd;
    for (int64_t left = block->rows; left > 0; left--, from += from_stride, to += stride) {
        for (int64_t j = 0; j < whole; j += LANES) {
            Vector value = load(from + j);
            IN_REGISTER(value); /* or the loop becomes a call of memcpy, slow on rows this short */
            store(to + j, value);
        }
        if (odd > 0)
            store(to + whole, load_first(from + whole, odd));
    }
}

/* Transposes a square of which only `rows` x `columns` exists. */
INLINE void pack_square(const Element *from, int64_t from_stride, Element *to, int64_t stride, int64_t rows,
                        int64_t columns)
{
    Vector square[LANES];
    UNROLLED
    for (int j = 0; j < LANES; j++) {
        if (j >= columns)
            square[j] = splat(0);
        else
            square[j] =
                rows == LANES ? load(from + j * from_stride) : load_first(from + j * from_stride, rows);
    }
    transpose(square);
    UNROLLED
    for (int i = 0; i < LANES; i++)
        if (i < rows)
            store(to + i * stride, square[i]);
}

static void pack_column_major(const FaberBlock *block, Element *packed, int64_t stride)
{
    const int64_t from_stride = block->column_stride;
    const int64_t rows = block->rows;
    for (int64_t j = 0; j < block->columns; j += LANES) {
        const Element *from = (const Element *)block->data + j * from_stride;
        int64_t columns = block->columns - j;
        int64_t i = 0;
        if (columns >= LANES)
            for (; i + LANES <= rows; i += LANES)
                pack_square(from + i, from_stride, packed + i * stride + j, stride, LANES, LANES);
        for (; i < rows; i += LANES)
            pack_square(from + i, from_stride, packed + i * stride + j, stride,
                        rows - i < LANES ? rows - i : LANES, columns);
    }
}

static void pack_strided(const FaberBlock *block, Element *to, int64_t stride)
{
    for (int64_t i = 0; i < block->rows; i++, to += stride) {
        const Element *from = (const Element *)block->data + i * block->row_stride;
        store(to + (block->columns - 1) / LANES * LANES, splat(0));
        for (int64_t j = 0; j < block->columns; j++)
            to[j] = from[j * block->column_stride];
    }
}

static void pack_block(const FaberBlock *block, void *packed, int64_t stride)
{
    if (block->column_stride == 1)
        pack_row_major(block, packed, stride);
    else if (block->row_stride == 1)
        pack_column_major(block, packed, stride);
    else
        pack_strided(block, packed, stride);
}

/* Goes through a row-major block in bands, so that both reads and writes come in long runs. */
static void pack_panels(const FaberBlock *block, void *packed)
{
    enum { BAND_ROWS = 8 };
    const int64_t rows = block->rows;
    if (block->column_stride != 1) {
        FaberBlock panel = *block;
        panel.columns = PANEL_COLUMNS;
        for (int64_t j = 0; j < block->columns; j += PANEL_COLUMNS) {
            panel.data = (const Element *)block->data + j * block->column_stride;
            pack_block(&panel, (Element *)packed + j * rows, PANEL_COLUMNS);
        }
        return;
    }
    const int64_t stride = block->row_stride;
    for (int64_t band = 0; band < rows; band += BAND_ROWS) {
        int64_t height = rows - band < BAND_ROWS ? rows - band : BAND_ROWS;
        for (int64_t j = 0; j < block->columns; j += PANEL_COLUMNS) {
            const Element *from = (const Element *)block->data + band * stride + j;
            Element *to = (Element *)packed + j * rows + band * PANEL_COLUMNS;
            for (int64_t i = 0; i < height; i++, from += stride, to += PANEL_COLUMNS) {
                UNROLLED
                for (int v = 0; v < PANEL_COLUMNS; v += LANES) {
                    if (v % LINE_ELEMENTS == 0)
                        __builtin_prefetch(from + BAND_ROWS * stride + v, 0, 2);
                    store(to + v, load(from + v));
                }
            }
        }
    }
}

static void pack_strip(const FaberBlock *block, void *packed)
{
    const Element *from = block->data;
    const int64_t from_stride = block->column_stride;
    Element *to = packed;
    if (block->row_stride == 1 && block->rows == OUTER_ROWS) {
        for (int64_t left = block->columns; left > 0; left--, from += from_stride, to += PACKED_ROWS) {
            __builtin_prefetch(from + OUTER_ROWS + LINE_ELEMENTS, 0, 2); /* for a later strip */
            __builtin_memcpy(to, from, OUTER_ROWS * sizeof(Element));
        }
        return;
    }
    for (int64_t j = 0; j < block->columns; j++, from += from_stride, to += PACKED_ROWS)
        for (int64_t i = 0; i < block->rows; i++)
            to[i] = from[i * block->row_stride];
}

#endif
