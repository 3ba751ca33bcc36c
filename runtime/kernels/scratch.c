#include "kernels/scratch.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

static _Thread_local void *memory;
static _Thread_local size_t capacity;
static pthread_key_t owner; /* only there to free the memory when its thread ends */

static void release(void *owned)
{
    free(owned);
    memory = NULL;
    capacity = 0;
}

static void create_owner(void)
{
    pthread_key_create(&owner, release);
}

void *faber_scratch(size_t size)
{
    if (size < capacity)
        return memory;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_owner);
    free(memory);
    capacity = (size + size / 4 + PAGE_BYTES) / PAGE_BYTES * PAGE_BYTES;
    memory = aligned_alloc(PAGE_BYTES, capacity);
    pthread_setspecific(owner, memory);
    if (!memory) {
        fprintf(stderr, "error: out of memory: a kernel needs %zu bytes to work in\n", size);
        exit(1);
    }
    return memory;
}
