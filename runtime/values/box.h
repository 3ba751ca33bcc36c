/* box.h: a counted record on the heap, for recursive types. NULL is the null box.
 *
 * Its bytes start with `counted` pointers, which it owns; the maker fills in all of them. */
#ifndef FABER_VALUES_BOX_H
#define FABER_VALUES_BOX_H

#include "values/object.h"

typedef struct FaberBox {
    FaberObject header;
    int32_t bytes, counted;
    void *fields[]; /* 8-byte aligned */
} FaberBox;

/* `bytes` includes the pointers. */
FaberBox *faber_box_new(int64_t bytes, int64_t counted);

static inline void *faber_box_data(FaberBox *box)
{
    return box->fields;
}

#endif
