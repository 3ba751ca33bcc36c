#include "kernels/scratch.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

typedef struct {
    void *memory;
    size_t capacity;
} Buffer;

static _Thread_local Buffer buffers[FABER_SCRATCH_COUNT];
static pthread_key_t owner; /* only there to free the buffers when their thread ends */
static bool has_owner;

static void release(void *owned)
{
    for (Buffer *buffer = owned; buffer < (Buffer *)owned + FABER_SCRATCH_COUNT; buffer++) {
        free(buffer->memory);
        *buffer = (Buffer){0};
    }
}

static void create_owner(void)
{
    has_owner = pthread_key_create(&owner, release) == 0;
}

void *faber_scratch(FaberScratchUse use, size_t size)
{
    Buffer *buffer = &buffers[use];
    if (size < buffer->capacity)
        return buffer->memory;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_owner);
    if (has_owner)
        pthread_setspecific(owner, buffers);
    free(buffer->memory);
    size_t capacity = (size + size / 4 + PAGE_BYTES) / PAGE_BYTES * PAGE_BYTES;
    buffer->memory = aligned_alloc(PAGE_BYTES, capacity);
    buffer->capacity = buffer->memory ? capacity : 0;
    return buffer->memory;
}
