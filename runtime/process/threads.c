/* The pool runs one job at a time. Its chunks are dealt into one contiguous share a thread, so a
 * loop that repeats finds its data in the same core's cache; a thread that finishes its share takes
 * from the others'. The caller works too, and waits only for workers that really entered the job:
 * one that is asleep or has lost its processor delays nobody. */
#include "process/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

#include "process/processors.h"
#include "process/thread_start.h"

enum {
    CACHE_LINE = 128,
    STACK_BYTES = 64 << 20, /* a row of a map keeps its small tensors there */
    SPINS_BETWEEN_YIELDS = 128,
    SPIN_NANOSECONDS = 300000, /* bridges the serial stretches of a training step */
    ATTEND_NANOSECONDS = 100000000,
    JOB_OPEN = 1 << 30,
};

/* A counter that one thread waits on: spinning at first, then asleep. */
typedef struct {
    _Alignas(CACHE_LINE) atomic_uint rings;
    atomic_bool asleep;
    pthread_mutex_t mutex;
    pthread_cond_t condition;
} Bell;

typedef struct {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} Share;

static struct {
    atomic_bool taken; /* its holder alone writes the fields that are not atomic */
    atomic_int thread_count;
    int started; /* threads with a bell, the caller included */
    bool cannot_start_more;

    _Alignas(CACHE_LINE) atomic_int entered; /* JOB_OPEN, plus the workers inside the job */
    FaberTask task;
    void *context;
    int share_count;

    Share shares[FABER_MAX_THREADS];
    Bell bells[FABER_MAX_THREADS]; /* the first is the caller's */
} pool;

static void bell_create(Bell *bell)
{
    atomic_store(&bell->rings, 0);
    atomic_store(&bell->asleep, false);
    pthread_mutex_init(&bell->mutex, NULL);
    pthread_cond_init(&bell->condition, NULL);
}

static void bell_ring(Bell *bell)
{
    atomic_fetch_add(&bell->rings, 1);
    if (atomic_load(&bell->asleep)) {
        pthread_mutex_lock(&bell->mutex);
        pthread_mutex_unlock(&bell->mutex); /* the sleeper is now inside its wait, or past it */
        pthread_cond_signal(&bell->condition);
    }
}

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* With its mutex held. False if ATTEND_NANOSECONDS pass first. */
static bool bell_sleep_briefly(Bell *bell)
{
    int64_t end = nanoseconds(CLOCK_REALTIME) + ATTEND_NANOSECONDS;
    struct timespec deadline = {.tv_sec = end / 1000000000, .tv_nsec = end % 1000000000};
    return pthread_cond_timedwait(&bell->condition, &bell->mutex, &deadline) == 0;
}

/* Returns once the count of rings differs from `heard`. `attend` may be NULL. */
static void bell_wait(Bell *bell, unsigned heard, void (*attend)(void *context))
{
    int64_t deadline = nanoseconds(CLOCK_MONOTONIC) + SPIN_NANOSECONDS;
    do {
        for (int spin = 0; spin < SPINS_BETWEEN_YIELDS; spin++) {
            if (atomic_load(&bell->rings) != heard)
                return;
            relax();
        }
        sched_yield(); /* the thread we wait for may need this very processor */
    } while (nanoseconds(CLOCK_MONOTONIC) < deadline);

    pthread_mutex_lock(&bell->mutex);
    atomic_store(&bell->asleep, true);
    while (atomic_load(&bell->rings) == heard) {
        if (!attend) {
            pthread_cond_wait(&bell->condition, &bell->mutex);
        } else if (!bell_sleep_briefly(bell)) {
            pthread_mutex_unlock(&bell->mutex);
            attend(pool.context);
            pthread_mutex_lock(&bell->mutex);
        }
    }
    atomic_store(&bell->asleep, false);
    pthread_mutex_unlock(&bell->mutex);
}

static void run_shares(int thread)
{
    for (int i = 0; i < pool.share_count; i++) {
        Share *share = &pool.shares[(thread + i) % pool.share_count];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            int64_t chunk = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
            if (chunk < share->end)
                pool.task(pool.context, chunk);
        }
    }
}

