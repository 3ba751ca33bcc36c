/* list.c: `data` moves forward through the storage as first elements are removed, and the space before it
 * is regained when the list next grows. */
#include "values/list.h"

#include "process/trap.h"
#include "values/destroy.h"
#include "values/memory.h"
#include "values/pool.h"

#include <inttypes.h>
#include <string.h>

enum { MINIMUM_CAPACITY = 4 };

static _Alignas(FABER_ALIGNMENT) char no_elements[1];

FaberList faber_empty_list = FABER_LIST_CONSTANT(no_elements, 0, false);

static int64_t storage_bytes(const FaberList *list)
{
    return list->data - (char *)list->storage + list->capacity * list->element_size;
}

FaberList *faber_list_new(int64_t capacity, int64_t element_size, bool counted)
{
    int64_t bytes = 0;
    if (capacity < 0)
        faber_trap(faber_site, "a list cannot have the negative length %" PRId64, capacity);
    if (__builtin_mul_overflow(capacity, element_size, &bytes) || bytes > FABER_MAX_BYTES)
        faber_trap(faber_site, "a list of %" PRId64 " elements is too large: the limit is 2^40 bytes",
                   capacity);
    char *storage = faber_pool_acquire(bytes);
    FaberList *list = faber_object_new(FABER_KIND_LIST, sizeof *list);
    list->storage = list->data = storage;
    list->length = 0;
    list->capacity = capacity;
    list->element_size = element_size;
    list->counted = counted;
    return list;
}

void faber_list_free(FaberList *list, FaberObject **dead)
{
    if (list->counted)
        for (int64_t i = 0; i < list->length; i++)
            faber_release_later(((void **)list->data)[i], dead);
    faber_pool_release(list->storage, storage_bytes(list));
    faber_pool_release(list, sizeof *list);
}

/* Adds copies of borrowed elements to a unique list that has room for them. */
static void copy_in(FaberList *list, const void *elements, int64_t count)
{
    memcpy(list->data + list->length * list->element_size, elements, (size_t)(count * list->element_size));
    if (list->counted)
        for (int64_t i = 0; i < count; i++)
            faber_retain(((void **)list->data)[list->length + i]);
    list->length += count;
}

FaberList *faber_list_filled(int64_t length, const void *element, int64_t element_size, bool counted)
{
    FaberList *list = faber_list_new(length, element_size, counted);
    if (length > 0)
        copy_in(list, element, 1);
    while (list->length < length)
        copy_in(list, list->data,
                list->length < length - list->length ? list->length : length - list->length);
    return list;
}

/* Consumes `list`, and gives `empty` with its elements. */
static FaberList *move_into(FaberList *empty, FaberList *list)
{
    if (faber_is_unique(list)) {
        memcpy(empty->data, list->data, (size_t)(list->length * empty->element_size));
        empty->length = list->length;
        list->length = 0;
    } else {
        copy_in(empty, list->data, list->length);
    }
    faber_release(list);
    return empty;
}

FaberList *faber_list_reserve(FaberList *list, int64_t extra, int64_t element_size, bool counted)
{
    int64_t capacity = list->length + extra;
    if (faber_is_unique(list) && capacity <= list->capacity)
        return list;
    if (extra > 0 && capacity < 2 * list->length)
        capacity = 2 * list->length;
    if (extra > 0 && capacity < MINIMUM_CAPACITY)
        capacity = MINIMUM_CAPACITY;
    return move_into(faber_list_new(capacity, element_size, counted), list);
}

/* Moves the start of a list through its storage. */
static void advance(FaberList *list, int64_t count)
{
    list->data += count * list->element_size;
    list->capacity -= count;
}

FaberList *faber_list_prepend(FaberList *list, const void *element, int64_t element_size, bool counted)
{
    if (!faber_is_unique(list) || list->data == list->storage) {
        /* With room at both ends, appending and prepending by turns do not each copy the list. */
        int64_t room = list->length / 2 + MINIMUM_CAPACITY;
        FaberList *roomy = faber_list_new(list->length + 2 * room, element_size, counted);
        advance(roomy, room);
        list = move_into(roomy, list);
    }
    advance(list, -1);
    list->length++;
    memcpy(list->data, element, (size_t)element_size);
    return list;
}

FaberList *faber_list_remove_first(FaberList *list)
{
    if (list->length == 0)
        return list;
    list = faber_list_make_unique(list);
    if (list->counted)
        faber_release(*(void **)list->data);
    advance(list, 1);
    list->length--;
    return list;
}

FaberList *faber_list_slice(const FaberList *list, int64_t begin, int64_t end)
{
    if (begin < 0 || begin > end || end > list->length)
        faber_trap(faber_site,
                   "the slice %" PRId64 "‥%" PRId64 " is out of range for a list of length %" PRId64, begin,
                   end, list->length);
    if (begin == end)
        return &faber_empty_list;
    FaberList *result = faber_list_new(end - begin, list->element_size, list->counted);
    copy_in(result, faber_list_at(list, begin, list->element_size), end - begin);
    return result;
}

FaberList *faber_list_gather(const FaberList *list, const FaberList *positions)
{
    if (positions->length == 0)
        return &faber_empty_list;
    FaberList *result = faber_list_new(positions->length, list->element_size, list->counted);
    for (int64_t i = 0; i < positions->length; i++)
        copy_in(result, faber_list_at(list, ((const int64_t *)positions->data)[i], list->element_size), 1);
    return result;
}

FaberList *faber_list_from_tensor(const FaberTensor *tensor)
{
    if (tensor->count == 0)
        return &faber_empty_list;
    FaberList *list = faber_list_new(tensor->count, tensor->element_size, false);
    copy_in(list, tensor->data, tensor->count);
    return list;
}
