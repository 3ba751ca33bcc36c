
/* NVIDIA's instructions for 16-bit floats: conversions, and the tile of products.h on tensor cores, with
 * `f32` sums: for `f16` from sm_75, and for `bf16` from sm_80. Which lane holds which element of a fragment
 * is in the PTX ISA, under "Matrix Fragments for mma.m16n8k16 with floating point type", the same for
 * m16n8k8, and "ldmatrix".
 *
 * The eight warps stand 2 × 4 over the tile. Each takes 16 rows in every 32, and a quarter of the columns. */

/* Every GPU converts `f16` in one instruction, which rounds as values/halves.h does. */
#define faber_f16_to_f32 widen_f16
#define faber_f32_to_f16 round_to_f16

FUNCTION float widen_f16(uint16_t bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

FUNCTION uint16_t round_to_f16(float value)
{
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#if __CUDA_ARCH__ >= 750

FUNCTION uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

/* Four matrices of 8 × 8. Lane l has the address of row l % 8 of matrix l / 8, and gets a pair of each in
 * `pairs`. */
template <bool TRANSPOSES> FUNCTION void load_matrices(uint32_t *pairs, uint32_t address)
{
    if (TRANSPOSES)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(address)
                     : "memory");
}

/* These add a 16 × 16 fragment of A, times a 16 × 8 one of B, to a 16 × 8 one of sums. */
FUNCTION void multiply_f16(float *sums, const uint32_t *a, const uint32_t *b)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    UNROLL for (int i = 0; i < 2; i++)
    {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
    }
#endif
}

#if __CUDA_ARCH__ >= 800
FUNCTION void multiply_bf16(float *sums, const uint32_t *a, const uint32_t *b)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#endif

/* The elements of one load, two to a register. */
template <int COUNT> struct Packed {
    Run<uint32_t, COUNT / 2> pairs;
};
template <> struct Packed<1> {
    uint16_t element;
};

/* From sm_80, 4 bytes or more go straight to shared memory, and need no register while they are on their way.
 */
#define IS_DIRECT(count) (__CUDA_ARCH__ >= 800 && (count) > 1)

template <int COUNT> FUNCTION void start_copy(Packed<COUNT> *to, const uint16_t *from)
{
#if __CUDA_ARCH__ >= 800
    if (COUNT == 8)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"(shared_address(to)), "l"(from)
                     : "memory");
    else if (COUNT > 1)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                     :
                     : "r"(shared_address(to)), "l"(from), "n"(COUNT == 2 ? 4 : 8)
                     : "memory");
    else
#endif
        *to = *(const Packed<COUNT> *)from;
}

FUNCTION void finish_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

/* A slab lies as its operand does in memory, and `ldmatrix` transposes one that is not along k. With 16 bytes
 * between its rows, the eight of a matrix meet different banks. */
#define HALF_PITCH(X) ((X##_ALONG_K ? DEPTH : SIDE(X)) + 8)
#define HALF_SLAB(X) ((X##_ALONG_K ? SIDE(X) : DEPTH) * HALF_PITCH(X))
#define HALF_AT(X, line, step) (X##_ALONG_K ? (line)*HALF_PITCH(X) + (step) : (step)*HALF_PITCH(X) + (line))

