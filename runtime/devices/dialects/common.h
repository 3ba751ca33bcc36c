
/* What every dialect's kernels may call, beside values/halves.h. */
#define UNROLL _Pragma("unroll")

FUNCTION bool product_overflows_i64(int64_t a, int64_t b)
{
    uint64_t high =
        HIGH_PRODUCT((uint64_t)a, (uint64_t)b) - (a < 0 ? (uint64_t)b : 0UL) - (b < 0 ? (uint64_t)a : 0UL);
    return (int64_t)high != (int64_t)((uint64_t)a * (uint64_t)b) >> 63;
}

/* The runtime's own kernels. They move data in order with the others, so that the host need not wait. */
typedef struct {
    int64_t offsets[2];
    int64_t count;
} CopyWords_2_1;

typedef struct {
    int64_t offsets[1];
    uint32_t data[128];
} PutWords_1_64;

KERNEL void copy_words(OUTPUT(uint32_t, to, 0), INPUT(uint32_t, from, 1), WORDS(CopyWords_2_1, 2))
{
    for (int64_t i = GROUP * LANES + LANE; i < words.count; i += GROUPS * LANES)
        to[words.offsets[0] + i] = from[words.offsets[1] + i];
}

KERNEL void copy_bytes(OUTPUT(uint8_t, to, 0), INPUT(uint8_t, from, 1), WORDS(CopyWords_2_1, 2))
{
    for (int64_t i = GROUP * LANES + LANE; i < words.count; i += GROUPS * LANES)
        to[words.offsets[0] + i] = from[words.offsets[1] + i];
}

/* Written out, since Mesa 22 crashes on an argument that is indexed by a variable. */
#define PUT_2(i) to[i] = words.data[i], to[(i) + 1] = words.data[(i) + 1]
#define PUT_8(i) PUT_2(i), PUT_2((i) + 2), PUT_2((i) + 4), PUT_2((i) + 6)
#define PUT_32(i) PUT_8(i), PUT_8((i) + 8), PUT_8((i) + 16), PUT_8((i) + 24)

KERNEL void put_words(OUTPUT(uint32_t, to, 0), WORDS(PutWords_1_64, 1))
{
    if (LANE == 0) {
        PUT_32(0), PUT_32(32), PUT_32(64), PUT_32(96);
    }
}
