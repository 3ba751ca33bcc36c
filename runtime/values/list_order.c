/* list_order.c: the stable ascending order of a list's elements. */
#include "kernels/sort.h"
#include "values/memory.h"
#include "values/text.h"

#include <stdlib.h>

static FaberList *new_positions(int64_t count)
{
    FaberList *positions = faber_list_new(count, sizeof(int64_t), false);
    positions->length = count;
    return positions;
}

FaberList *faber_list_order_i64(const FaberList *keys)
{
    FaberList *order = new_positions(keys->length);
    faber_argsort_i64((const int64_t *)keys->data, 1, keys->length, false, (int64_t *)order->data, 1);
    return order;
}

FaberList *faber_list_order_u64(const FaberList *keys)
{
    FaberList *order = new_positions(keys->length);
    faber_argsort_u64((const uint64_t *)keys->data, 1, keys->length, false, (int64_t *)order->data, 1);
    return order;
}

FaberList *faber_list_order_f64(const FaberList *keys)
{
    FaberList *order = new_positions(keys->length);
    faber_argsort_f64((const double *)keys->data, 1, keys->length, false, (int64_t *)order->data, 1);
    return order;
}

typedef struct {
    const FaberText *key;
    int64_t position;
} PlacedText;

static int compare_placed_text(const void *left, const void *right)
{
    const PlacedText *a = left;
    const PlacedText *b = right;
    int order = (int)faber_text_compare(a->key, b->key);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

FaberList *faber_list_order_text(const FaberList *keys)
{
    PlacedText *placed = faber_workspace_acquire(keys->length * (int64_t)sizeof *placed);
    for (int64_t i = 0; i < keys->length; i++)
        placed[i] = (PlacedText){((FaberText **)keys->data)[i], i};
    qsort(placed, (size_t)keys->length, sizeof *placed, compare_placed_text);
    FaberList *order = new_positions(keys->length);
    for (int64_t i = 0; i < keys->length; i++)
        ((int64_t *)order->data)[i] = placed[i].position;
    faber_workspace_release(placed);
    return order;
}
