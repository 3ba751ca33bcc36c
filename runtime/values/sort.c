/* sort.c: every element type maps to unsigned keys of the same order, so one sort serves them all.
 *
 * It compares no two keys by a branch, which on shuffled data would be mispredicted half the time. The
 * leading bits in which the keys differ are packed into one word with each position. Few words are ranked by
 * counting the lesser ones, in vectors; many take a radix sort (Knuth, The Art of Computer Programming 3, 5.2
 * and 5.2.5). Positions that tie in those bits are then sorted in the same way by the bits that are left. */
#include "values/sort.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

enum {
    SLOT_BITS = 6,
    RANKED_LIMIT = 1 << SLOT_BITS, /* near where the two methods take the same time */
    LANES = 4,
    DIGITS = 3,
    NARROW_DIGIT = 8,
    WIDE_DIGIT = 11, /* its counts and the ends of its buckets still fit the nearest caches */
    WIDE_FROM = 4096,
};

#define SIGN_BIT (UINT64_C(1) << 63)

typedef int32_t Lanes __attribute__((vector_size(LANES * sizeof(int32_t))));

typedef struct {
    const uint64_t *keys; /* by position */
    int position_bits;
    uint64_t *spare; /* a word for each position */
    int64_t *starts; /* for each value of each digit */
} Sorter;

/* The leading bits of a key are `(key - least) >> shift`. */
typedef struct {
    uint64_t least;
    int shift, bits;
} Prefix;

static uint64_t unsigned_key(uint64_t value)
{
    return value;
}

static uint64_t signed_key(int64_t value)
{
    return (uint64_t)value ^ SIGN_BIT;
}

/* The magnitude with its sign, so both zeros have one key. Each NaN has that which follows infinity's. */
static uint64_t float_key(uint64_t magnitude, bool is_negative, uint64_t infinity)
{
    uint64_t flip = -(uint64_t)is_negative;
    return (magnitude > infinity ? infinity + 1 : (magnitude ^ flip) - flip) ^ SIGN_BIT;
}

static uint64_t f32_key(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return float_key(bits & INT32_MAX, bits >> 31, 0x7f800000);
}

static uint64_t f64_key(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return float_key(bits & INT64_MAX, bits >> 63, UINT64_C(0x7ff) << 52);
}

#define READ_KEYS(Type, key_of) \
    for (int64_t i = 0; i < count; i++) \
    keys[i] = key_of(((const Type *)values)[i])

static void read_keys(uint64_t *keys, FaberElement element, const void *values, int64_t count)
{
    switch (element) {
    case FABER_BOOL:
    case FABER_U8: READ_KEYS(uint8_t, unsigned_key); break;
    case FABER_U16: READ_KEYS(uint16_t, unsigned_key); break;
    case FABER_U32: READ_KEYS(uint32_t, unsigned_key); break;
    case FABER_U64: READ_KEYS(uint64_t, unsigned_key); break;
    case FABER_I8: READ_KEYS(int8_t, signed_key); break;
    case FABER_I16: READ_KEYS(int16_t, signed_key); break;
    case FABER_I32: READ_KEYS(int32_t, signed_key); break;
    case FABER_I64: READ_KEYS(int64_t, signed_key); break;
    case FABER_F32: READ_KEYS(float, f32_key); break;
    case FABER_F64: READ_KEYS(double, f64_key); break;
    case FABER_F16:
    case FABER_BF16: assert(!"16-bit floats are widened before they are sorted");
    }
}

static int bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

static int digit_bits(int64_t count)
{
    return count < WIDE_FROM ? NARROW_DIGIT : WIDE_DIGIT;
}

static uint64_t prefix_of(Prefix prefix, uint64_t key)
{
    return (key - prefix.least) >> prefix.shift;
}

/* A prefix of at most `most_bits`, and of none if the keys are in order already. */
static Prefix choose_prefix(const uint64_t *keys, const uint64_t *order, int64_t count, int most_bits)
{
    uint64_t least = UINT64_MAX, greatest = 0;
    bool is_sorted = true;
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = keys[order[i]];
        is_sorted &= key >= greatest;
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    int bits = is_sorted ? 0 : bit_length(greatest - least);
    return bits > most_bits ? (Prefix){least, bits - most_bits, most_bits} : (Prefix){least, 0, bits};
}

/* Each of these two sorts `order` by prefix, and leaves the prefix above each position. */

