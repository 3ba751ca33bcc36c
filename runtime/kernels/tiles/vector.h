/* One machine vector of one element type. The build defines VECTOR_BYTES and ELEMENT_BYTES.
 *
 * Intrinsics appear only for what the compiler's vector extensions cannot say: a fused multiply-add
 * that is certain to be fused (so that every tile rounds alike), and masked memory access. */
#ifndef FABER_KERNELS_TILES_VECTOR_H
#define FABER_KERNELS_TILES_VECTOR_H

#include <stdint.h>

#if ELEMENT_BYTES == 4
typedef float Element;
typedef int32_t LaneIndex;
#define BY_ELEMENT(f32, f64) f32
#else
typedef double Element;
typedef int64_t LaneIndex;
#define BY_ELEMENT(f32, f64) f64
#endif

#define LANES (VECTOR_BYTES / ELEMENT_BYTES)
#define INLINE static inline __attribute__((always_inline))

/* For loops over registers, whose counts are constants once inlined. Unrolling them all under a
 * sanitizer would take minutes to compile. */
#if defined(FABER_SANITIZE)
#define UNROLLED
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

typedef Element Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef Element UnalignedVector __attribute__((vector_size(VECTOR_BYTES), aligned(ELEMENT_BYTES), may_alias));
typedef LaneIndex Mask __attribute__((vector_size(VECTOR_BYTES)));

#define EACH_OF_2(f, x, first) f(first, x), f((first) + 1, x)
#define EACH_OF_4(f, x, first) EACH_OF_2(f, x, first), EACH_OF_2(f, x, (first) + 2)
#define EACH_OF_8(f, x, first) EACH_OF_4(f, x, first), EACH_OF_4(f, x, (first) + 4)
#if LANES == 2
#define EACH_LANE(f, x) EACH_OF_2(f, x, 0)
#elif LANES == 4
#define EACH_LANE(f, x) EACH_OF_4(f, x, 0)
#elif LANES == 8
#define EACH_LANE(f, x) EACH_OF_8(f, x, 0)
#else
#define EACH_LANE(f, x) EACH_OF_8(f, x, 0), EACH_OF_8(f, x, 8)
#endif
#define LANE_NUMBER(lane, unused) (lane)
#define LANE_VALUE(lane, value) (value)

#if VECTOR_BYTES == 64 && defined(__AVX512F__)
#define USE_AVX512
#include <immintrin.h>
#elif VECTOR_BYTES == 32 && defined(__AVX2__)
#define USE_AVX2
#include <immintrin.h>
#elif VECTOR_BYTES == 16 && defined(__aarch64__)
#define USE_NEON
#include <arm_neon.h>
#endif

/* Keeps the compiler from loading a value again for each of its uses. */
#if defined(USE_AVX512) || defined(USE_AVX2)
#define IN_REGISTER(value) __asm__("" : "+v"(value))
#else
#define IN_REGISTER(value) (void)(value)
#endif

INLINE Vector splat(Element value)
{
    return (Vector){EACH_LANE(LANE_VALUE, value)};
}

INLINE Vector load(const Element *from)
{
    return *(const UnalignedVector *)from;
}

INLINE void store(Element *to, Vector value)
{
    *(UnalignedVector *)to = value;
}

INLINE Vector multiply_add(Vector a, Vector b, Vector c)
{
#if defined(USE_AVX512)
    return BY_ELEMENT(_mm512_fmadd_ps, _mm512_fmadd_pd)(a, b, c);
#elif defined(USE_AVX2)
    return BY_ELEMENT(_mm256_fmadd_ps, _mm256_fmadd_pd)(a, b, c);
#elif defined(USE_NEON)
    return BY_ELEMENT(vfmaq_f32, vfmaq_f64)(c, a, b);
#else
    return a * b + c;
#endif
}

/* The first `count` lanes (0 to LANES), then zeros. Touches no memory beyond them. */
INLINE Vector load_first(const Element *from, int64_t count)
{
#if defined(USE_AVX512)
    return BY_ELEMENT(_mm512_maskz_loadu_ps, _mm512_maskz_loadu_pd)((1U << count) - 1, from);
#elif defined(USE_AVX2)
    Mask wanted = (Mask){EACH_LANE(LANE_NUMBER, 0)} < (LaneIndex)count;
    return BY_ELEMENT(_mm256_maskload_ps, _mm256_maskload_pd)(from, (__m256i)wanted);
#else
#define LANE_IF_WANTED(lane, unused) ((lane) < count ? from[lane] : 0)
    return (Vector){EACH_LANE(LANE_IF_WANTED, 0)};
#endif
}

/* Stores fewer than LANES lanes. AVX2's masked store is microcoded on AMD, so it is not used. */
INLINE void store_first(Element *to, Vector value, int64_t count)
{
#if defined(USE_AVX512)
    BY_ELEMENT(_mm512_mask_storeu_ps, _mm512_mask_storeu_pd)(to, (1U << count) - 1, value);
#else
    const Element *from = (const Element *)&value;
    UNROLLED
    for (int piece = LANES / 2; piece > 0; piece /= 2) {
        if (count & piece) {
            __builtin_memcpy(to, from, sizeof(Element) * piece);
            to += piece;
            from += piece;
        }
    }
#endif
}

#ifdef __clang__
#define SHUFFLE(x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define SHUFFLE(x, y, ...) __builtin_shuffle(x, y, (Mask){__VA_ARGS__})
#endif
#define EVEN_GROUPS(lane, size) ((lane) & (size) ? LANES + (lane) - (size) : (lane))
#define ODD_GROUPS(lane, size) ((lane) & (size) ? LANES + (lane) : (lane) + (size) % LANES)
#define EXCHANGE_CASE(size) \
    case size: \
        *x = SHUFFLE(first, second, EACH_LANE(EVEN_GROUPS, size)); \
        *y = SHUFFLE(first, second, EACH_LANE(ODD_GROUPS, size)); \
        break

/* Swaps the odd groups of `size` lanes in x with the even groups in y: one round of a transpose. */
INLINE void exchange(Vector *x, Vector *y, int size)
{
    Vector first = *x;
    Vector second = *y;
    switch (size) {
        EXCHANGE_CASE(1);
        EXCHANGE_CASE(2);
        EXCHANGE_CASE(4);
        EXCHANGE_CASE(8);
    default: __builtin_unreachable();
    }
}

enum { ROUNDS = LANES == 2 ? 1 : LANES == 4 ? 2 : LANES == 8 ? 3 : 4 };

INLINE void transpose(Vector rows[LANES])
{
    UNROLLED
    for (int round = 0; round < ROUNDS; round++) {
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (!(i & (1 << round)))
                exchange(&rows[i], &rows[i + (1 << round)], 1 << round);
    }
}

/* Lane i of the result is the sum of the lanes of vectors[i], which are overwritten. */
INLINE Vector sum_each(Vector vectors[LANES])
{
    UNROLLED
    for (int round = 0; round < ROUNDS; round++) {
        UNROLLED
        for (int i = 0; i < LANES; i++) {
            if (i % (2 << round) == 0) {
                exchange(&vectors[i], &vectors[i + (1 << round)], 1 << round);
                vectors[i] += vectors[i + (1 << round)];
            }
        }
    }
    return vectors[0];
}

#endif
