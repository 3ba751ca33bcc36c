/* list.h: growable lists whose elements have one fixed size and lie side by side.
 *
 * An element is a scalar, a small tensor by value, or a pointer to a counted value that the list owns.
 * An empty list does not know its element size, so one shared empty list serves for every type, and the
 * functions that add an element are told. Unless a comment says so, indices are the caller's to check. */
#ifndef FABER_VALUES_LIST_H
#define FABER_VALUES_LIST_H

#include "values/tensor.h"

typedef struct FaberList {
    FaberObject header;
    char *data; /* element 0 */
    int64_t length;
    int64_t capacity; /* elements that fit from `data` on */
    int64_t element_size;
    bool counted;
    void *storage; /* the block that `data` points into */
} FaberList;

extern FaberList faber_empty_list;

/* static FaberList list = FABER_LIST_CONSTANT(array, 3, false);  counted elements must be immortal. */
#define FABER_LIST_CONSTANT(array, length, counted) \
    { \
        FABER_IMMORTAL_HEADER(FABER_KIND_LIST), (char *)(array), length, length, sizeof *(array), counted, \
            NULL \
    }

/* An empty unique list with room for `capacity` elements. */
FaberList *faber_list_new(int64_t capacity, int64_t element_size, bool counted);
/* `length` copies of *element, which is borrowed. A negative length traps. */
FaberList *faber_list_filled(int64_t length, const void *element, int64_t element_size, bool counted);

static inline int64_t faber_list_length(const FaberList *list)
{
    return list->length;
}

/* The address of an element. A counted one is borrowed from the list. */
static inline void *faber_list_at(const FaberList *list, int64_t index, int64_t element_size)
{
    return list->data + index * element_size;
}

/* Consumes `list`, and gives an equal unique one with room for `extra` more elements. */
FaberList *faber_list_reserve(FaberList *list, int64_t extra, int64_t element_size, bool counted);

/* Consumes `list`, and gives an equal one whose elements may be written. */
static inline FaberList *faber_list_make_unique(FaberList *list)
{
    if (FABER_LIKELY(faber_is_unique(list)))
        return list;
    return faber_list_reserve(list, 0, list->element_size, list->counted);
}

/* Consumes `list` and, if it is counted, *element, which must not lie in the list. Amortised O(1). */
static inline FaberList *faber_list_append(FaberList *list, const void *element, int64_t element_size,
                                           bool counted)
{
    if (FABER_UNLIKELY(!faber_is_unique(list) || list->length == list->capacity))
        list = faber_list_reserve(list, 1, element_size, counted);
    __builtin_memcpy(list->data + list->length++ * element_size, element, (size_t)element_size);
    return list;
}

/* Consumes `list` and, if it is counted, *element; the old element is released. */
static inline FaberList *faber_list_set(FaberList *list, int64_t index, const void *element,
                                        int64_t element_size, bool counted)
{
    list = faber_list_make_unique(list);
    void *slot = faber_list_at(list, index, element_size);
    if (counted)
        faber_release(*(void **)slot);
    __builtin_memmove(slot, element, (size_t)element_size);
    return list;
}

/* Consumes `list`. An empty one stays empty. */
static inline FaberList *faber_list_remove_last(FaberList *list)
{
    if (FABER_UNLIKELY(list->length == 0))
        return list;
    list = faber_list_make_unique(list);
    list->length--;
    if (list->counted)
        faber_release(((void **)list->data)[list->length]);
    return list;
}

/* As faber_list_append, but the element comes first. */
FaberList *faber_list_prepend(FaberList *list, const void *element, int64_t element_size, bool counted);
/* Consumes `list`. An empty one stays empty. Amortised O(1). */
FaberList *faber_list_remove_first(FaberList *list);

/* Elements begin‥end. Traps unless 0 ≤ begin ≤ end ≤ length. */
FaberList *faber_list_slice(const FaberList *list, int64_t begin, int64_t end);
/* The elements at `positions`, a list of i64 that are all in range. */
FaberList *faber_list_gather(const FaberList *list, const FaberList *positions);

/* The positions (a list of i64) that put `keys` in ascending order, equal keys as they came. NaN is last;
 * text goes by code point. */
FaberList *faber_list_order_i64(const FaberList *keys);
FaberList *faber_list_order_u64(const FaberList *keys);
FaberList *faber_list_order_f64(const FaberList *keys);
FaberList *faber_list_order_text(const FaberList *keys);

/* All elements in row-major order, as a list of scalars. */
FaberList *faber_list_from_tensor(const FaberTensor *tensor);

#endif
