/* order.c: the stable ascending order of a list, or of a tensor's rows. */
#include "text/text.h"
#include "values/memory.h"
#include "values/parallel_map.h"
#include "values/sort.h"

#include <stdlib.h>

enum { ELEMENTS_PER_TASK = 8192 };

typedef struct {
    const FaberTensor *keys;
    int64_t *order;
    int64_t row_size, task_size; /* in elements; a task is whole rows */
} RowSort;

static void sort_rows(void *context, int64_t first_task, int64_t end_task)
{
    const RowSort *sort = context;
    const FaberTensor *keys = sort->keys;
    void *workspace = faber_workspace_acquire(faber_argsort_workspace_bytes(sort->row_size));
    int64_t end = end_task * sort->task_size < keys->count ? end_task * sort->task_size : keys->count;
    for (int64_t start = first_task * sort->task_size; start < end; start += sort->row_size)
        faber_argsort(keys->element, (const char *)keys->data + start * keys->element_size, sort->row_size,
                      sort->order + start, workspace);
    faber_workspace_release(workspace);
}

FaberTensor *faber_tensor_argsort(const FaberTensor *tensor)
{
    FaberTensor *order = faber_tensor_new(FABER_I64, tensor->rank, tensor->shape);
    if (tensor->count == 0)
        return order;
    int64_t row_size = tensor->rank > 0 ? tensor->shape[tensor->rank - 1] : 1;
    RowSort sort = {tensor, order->data, row_size, (ELEMENTS_PER_TASK / row_size + 1) * row_size};
    faber_parallel_map((tensor->count - 1) / sort.task_size + 1, sort_rows, &sort);
    return order;
}

static FaberList *new_positions(int64_t count)
{
    FaberList *positions = faber_list_new(count, sizeof(int64_t), false);
    positions->length = count;
    return positions;
}

static FaberList *order_numbers(const FaberList *keys, FaberElement element)
{
    FaberList *order = new_positions(keys->length);
    void *workspace = faber_workspace_acquire(faber_argsort_workspace_bytes(keys->length));
    faber_argsort(element, keys->data, keys->length, (int64_t *)order->data, workspace);
    faber_workspace_release(workspace);
    return order;
}

FaberList *faber_list_order_i64(const FaberList *keys)
{
    return order_numbers(keys, FABER_I64);
}

FaberList *faber_list_order_u64(const FaberList *keys)
{
    return order_numbers(keys, FABER_U64);
}

FaberList *faber_list_order_f64(const FaberList *keys)
{
    return order_numbers(keys, FABER_F64);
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
