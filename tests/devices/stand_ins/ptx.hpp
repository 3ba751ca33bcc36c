// The PTX instructions that faber's kernels write out, from their descriptions in the PTX ISA. The stand-in
// driver has turned each `asm` statement into a call of `ptx`, with its text and its operands in order.
#include <cmath>
#include <cstring>
#include <vector>

namespace instructions {

static char origin_of_shared_memory;

[[noreturn]] static void refuse(const char *text)
{
    fprintf(stderr, "stand-in: sm_%d cannot run %s\n", __CUDA_ARCH__ / 10, text);
    abort();
}

static float from_f16(unsigned short bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf(1024 + fraction, exponent - 25)
                                : ldexpf(fraction, -24);
    return bits >> 15 ? -size : size;
}

static unsigned short to_f16(float value)
{
    if (std::isnan(value))
        return 0x7fff;
    float size = fabsf(value);
    int exponent = size < 0x1p-14f ? -14 : ilogbf(size);
    int bits = size >= 65520 ? 0x7c00 : (exponent + 14) * 1024 + (int)nearbyintf(ldexpf(size, 10 - exponent));
    return bits | std::signbit(value) << 15;
}

// Gives what each lane of this warp has offered. Every lane of the group must call it at once.
template <class Offer> static const Offer *gather(const Offer &offer)
{
    static Offer slots[2][1024];
    int side = lanes::round % 2;
    slots[side][lanes::lane] = offer;
    lanes::barrier();
    return &slots[side][lanes::lane / 32 * 32];
}

// An asynchronous copy arrives only when its lane waits, and its target holds NaNs until then.
struct Copy {
    char *to;
    const void *from;
    int bytes;
};
static std::vector<Copy> copies[1024];

static char *in_shared_memory(const char *text, unsigned address, int alignment)
{
    char *place = &origin_of_shared_memory + (int)address;
    if (reinterpret_cast<unsigned long>(place) % alignment)
        refuse(text);
    return place;
}

struct Fragments {
    float a[8], b[4];
};

// m16n8k8 has the first half of the elements of m16n8k16, in the same places.
static void multiply(float *const sums[4], const unsigned *a, const unsigned *b, int depth, bool is_bf16)
{
    auto element = [=](const unsigned *pairs, int i) {
        unsigned short bits = pairs[i / 2] >> i % 2 * 16;
        return is_bf16 ? __builtin_bit_cast(float, (unsigned)bits << 16) : from_f16(bits);
    };
    Fragments own;
    for (int i = 0; i < depth / 2; i++)
        own.a[i] = element(a, i);
    for (int i = 0; i < depth / 4; i++)
        own.b[i] = element(b, i);
    const Fragments *warp = gather(own);
    for (int i = 0; i < 4; i++) {
        int row = lanes::lane % 32 / 4 + (i < 2 ? 0 : 8), column = lanes::lane % 4 * 2 + (i & 1);
        float sum = *sums[i];
        for (int k = 0; k < depth; k++)
            sum += warp[row % 8 * 4 + k % 8 / 2].a[k / 8 * 4 + row / 8 * 2 + k % 2] *
                   warp[column * 4 + k % 8 / 2].b[k / 8 * 2 + k % 2];
        *sums[i] = sum;
    }
}

} // namespace instructions

static unsigned long __cvta_generic_to_shared(const void *pointer)
{
    return static_cast<const char *>(pointer) - &instructions::origin_of_shared_memory;
}

static void ptx(const char *text, float &value, unsigned short bits)
{
    if (strcmp(text, "cvt.f32.f16 %0, %1;"))
        instructions::refuse(text);
    value = instructions::from_f16(bits);
}

static void ptx(const char *text, unsigned short &bits, float value)
{
    if (strcmp(text, "cvt.rn.f16.f32 %0, %1;"))
        instructions::refuse(text);
    bits = instructions::to_f16(value);
}

static void ptx(const char *text, unsigned address, const void *from, int bytes = 16)
{
    const char *known = bytes == 16 ? "cp.async.cg.shared.global [%0], [%1], 16;" : "cp.async.ca.shared.global [%0], [%1], %2;";
    if (strcmp(text, known) || __CUDA_ARCH__ < 800 || reinterpret_cast<unsigned long>(from) % bytes)
        instructions::refuse(text);
    char *to = instructions::in_shared_memory(text, address, bytes);
    memset(to, 0xff, bytes);
    instructions::copies[lanes::lane].push_back({to, from, bytes});
}

static void ptx(const char *text)
{
    if (strcmp(text, "cp.async.wait_all;") || __CUDA_ARCH__ < 800)
        instructions::refuse(text);
    for (auto [to, from, bytes] : std::exchange(instructions::copies[lanes::lane], {}))
        memcpy(to, from, bytes);
}

static void ptx(const char *text, unsigned &r0, unsigned &r1, unsigned &r2, unsigned &r3, unsigned address)
{
    bool transposes = !strcmp(text, "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];");
    bool is_known = transposes || !strcmp(text, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];");
    const char *start = instructions::in_shared_memory(text, address, 16);
    if (!is_known || __CUDA_ARCH__ < 750)
        instructions::refuse(text);
    struct Row {
        unsigned short at[8];
    };
    const Row *rows = instructions::gather(*reinterpret_cast<const Row *>(start));
    int row = lanes::lane % 32 / 4, column = lanes::lane % 4 * 2;
    for (unsigned *pair : {&r0, &r1, &r2, &r3}) {
        *pair = transposes ? rows[column].at[row] | rows[column + 1].at[row] << 16
                           : rows[row].at[column] | rows[row].at[column + 1] << 16;
        rows += 8;
    }
}

static void ptx(const char *text, float &d0, float &d1, float &d2, float &d3, unsigned a0, unsigned a1, unsigned b0)
{
    if (__CUDA_ARCH__ < 750 ||
        strcmp(text, "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"))
        instructions::refuse(text);
    float *sums[] = {&d0, &d1, &d2, &d3};
    unsigned a[] = {a0, a1};
    instructions::multiply(sums, a, &b0, 8, false);
}

static void ptx(const char *text, float &d0, float &d1, float &d2, float &d3, unsigned a0, unsigned a1, unsigned a2, unsigned a3,
                unsigned b0, unsigned b1)
{
#define M16N8K16(type) \
    "mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
    bool is_bf16 = !strcmp(text, M16N8K16("bf16"));
    if (__CUDA_ARCH__ < 800 || (!is_bf16 && strcmp(text, M16N8K16("f16"))))
        instructions::refuse(text);
    float *sums[] = {&d0, &d1, &d2, &d3};
    unsigned a[] = {a0, a1, a2, a3}, b[] = {b0, b1};
    instructions::multiply(sums, a, b, 16, is_bf16);
}