static void rank_by_counting(const Sorter *sorter, Prefix prefix, uint64_t *order, int64_t count)
{
    int32_t words[RANKED_LIMIT + 2 * LANES]; /* all differ, since each ends in its slot */
    uint64_t *given = sorter->spare;
    for (int64_t i = 0; i < count; i++) {
        uint64_t leading = prefix_of(prefix, sorter->keys[order[i]]);
        given[i] = leading << sorter->position_bits | order[i];
        words[i] = (int32_t)(leading << SLOT_BITS | (uint64_t)i);
    }
    memset(words + count, 0, 2 * sizeof(Lanes));
    for (int64_t first = 0; first < count; first += 2 * (int64_t)LANES) {
        Lanes own[2], low = {0}, high = {0};
        memcpy(own, words + first, sizeof own);
        for (int64_t i = 0; i < count; i++) {
            low -= own[0] > words[i];
            high -= own[1] > words[i];
        }
        int32_t ranks[2 * LANES];
        memcpy(ranks, (Lanes[]){low, high}, sizeof ranks);
        for (int64_t lane = 0; lane < 2 * (int64_t)LANES && first + lane < count; lane++)
            order[ranks[lane]] = given[first + lane];
    }
}

static void radix_sort(const Sorter *sorter, Prefix prefix, uint64_t *order, int64_t count)
{
    int digits = (prefix.bits - 1) / digit_bits(count) + 1;
    int width = (prefix.bits - 1) / digits + 1;
    int position_bits = sorter->position_bits;
    uint64_t buckets = UINT64_C(1) << width;
    int64_t *starts = sorter->starts;
    memset(starts, 0, (size_t)digits * buckets * sizeof *starts);
    /* The words go back and forth, and must end in `order`. */
    uint64_t *from = digits % 2 ? sorter->spare : order;
    uint64_t *to = digits % 2 ? order : sorter->spare;
    for (int64_t i = 0; i < count; i++) {
        uint64_t leading = prefix_of(prefix, sorter->keys[order[i]]);
        from[i] = leading << position_bits | order[i];
        starts[leading & (buckets - 1)]++;
        if (digits > 1)
            starts[buckets + (leading >> width & (buckets - 1))]++;
        if (digits > 2)
            starts[2 * buckets + (leading >> width >> width)]++;
    }
    for (int digit = 0; digit < digits; digit++, starts += buckets) {
        int64_t total = 0;
        for (uint64_t bucket = 0; bucket < buckets; bucket++) {
            int64_t size = starts[bucket];
            starts[bucket] = total;
            total += size;
        }
        int shift = position_bits + digit * width;
        for (int64_t i = 0; i < count; i++) {
            uint64_t word = from[i];
            to[starts[word >> shift & (buckets - 1)]++] = word;
        }
        uint64_t *emptied = from;
        from = to;
        to = emptied;
    }
}

/* `order` holds ascending positions. Each level of recursion uses up over 20 bits of the keys. */
static void sort_positions(const Sorter *sorter, uint64_t *order, int64_t count)
{
    int position_bits = sorter->position_bits;
    int most_bits = count <= RANKED_LIMIT ? 31 - SLOT_BITS : DIGITS * digit_bits(count);
    if (most_bits > 64 - position_bits)
        most_bits = 64 - position_bits;
    Prefix prefix = choose_prefix(sorter->keys, order, count, most_bits);
    if (prefix.bits == 0)
        return;
    if (count <= RANKED_LIMIT)
        rank_by_counting(sorter, prefix, order, count);
    else
        radix_sort(sorter, prefix, order, count);
    uint64_t mask = (UINT64_C(1) << position_bits) - 1;
    for (int64_t start = 0, end = 1; start < count; start = end++) {
        uint64_t first = order[start];
        order[start] &= mask;
        for (; prefix.shift > 0 && end < count && (order[end] ^ first) <= mask; end++)
            order[end] &= mask;
        if (end - start > 1)
            sort_positions(sorter, order + start, end - start);
    }
}

int64_t faber_argsort_workspace_bytes(int64_t count)
{
    return (2 * count + ((int64_t)DIGITS << digit_bits(count))) * (int64_t)sizeof(uint64_t);
}

void faber_argsort(FaberElement element, const void *values, int64_t count, int64_t *order, void *workspace)
{
    uint64_t *keys = workspace;
    read_keys(keys, element, values, count);
    for (int64_t i = 0; i < count; i++)
        order[i] = i;
    Sorter sorter = {keys, bit_length((uint64_t)count), keys + count, (int64_t *)keys + 2 * count};
    sort_positions(&sorter, (uint64_t *)order, count);
}
