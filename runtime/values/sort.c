/* Every element type maps to unsigned keys of the same order, so one merge sort serves them all. */
#include "values/sort.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

enum { INSERTION_LIMIT = 12 };

#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct {
    uint64_t key;
    int64_t position;
} Entry;

static uint64_t unsigned_key(uint64_t value)
{
    return value;
}

static uint64_t signed_key(int64_t value)
{
    return (uint64_t)value ^ SIGN_BIT;
}

static uint64_t float_key(double value)
{
    if (__builtin_isnan(value))
        return UINT64_MAX;
    uint64_t bits = 0;
    if (value != 0)
        memcpy(&bits, &value, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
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

#define READ_KEYS(Type, key_of) \
    for (int64_t i = 0; i < count; i++) \
        entries[i] = (Entry) \
        { \
            key_of(((const Type *)values)[i]), i \
        }

static void read_keys(Entry *entries, FaberElement element, const void *values, int64_t count)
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
    case FABER_F32: READ_KEYS(float, float_key); break;
    case FABER_F64: READ_KEYS(double, float_key); break;
    case FABER_F16:
    case FABER_BF16: assert(!"16-bit floats are widened before they are sorted");
    }
}

int64_t faber_argsort_workspace_bytes(int64_t count)
{
    return (count + count / 2) * (int64_t)sizeof(Entry);
}

void faber_argsort(FaberElement element, const void *values, int64_t count, int64_t *order, void *workspace)
{
    Entry *entries = workspace;
    read_keys(entries, element, values, count);
    merge_sort(entries, count, entries + count);
    for (int64_t i = 0; i < count; i++)
        order[i] = entries[i].position;
}
