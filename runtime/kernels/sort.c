/* Every element type maps to unsigned keys of the same order, so one merge sort serves them all. */
#include "kernels/sort.h"

#include <string.h>

#include "kernels/scratch.h"

enum { INSERTION_LIMIT = 12 };

#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct {
    uint64_t key;
    int64_t position;
} Entry;

static uint64_t unsigned_key(uint64_t value, bool descending)
{
    return descending ? ~value : value;
}

static uint64_t signed_key(int64_t value, bool descending)
{
    return unsigned_key((uint64_t)value ^ SIGN_BIT, descending);
}

static uint64_t float_key(double value, bool descending)
{
    if (__builtin_isnan(value))
        return UINT64_MAX;
    uint64_t bits = 0;
    if (value != 0)
        memcpy(&bits, &value, sizeof bits);
    return unsigned_key(bits & SIGN_BIT ? ~bits : bits | SIGN_BIT, descending);
}

static void insertion_sort(Entry *entries, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        Entry entry = entries[i];
        int64_t j = i;
        for (; j > 0 && entries[j - 1].key > entry.key; j--)
            entries[j] = entries[j - 1];
        entries[j] = entry;
    }
}

/* `spare` has room for half the entries. */
static void merge_sort(Entry *entries, int64_t count, Entry *spare)
{
    if (count <= INSERTION_LIMIT) {
        insertion_sort(entries, count);
        return;
    }
    int64_t half = count / 2;
    merge_sort(entries, half, spare);
    merge_sort(entries + half, count - half, spare);
    if (entries[half - 1].key <= entries[half].key)
        return;
    memcpy(spare, entries, (size_t)half * sizeof(Entry));
    const Entry *left = spare;
    const Entry *right = entries + half;
    Entry *out = entries;
    while (left < spare + half && right < entries + count) {
        bool from_right = right->key < left->key; /* unpredictable, so no branch is taken on it */
        *out++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
    memcpy(out, left, (size_t)(spare + half - left) * sizeof(Entry));
}

#define DEFINE_ARGSORT(name, Type, key_of) \
    void faber_argsort_##name(const Type *values, int64_t stride, int64_t count, bool descending, \
                              int64_t *order, int64_t order_stride) \
    { \
        Entry *entries = faber_scratch(FABER_SCRATCH_TASK, (size_t)(count + count / 2) * sizeof(Entry)); \
        for (int64_t i = 0; i < count; i++) \
            entries[i] = (Entry){key_of(values[i * stride], descending), i}; \
        merge_sort(entries, count, entries + count); \
        for (int64_t i = 0; i < count; i++) \
            order[i * order_stride] = entries[i].position; \
    }

DEFINE_ARGSORT(bool, bool, unsigned_key)
DEFINE_ARGSORT(i8, int8_t, signed_key)
DEFINE_ARGSORT(i16, int16_t, signed_key)
DEFINE_ARGSORT(i32, int32_t, signed_key)
DEFINE_ARGSORT(i64, int64_t, signed_key)
DEFINE_ARGSORT(u8, uint8_t, unsigned_key)
DEFINE_ARGSORT(u16, uint16_t, unsigned_key)
DEFINE_ARGSORT(u32, uint32_t, unsigned_key)
DEFINE_ARGSORT(u64, uint64_t, unsigned_key)
DEFINE_ARGSORT(f32, float, float_key)
DEFINE_ARGSORT(f64, double, float_key)
