/* order.c: the stable ascending order of a list, or of a tensor's rows. */
#include "text/text.h"
#include "values/memory.h"
#include "values/parallel_map.h"
#include "values/sort.h"

#include <string.h>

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

/* Text is sorted by its first few bytes, and what ties there by the next few, so each byte is read once. */
enum { CHUNK_BYTES = 7 };

/* A stretch of the order whose texts agree in their first `depth` bytes. */
typedef struct {
    int64_t start, count, depth;
} Tie;

/* The bytes from `depth` on, and below them how many are left, which is CHUNK_BYTES + 1 for any more. */
static uint64_t chunk_key(const FaberText *text, int64_t depth)
{
    int64_t left = text->size - depth;
    uint64_t key = 0;
    for (int64_t i = 0; i < CHUNK_BYTES; i++)
        key = key << 8 | (i < left ? (unsigned char)text->bytes[depth + i] : 0);
    return key << 8 | (uint64_t)(left > CHUNK_BYTES ? CHUNK_BYTES + 1 : left);
}

FaberList *faber_list_order_text(const FaberList *keys)
{
    int64_t length = keys->length;
    FaberList *order = new_positions(length);
    for (int64_t i = 0; i < length; i++)
        ((int64_t *)order->data)[i] = i;
    /* Ties are disjoint and hold two texts or more, so at most `length / 2` wait. */
    int64_t most_ties = length / 2 + 1;
    Tie *ties =
        faber_workspace_acquire(most_ties * (int64_t)sizeof(Tie) + 2 * length * (int64_t)sizeof(int64_t) +
                                faber_argsort_workspace_bytes(length));
    uint64_t *chunks = (uint64_t *)(ties + most_ties);
    int64_t *moves = (int64_t *)chunks + length;
    ties[0] = (Tie){0, length, 0};
    for (int64_t waiting = length > 1; waiting > 0;) {
        Tie tie = ties[--waiting];
        int64_t *positions = (int64_t *)order->data + tie.start;
        for (int64_t i = 0; i < tie.count; i++)
            chunks[i] = chunk_key(((FaberText **)keys->data)[positions[i]], tie.depth);
        faber_argsort(FABER_U64, chunks, tie.count, moves, moves + length);
        for (int64_t start = 0, end = 1; start < tie.count; start = end++) {
            uint64_t chunk = chunks[moves[start]];
            while (end < tie.count && chunks[moves[end]] == chunk)
                end++;
            if (end - start > 1 && (chunk & UINT8_MAX) > CHUNK_BYTES)
                ties[waiting++] = (Tie){tie.start + start, end - start, tie.depth + CHUNK_BYTES};
        }
        for (int64_t i = 0; i < tie.count; i++)
            moves[i] = positions[moves[i]];
        memcpy(positions, moves, (size_t)tie.count * sizeof *moves);
    }
    faber_workspace_release(ties);
    return order;
}
