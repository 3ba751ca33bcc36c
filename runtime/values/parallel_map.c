#include "values/parallel_map.h"

#include "process/host.h"
#include "process/stack.h"
#include "process/threads.h"
#include "process/trap.h"
#include "values/pool.h"

#include <pthread.h>

enum { CHUNKS_PER_THREAD = 8 };

typedef struct {
    void (*body)(void *context, int64_t begin, int64_t end);
    void *context;
    const char *site;
    int64_t count, chunk_size;
    pthread_mutex_t failure_lock;
    int64_t failed_chunk; /* the lowest so far, or INT64_MAX */
    FaberFailure failure;
} Map;

typedef struct {
    const Map *map;
    int64_t begin;
} Chunk;

static void run_body(void *context)
{
    const Chunk *chunk = context;
    const Map *map = chunk->map;
    int64_t left = map->count - chunk->begin;
    map->body(map->context, chunk->begin, chunk->begin + (left < map->chunk_size ? left : map->chunk_size));
}

static void keep_lowest_failure(Map *map, int64_t index, FaberFailure *failure)
{
    pthread_mutex_lock(&map->failure_lock);
    if (index < map->failed_chunk) {
        faber_failure_clear(&map->failure);
        map->failure = *failure;
        __atomic_store_n(&map->failed_chunk, index, __ATOMIC_RELAXED);
    } else {
        faber_failure_clear(failure);
    }
    pthread_mutex_unlock(&map->failure_lock);
}

static void run_chunk(void *context, int64_t index)
{
    Map *map = context;
    if (index > __atomic_load_n(&map->failed_chunk, __ATOMIC_RELAXED))
        return;
    faber_stack_measure();
    faber_site = map->site;
    Chunk chunk = {map, index * map->chunk_size};
    FaberFailure failure;
    if (!faber_catch(run_body, &chunk, &failure))
        keep_lowest_failure(map, index, &failure);
    faber_pool_leave_map();
}

static void poll_host(void *unused)
{
    (void)unused;
    faber_poll();
}

/* Python runs the handlers of signals only on the calling thread, which may be idle while a worker's chunk
 * never ends. */
static void attend_to_host(void *context)
{
    FaberFailure failure;
    if (!faber_catch(poll_host, NULL, &failure))
        keep_lowest_failure(context, INT64_MAX - 1, &failure);
}

void faber_parallel_map(int64_t count, void (*body)(void *context, int64_t begin, int64_t end), void *context)
{
    if (count <= 0)
        return;
    if (count == 1 || faber_counts_are_shared || faber_thread_count() == 1) {
        body(context, 0, count);
        return;
    }
    int64_t chunk_size = (count - 1) / ((int64_t)faber_thread_count() * CHUNKS_PER_THREAD) + 1;
    Map map = {body, context, faber_site, count, chunk_size, PTHREAD_MUTEX_INITIALIZER, INT64_MAX, {0}};
    faber_counts_are_shared = true;
    faber_parallel_attending(run_chunk, faber_host ? attend_to_host : NULL, &map,
                             (count - 1) / chunk_size + 1);
    faber_counts_are_shared = false;
    if (map.failed_chunk != INT64_MAX)
        faber_rethrow(&map.failure);
}
