/* pool.h: the allocator behind every value. Private to the runtime.
 *
 * Blocks carry no header, so a release is told the size that was asked for. A block of
 * POOL_ALIGNED_FROM bytes or more is 64-byte aligned, and a smaller one as malloc's are. */
#ifndef FABER_VALUES_POOL_H
#define FABER_VALUES_POOL_H

#include "values/object.h"

enum { POOL_ALIGNED_FROM = 128 };

/* Traps when memory runs out. */
void *faber_pool_acquire(int64_t bytes);
void faber_pool_release(void *block, int64_t bytes);

/* A block that starts with the header of a new object, whose count is one. */
static inline void *faber_object_new(FaberKind kind, int64_t bytes)
{
    FaberObject *object = faber_pool_acquire(bytes);
    object->count = 1;
    object->kind = kind;
    return object;
}

/* Says that `block` was added to an object after its making, and lives as long as that does: past a
 * faber_catch_and_release that is younger, and outside the count of live blocks if it is immortal. */
void faber_pool_attach(const void *block, const FaberObject *holder);

/* Hands back the idle blocks that this thread gathered during its share of a parallel map. */
void faber_pool_leave_map(void);

#endif
