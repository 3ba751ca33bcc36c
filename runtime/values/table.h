/* table.h: a hash index from an i64 or text key to a position in lists that the caller keeps.
 *
 * A new key takes the position of a deleted one if there is any, and otherwise the next that was never
 * used, which is the length of the caller's lists. One table holds one kind of key. */
#ifndef FABER_VALUES_TABLE_H
#define FABER_VALUES_TABLE_H

#include "text/text.h"

typedef struct FaberTable FaberTable;

extern FaberTable faber_empty_table;

/* The shared empty table, as a call. */
FaberTable *faber_table_new(void);

int64_t faber_table_count(const FaberTable *table);
/* The positions in use (a list of i64), in the order their keys were inserted. */
FaberList *faber_table_positions(const FaberTable *table);

/* The key's position, or -1. */
int64_t faber_table_find_i64(const FaberTable *table, int64_t key);
int64_t faber_table_find_text(const FaberTable *table, const FaberText *key);

/* Consumes `table`. A key that is there keeps its position and its place in the order. */
void faber_table_insert_i64(FaberTable *table, int64_t key, FaberTable **result, int64_t *position);
void faber_table_insert_text(FaberTable *table, FaberText *key, FaberTable **result, int64_t *position);

/* Consumes `table`. The position is the one that the key had, or -1. O(1). */
void faber_table_delete_i64(FaberTable *table, int64_t key, FaberTable **result, int64_t *position);
void faber_table_delete_text(FaberTable *table, const FaberText *key, FaberTable **result, int64_t *position);

#endif