static bool enter_job(void)
{
    int entered = atomic_load(&pool.entered);
    while (entered & JOB_OPEN)
        if (atomic_compare_exchange_weak(&pool.entered, &entered, entered + 1))
            return true;
    return false;
}

static void *work(void *argument)
{
    Bell *bell = argument;
    for (unsigned heard = 0;;) {
        bell_wait(bell, heard, NULL);
        heard = atomic_load(&bell->rings);
        if (!enter_job())
            continue;
        run_shares((int)(bell - pool.bells));
        if (atomic_fetch_sub(&pool.entered, 1) == 1) /* the last to leave a closed job */
            bell_ring(&pool.bells[0]);
    }
    return NULL;
}

/* Workers leave the host's signals to the host's threads, except those that a fault raises. */
static bool start_worker(Bell *bell)
{
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);

    bell_create(bell);
    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = faber_thread_start(&thread, STACK_BYTES, faber_thread_count(), work, bell);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

static void forget_workers(void)
{
    pool.started = 0;
    pool.cannot_start_more = false;
    atomic_store(&pool.entered, 0);
    atomic_store(&pool.taken, false);
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_workers);
}

/* Returns how many of the `wanted` threads there are. */
static int start_threads(int wanted)
{
    if (pool.started == 0) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, watch_for_forks);
        bell_create(&pool.bells[pool.started++]);
    }
    while (pool.started < wanted && !pool.cannot_start_more) {
        if (start_worker(&pool.bells[pool.started]))
            pool.started++;
        else
            pool.cannot_start_more = true;
    }
    return pool.started < wanted ? pool.started : wanted;
}

static void run_job(FaberTask task, void (*attend)(void *context), void *context, int64_t chunk_count,
                    int threads)
{
    pool.task = task;
    pool.context = context;
    pool.share_count = threads;
    int64_t first = 0;
    for (int i = 0; i < threads; i++) {
        atomic_store_explicit(&pool.shares[i].next, first, memory_order_relaxed);
        first += chunk_count / threads + (i < chunk_count % threads);
        pool.shares[i].end = first;
    }
    atomic_store_explicit(&pool.entered, JOB_OPEN, memory_order_release);
    for (int i = 1; i < threads; i++)
        bell_ring(&pool.bells[i]);

    run_shares(0);

    unsigned heard = atomic_load(&pool.bells[0].rings);
    if (atomic_fetch_sub(&pool.entered, JOB_OPEN) != JOB_OPEN)
        bell_wait(&pool.bells[0], heard, attend);
}

void faber_parallel_attending(FaberTask task, void (*attend)(void *context), void *context,
                              int64_t chunk_count)
{
    int threads = chunk_count > 1 ? faber_thread_count() : 1;
    if (threads > 1 && !atomic_load_explicit(&pool.taken, memory_order_relaxed) &&
        !atomic_exchange(&pool.taken, true)) {
        run_job(task, attend, context, chunk_count,
                start_threads(chunk_count < threads ? (int)chunk_count : threads));
        atomic_store_explicit(&pool.taken, false, memory_order_release);
        return;
    }
    for (int64_t chunk = 0; chunk < chunk_count; chunk++)
        task(context, chunk);
}

void faber_parallel(FaberTask task, void *context, int64_t chunk_count)
{
    faber_parallel_attending(task, NULL, context, chunk_count);
}

static int default_thread_count(void)
{
    const char *setting = getenv("FABER_THREADS");
    char *end = NULL;
    long count = setting ? strtol(setting, &end, 10) : 0;
    if (count < 1 || *end != '\0')
        count = faber_processor_count();
    return count < FABER_MAX_THREADS ? (int)count : FABER_MAX_THREADS;
}

int faber_thread_count(void)
{
    int count = atomic_load_explicit(&pool.thread_count, memory_order_relaxed);
    if (count < 1) {
        count = default_thread_count();
        faber_set_thread_count(count);
    }
    return count;
}

void faber_set_thread_count(int count)
{
    atomic_store(&pool.thread_count, count < FABER_MAX_THREADS ? count : FABER_MAX_THREADS);
}