#define STAGED(X, side, i) \
    ((Packed<WIDE(X)> *)(X##_slab + (side) + HALF_AT(X, LOAD_LINE(X, i), LOAD_STEP(X, i))))
#define FETCHED(X, side, i) (IS_DIRECT(WIDE(X)) ? STAGED(X, side, i) : X##_next + (i))
#define HALF_FETCH(X, tensor, side, start) \
    EACH_LOAD(X, start, *FETCHED(X, side, i) = Packed<WIDE(X)>(), \
              start_copy(FETCHED(X, side, i), tensor + offset))
#define HALF_STAGE(X) \
    UNROLL for (int i = 0; i < (IS_DIRECT(WIDE(X)) ? 0 : LOADS(X)); i++) * STAGED(X, side, i) = X##_next[i];

/* This lane's address for `ldmatrix`, in the matrix with that corner. Its others are a constant further on.
 */
#define FIRST_ROW(X, line, step) shared_address(X##_slab + HALF_AT(X, line, step) + LANE % 8 * HALF_PITCH(X))
#define LOAD_FRAGMENTS(X, pairs, line, step) \
    load_matrices<!X##_ALONG_K>(pairs, X##_row + 2 * side + 2 * HALF_AT(X, line, step))

/* The finished sums pass through the slabs' memory, a band of rows at a time, to the lanes that own them. */
#define BAND_ROWS (16 * A_RUN)
#define BAND_PITCH (SIDE(B) + 8)

#define HALF_TILE_MEMORY() \
    enum { DEPTH = 32 }; \
    enum { SLABS = HALF_SLAB(A) + HALF_SLAB(B), BAND = BAND_ROWS * BAND_PITCH }; \
    SHARED(float, tile_memory, SLABS > BAND ? SLABS : BAND)

#define HAND_OUT(sums, fragments) \
    UNROLL for (int band = 0; band < A_BLOCK / A_RUN; band++) \
    { \
        BARRIER(); \
        UNROLL for (int i = 0; i < A_RUN; i++) UNROLL for (int j = 0; j < B_BLOCK / 2; j++) \
        { \
            const int row = i / 2 * 32 + warp_row + i % 2 * 8 + LANE % 32 / 4; \
            STORE_RUN(2, fragments[band * A_RUN / 2 + i / 2][j] + i % 2 * 2, \
                      tile_memory[row * BAND_PITCH + warp_column + j * 8 + LANE % 4 * 2]); \
        } \
        BARRIER(); \
        UNROLL for (int i = 0; i < A_RUN; i++) UNROLL for (int j = 0; j < B_BLOCK; j += B_RUN) \
        { \
            LOAD_RUN(B_RUN, sums + (band * A_RUN + i) * B_BLOCK + j, \
                     tile_memory[OWN_LINE(A, i, LANE / 16) * BAND_PITCH + OWN_LINE(B, j, LANE % 16)]); \
        } \
    }

/* One `ldmatrix` gives a fragment of A, or the two of B that make a slab's depth. */
#define HALF_TILE_SUMS(sums, a, b, multiply) \
    const int warp_row = LANE / 128 * 16, warp_column = LANE / 32 % 4 * (SIDE(B) / 4), \
              matrix = LANE % 32 / 8; \
    float fragments[A_BLOCK / 2][B_BLOCK / 2][4] = {}; \
    Packed<WIDE(A)> A_next[LOADS(A)]; \
    Packed<WIDE(B)> B_next[LOADS(B)]; \
    uint16_t *const A_slab = (uint16_t *)tile_memory, *const B_slab = A_slab + HALF_SLAB(A); \
    const uint32_t A_row = FIRST_ROW(A, warp_row + matrix % 2 * 8, matrix / 2 * 8); \
    const uint32_t B_row = FIRST_ROW(B, warp_column, matrix * 8); \
    HALF_FETCH(A, a, 0, 0) \
    HALF_FETCH(B, b, 0, 0) \
    int side = 0; \
    for (Index start = 0; start < k; start += DEPTH, side = SLABS - side) { \
        HALF_STAGE(A) \
        HALF_STAGE(B) \
        finish_copies(); \
        BARRIER(); \
        if (start + DEPTH < k) { \
            HALF_FETCH(A, a, SLABS - side, start + DEPTH) \
            HALF_FETCH(B, b, SLABS - side, start + DEPTH) \
        } \
        uint32_t a_pairs[4], b_pairs[B_BLOCK / 2][4]; \
        UNROLL for (int j = 0; j < B_BLOCK / 2; j++) LOAD_FRAGMENTS(B, b_pairs[j], j * 8, 0); \
        UNROLL for (int step = 0; step < DEPTH; step += 16) UNROLL for (int i = 0; i < A_BLOCK / 2; i++) \
        { \
            LOAD_FRAGMENTS(A, a_pairs, i * 32, step); \
            UNROLL for (int j = 0; j < B_BLOCK / 2; j++) \
                multiply(fragments[i][j], a_pairs, b_pairs[j] + step / 8); \
        } \
    } \
    HAND_OUT(sums, fragments)

#define F16_TILE_MEMORY HALF_TILE_MEMORY
#define F16_TILE_SUMS(sums, a, widen_a, b, widen_b) HALF_TILE_SUMS(sums, a, b, multiply_f16)
#if __CUDA_ARCH__ >= 800
#define BF16_TILE_MEMORY HALF_TILE_MEMORY
#define BF16_TILE_SUMS(sums, a, widen_a, b, widen_b) HALF_TILE_SUMS(sums, a, b, multiply_bf16)
#endif
#endif
