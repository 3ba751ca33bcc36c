/* object.h: the header that every counted value starts with.
 *
 * Counts are plain integers, except inside a parallel map, where they are atomic. An immortal object
 * (a literal, a shared empty value) is never counted, never unique and never freed. NULL is accepted
 * by retain and release, and is the null box. */
#ifndef FABER_VALUES_OBJECT_H
#define FABER_VALUES_OBJECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FABER_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FABER_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

typedef enum {
    FABER_KIND_TENSOR,
    FABER_KIND_LIST,
    FABER_KIND_TABLE,
    FABER_KIND_TEXT,
    FABER_KIND_BOX,
    FABER_KIND_FOREIGN,
} FaberKind;

typedef struct FaberObject {
    union {
        int64_t count;                 /* references, or FABER_IMMORTAL */
        struct FaberObject *next_dead; /* private to faber_destroy */
    };
    FaberKind kind;
} FaberObject;

#define FABER_IMMORTAL (-1)
#define FABER_IMMORTAL_HEADER(object_kind) \
    { \
        {FABER_IMMORTAL}, object_kind \
    }

/* Memory that is not ours (a mapped file, a host's array): `dispose(context)` runs with its last release. */
FaberObject *faber_foreign_new(void (*dispose)(void *context), void *context);
void *faber_foreign_context(const FaberObject *foreign);

/* True while a parallel map runs. */
extern bool faber_counts_are_shared;

/* Frees an object whose count has reached zero and all that only it holds, without recursion. */
void faber_destroy(FaberObject *object);

/* Returns its argument. */
static inline void *faber_retain(void *value)
{
    FaberObject *object = (FaberObject *)value;
    if (!object || __atomic_load_n(&object->count, __ATOMIC_RELAXED) == FABER_IMMORTAL)
        return value;
    if (FABER_UNLIKELY(faber_counts_are_shared))
        __atomic_fetch_add(&object->count, 1, __ATOMIC_RELAXED);
    else
        object->count++;
    return value;
}

/* Gives up one reference, and says whether it was the last. */
static inline bool faber_drop_reference(FaberObject *object)
{
    if (!object || __atomic_load_n(&object->count, __ATOMIC_RELAXED) == FABER_IMMORTAL)
        return false;
    if (FABER_UNLIKELY(faber_counts_are_shared))
        return __atomic_sub_fetch(&object->count, 1, __ATOMIC_ACQ_REL) == 0;
    return --object->count == 0;
}

static inline void faber_release(void *value)
{
    if (faber_drop_reference((FaberObject *)value))
        faber_destroy((FaberObject *)value);
}

/* Whether the caller holds the only reference. */
static inline bool faber_is_unique(const void *value)
{
    return __atomic_load_n(&((const FaberObject *)value)->count, __ATOMIC_ACQUIRE) == 1;
}

#endif
