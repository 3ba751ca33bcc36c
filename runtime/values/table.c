/* table.c: chained hashing over an array of entries, one for each position.
 *
 * Live entries are also linked in the order of insertion, and deleted ones wait in a free chain. */
#include "values/table.h"

#include "values/destroy.h"
#include "values/pool.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { NONE = -1, MINIMUM_CAPACITY = 8 };

typedef struct {
    uint64_t hash;   /* of an i64 it is a bijection, and so stands for the key */
    FaberText *text; /* NULL for an i64 key, and in a deleted entry */
    int64_t chain;   /* the next entry of its bucket, or of the free chain */
    int64_t earlier, later;
} Entry;

struct FaberTable {
    FaberObject header;
    Entry *entries;   /* `capacity` of them, followed in one block by the buckets */
    int64_t *buckets; /* `capacity` of them, a power of two */
    int64_t capacity, used, count;
    int64_t first, last, free_chain;
};

FaberTable faber_empty_table = {
    .header = FABER_IMMORTAL_HEADER(FABER_KIND_TABLE), .first = NONE, .last = NONE, .free_chain = NONE};

static uint64_t hash_i64(int64_t key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    uint64_t bits = (uint64_t)key;
    bits = (bits ^ (bits >> 32)) * golden_ratio;
    bits = (bits ^ (bits >> 29)) * golden_ratio;
    return bits ^ (bits >> 32);
}

static uint64_t hash_text(const FaberText *key)
{
    return XXH3_64bits(key->bytes, (size_t)key->size);
}

static int64_t block_bytes(int64_t capacity)
{
    return capacity * (int64_t)(sizeof(Entry) + sizeof(int64_t));
}

static int64_t *bucket_of(const FaberTable *table, uint64_t hash)
{
    return &table->buckets[hash & (uint64_t)(table->capacity - 1)];
}

static int64_t find(const FaberTable *table, uint64_t hash, const FaberText *text)
{
    if (table->count == 0)
        return NONE;
    int64_t position = *bucket_of(table, hash);
    for (; position != NONE; position = table->entries[position].chain) {
        const Entry *entry = &table->entries[position];
        if (entry->hash == hash && (!text || faber_text_equal(entry->text, text)))
            break;
    }
    return position;
}

static void add_to_bucket(FaberTable *table, int64_t position)
{
    int64_t *bucket = bucket_of(table, table->entries[position].hash);
    table->entries[position].chain = *bucket;
    *bucket = position;
}

/* Consumes `old`, and gives a unique table of that capacity with the same positions. */
static FaberTable *rebuild(FaberTable *old, int64_t capacity)
{
    Entry *entries = faber_pool_acquire(block_bytes(capacity));
    FaberTable *table = faber_object_new(FABER_KIND_TABLE, sizeof *table);
    *table = (FaberTable){table->header, entries,   (int64_t *)(entries + capacity),
                          capacity,      old->used, old->count,
                          old->first,    old->last, old->free_chain};
    for (int64_t i = 0; i < capacity; i++)
        table->buckets[i] = NONE;
    for (int64_t i = 0; i < table->used; i++) {
        entries[i] = old->entries[i];
        faber_retain(entries[i].text);
    }
    for (int64_t i = table->first; i != NONE; i = entries[i].later)
        add_to_bucket(table, i);
    faber_release(old);
    return table;
}

static void insert(FaberTable *table, uint64_t hash, FaberText *text, FaberTable **result, int64_t *position)
{
    int64_t place = find(table, hash, text);
    if (place == NONE) {
        if (table->count == table->capacity)
            table = rebuild(table, table->capacity ? 2 * table->capacity : MINIMUM_CAPACITY);
        else if (!faber_is_unique(table))
            table = rebuild(table, table->capacity);
        place = table->free_chain;
        if (place == NONE)
            place = table->used++;
        else
            table->free_chain = table->entries[place].chain;
        table->entries[place] = (Entry){hash, faber_retain(text), NONE, table->last, NONE};
        add_to_bucket(table, place);
        *(table->last == NONE ? &table->first : &table->entries[table->last].later) = place;
        table->last = place;
        table->count++;
    }
    *result = table;
    *position = place;
}

static void delete_at(FaberTable *table, int64_t place, FaberTable **result, int64_t *position)
{
    if (place != NONE) {
        if (!faber_is_unique(table))
            table = rebuild(table, table->capacity);
        Entry *entry = &table->entries[place];
        int64_t *link = bucket_of(table, entry->hash);
        while (*link != place)
            link = &table->entries[*link].chain;
        *link = entry->chain;
        *(entry->earlier == NONE ? &table->first : &table->entries[entry->earlier].later) = entry->later;
        *(entry->later == NONE ? &table->last : &table->entries[entry->later].earlier) = entry->earlier;
        faber_release(entry->text);
        entry->text = NULL;
        entry->chain = table->free_chain;
        table->free_chain = place;
        table->count--;
    }
    *result = table;
    *position = place;
}

void faber_table_free(FaberTable *table, FaberObject **dead)
{
    for (int64_t i = 0; i < table->used; i++)
        faber_release_later(table->entries[i].text, dead);
    faber_pool_release(table->entries, block_bytes(table->capacity));
    faber_pool_release(table, sizeof *table);
}

FaberTable *faber_table_new(void)
{
    return &faber_empty_table;
}

int64_t faber_table_count(const FaberTable *table)
{
    return table->count;
}

FaberList *faber_table_positions(const FaberTable *table)
{
    FaberList *positions = faber_list_new(table->count, sizeof(int64_t), false);
    for (int64_t i = table->first; i != NONE; i = table->entries[i].later)
        ((int64_t *)positions->data)[positions->length++] = i;
    return positions;
}

int64_t faber_table_find_i64(const FaberTable *table, int64_t key)
{
    return find(table, hash_i64(key), NULL);
}

int64_t faber_table_find_text(const FaberTable *table, const FaberText *key)
{
    return find(table, hash_text(key), key);
}

void faber_table_insert_i64(FaberTable *table, int64_t key, FaberTable **result, int64_t *position)
{
    insert(table, hash_i64(key), NULL, result, position);
}

void faber_table_insert_text(FaberTable *table, FaberText *key, FaberTable **result, int64_t *position)
{
    insert(table, hash_text(key), key, result, position);
}

void faber_table_delete_i64(FaberTable *table, int64_t key, FaberTable **result, int64_t *position)
{
    delete_at(table, faber_table_find_i64(table, key), result, position);
}

void faber_table_delete_text(FaberTable *table, const FaberText *key, FaberTable **result, int64_t *position)
{
    delete_at(table, faber_table_find_text(table, key), result, position);
}
