
/* The `tile` op: the sums of a tile of a matrix product, for a group of 16 × 16 lanes. Both operands are
 * taken as lines that run along k. src/emit/device/products.c defines the element T of the sums, the type
 * Index, the size k with a power of two K_MULTIPLE that divides it, and these for X = A, B.
 *
 *   X_STORED   the element in memory
 *   X_BLOCK    lines whose sums a lane holds; a tile has 16 times as many
 *   X_RUN      how many of those are adjacent
 *   X_ALONG_K  neighbours in memory are along k, so that is how lanes fetch
 *   X_ALIGNED  how many neighbours one aligned load can fetch
 *   X_FULL     every tile is whole on this side
 *   X_start, X_line_stride, X_step_stride, X_lines, and X_first, which is the tile's first line
 */
#define SIDE(X) (16 * X##_BLOCK)
/* Line `i` of the block of a lane, which is one of 16. */
#define OWN_LINE(X, i, lane) (((i) / X##_RUN * 16 + (lane)) * X##_RUN + (i) % X##_RUN)

/* A slab is DEPTH steps of all the tile's lines. A lane fetches its share in LOADS loads of WIDE elements. */
#define SHARE(X) (SIDE(X) * DEPTH / 256)
#define WIDE(X) (X##_ALIGNED < SHARE(X) ? (int)X##_ALIGNED : SHARE(X))
#define LOADS(X) (SHARE(X) / WIDE(X))
/* Where load `i` lies in a slab whose rows, as they are in memory, have this length. */
#define LOAD_ROW(X, i, length) (LANE * WIDE(X) / (length) + (i) * (256 * WIDE(X) / (length)))
#define LOAD_LINE(X, i) (X##_ALONG_K ? LOAD_ROW(X, i, DEPTH) : LANE * WIDE(X) % SIDE(X))
#define LOAD_STEP(X, i) (X##_ALONG_K ? LANE * WIDE(X) % DEPTH : LOAD_ROW(X, i, SIDE(X)))

/* Runs `load` for each load `i`, whose elements start at `offset`, or past the end of k `clear`. Past the
 * edge it loads the last line again, for sums that are never stored. */
#define EACH_LOAD(X, start, clear, load) \
    UNROLL for (int i = 0; i < LOADS(X); i++) \
    { \
        const Index last = X##_lines - (X##_ALONG_K ? 1 : WIDE(X)), wanted = X##_first + LOAD_LINE(X, i); \
        const Index line = X##_FULL || wanted < last ? wanted : last, step = (start) + LOAD_STEP(X, i); \
        const Index offset = X##_start + line * X##_line_stride + step * X##_step_stride; \
        if (K_MULTIPLE % DEPTH == 0 || step < k) { \
            load; \
        } else { \
            clear; \
        } \
    }

#define FETCH(X, tensor, start) \
    EACH_LOAD(X, start, UNROLL for (int j = 0; j < WIDE(X); j++) X##_next[i * WIDE(X) + j] = 0, \
              LOAD_RUN(WIDE(X), X##_next + i * WIDE(X), tensor[offset]))

/* So that lanes that store along k meet different banks. */
#define PITCH(X) (SIDE(X) + 4)

#define STAGE(X, widen) \
    UNROLL for (int i = 0; i < SHARE(X); i++) \
        X##_slab[(side + LOAD_STEP(X, i / WIDE(X))) * PITCH(X) + LOAD_LINE(X, i / WIDE(X)) + \
                 i % WIDE(X) * (X##_ALONG_K ? PITCH(X) : 1)] = widen(X##_next[i]);

/* The largest blocks leave no registers for a deeper slab, and in `f64` no shared memory. */
#define TILE_MEMORY() \
    enum { DEPTH = A_BLOCK * B_BLOCK == (sizeof(T) == 8 ? 16 : 64) ? 8 : 16 }; \
    SHARED(T, A_slab, 2 * DEPTH * PITCH(A)); \
    SHARED(T, B_slab, 2 * DEPTH * PITCH(B))

/* Slabs pass through two sides of shared memory in turn, so one barrier serves each, and the next is fetched
 * into registers while this one is multiplied. A barrier must come before the next tile. */
#define TILE_SUMS(sums, a, widen_a, b, widen_b) \
    A_STORED A_next[SHARE(A)]; \
    B_STORED B_next[SHARE(B)]; \
    UNROLL for (int i = 0; i < A_BLOCK * B_BLOCK; i++) sums[i] = 0; \
    FETCH(A, a, 0) \
    FETCH(B, b, 0) \
    int side = 0; \
    for (Index start = 0; start < k; start += DEPTH, side = DEPTH - side) { \
        STAGE(A, widen_a) \
        STAGE(B, widen_b) \
        BARRIER(); \
        if (start + DEPTH < k) { \
            FETCH(A, a, start + DEPTH) \
            FETCH(B, b, start + DEPTH) \
        } \
        UNROLL for (int step = 0; step < DEPTH; step++) \
        { \
            T a_part[A_BLOCK], b_part[B_BLOCK]; \
            UNROLL for (int i = 0; i < A_BLOCK; i++) a_part[i] = \
                A_slab[(side + step) * PITCH(A) + OWN_LINE(A, i, LANE / 16)]; \
            UNROLL for (int j = 0; j < B_BLOCK; j++) b_part[j] = \
                B_slab[(side + step) * PITCH(B) + OWN_LINE(B, j, LANE % 16)]; \
            UNROLL for (int i = 0; i < A_BLOCK * B_BLOCK; i++) sums[i] += \
                a_part[i / B_BLOCK] * b_part[i % B_BLOCK]; \
        } \
    }

/* Where there are no tensor cores for them, operands of 16 bits are widened as they are staged. */
#ifndef F16_TILE_SUMS
#define F16_TILE_MEMORY TILE_MEMORY
#define F16_TILE_SUMS TILE_SUMS
#endif
#ifndef BF16_TILE_SUMS
#define BF16_TILE_MEMORY TILE_MEMORY
#define BF16_TILE_SUMS TILE_SUMS
#endif
