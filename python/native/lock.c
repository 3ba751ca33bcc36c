/* The runtime's pool and counts serve one caller at a time. */
#include "native.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Words kept; /* guarded by the GIL */

void lock_enter(void)
{
    pthread_mutex_lock(&lock);
}

void lock_leave(void)
{
    pthread_mutex_unlock(&lock);
}

/* A fork waits for the call under way, so that the child's runtime is whole. */
static void watch_for_forks(void)
{
    pthread_atfork(lock_enter, lock_leave, lock_leave);
}

void lock_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
}

void release_kept_values(void)
{
    if (!kept.count || pthread_mutex_trylock(&lock))
        return;
    while (kept.count)
        faber_release(kept.items[--kept.count].object);
    lock_leave();
}

void release_when_possible(void *value)
{
    if (!value)
        return;
    words_add(&kept, POINTER(value));
    release_kept_values();
}
