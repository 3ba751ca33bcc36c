/* order.c: the stable ascending order of a list, or of a tensor's rows. */
#include "kernels/sort.h"
#include "threads.h"
#include "values/memory.h"
#include "values/text.h"

#include <assert.h>
#include <stdlib.h>

enum { ELEMENTS_PER_TASK = 8192 };

typedef struct {
    const FaberTensor *keys;
    int64_t *order;
    int64_t row_size, task_size; /* in elements; a task is whole rows */
} RowSort;

static void sort_rows(void *context, int64_t task)
{
    const RowSort *sort = context;
    int64_t size = sort->row_size;
    int64_t end = (task + 1) * sort->task_size;
    for (int64_t start = task * sort->task_size; start < end && start < sort->keys->count; start += size) {
        const void *row = (const char *)sort->keys->data + start * sort->keys->element_size;
        int64_t *order = sort->order + start;
        switch (sort->keys->element) {
        case FABER_BOOL: faber_argsort_bool(row, 1, size, false, order, 1); break;
        case FABER_I8: faber_argsort_i8(row, 1, size, false, order, 1); break;
        case FABER_I16: faber_argsort_i16(row, 1, size, false, order, 1); break;
        case FABER_I32: faber_argsort_i32(row, 1, size, false, order, 1); break;
        case FABER_I64: faber_argsort_i64(row, 1, size, false, order, 1); break;
        case FABER_U8: faber_argsort_u8(row, 1, size, false, order, 1); break;
        case FABER_U16: faber_argsort_u16(row, 1, size, false, order, 1); break;
        case FABER_U32: faber_argsort_u32(row, 1, size, false, order, 1); break;
        case FABER_U64: faber_argsort_u64(row, 1, size, false, order, 1); break;
        case FABER_F32: faber_argsort_f32(row, 1, size, false, order, 1); break;
        case FABER_F64: faber_argsort_f64(row, 1, size, false, order, 1); break;
        case FABER_F16:
        case FABER_BF16: assert(!"16-bit floats are widened before they are sorted");
        }
    }
}

FaberTensor *faber_tensor_argsort(const FaberTensor *tensor)
{
    FaberTensor *order = faber_tensor_new(FABER_I64, tensor->rank, tensor->shape);
    if (tensor->count == 0)
        return order;
    int64_t row_size = tensor->rank > 0 ? tensor->shape[tensor->rank - 1] : 1;
    RowSort sort = {tensor, order->data, row_size, (ELEMENTS_PER_TASK / row_size + 1) * row_size};
    faber_parallel(sort_rows, &sort, (tensor->count - 1) / sort.task_size + 1);
    return order;
}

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
