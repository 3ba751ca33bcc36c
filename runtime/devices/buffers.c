/* buffers.c: device memory, recycled by size class so that a steady loop asks the driver for none. */
#include "devices/session.h"
#include "process/trap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CLASS = 512, COARSEST_STEP = 2 << 20, WORD = sizeof(uint32_t) };

typedef struct Idle {
    void *buffer;
    int64_t bytes;
} Idle;

static struct {
    Idle *idle;
    size_t count, capacity;
    int64_t held, idle_bytes;
} pool;

/* At most a quarter is wasted. */
static int64_t size_class(int64_t bytes)
{
    int64_t step = SMALLEST_CLASS;
    while (step < COARSEST_STEP && 8 * step <= bytes)
        step *= 2;
    return bytes ? (bytes + step - 1) / step * step : step;
}

void faber_buffers_free_idle(void)
{
    if (pool.count)
        faber_device_finish();
    for (size_t i = 0; i < pool.count; i++)
        faber_session.backend->release(pool.idle[i].buffer);
    free(pool.idle);
    pool.idle = NULL;
    pool.held -= pool.idle_bytes;
    pool.count = pool.capacity = 0;
    pool.idle_bytes = 0;
}

/* OpenCL may accept a buffer that it has no room for, so the totals are compared here. */
static void *try_to_allocate(int64_t bytes)
{
    void *buffer = NULL;
    if (bytes <= faber_session.facts.largest_buffer && pool.held + bytes <= faber_session.facts.memory)
        faber_device_require(faber_session.backend->allocate(bytes, &buffer));
    return buffer;
}

void *faber_buffer_acquire(int64_t bytes)
{
    int64_t size = size_class(bytes);
    int64_t in_use = pool.held - pool.idle_bytes + size;
    faber_session.most_bytes = in_use > faber_session.most_bytes ? in_use : faber_session.most_bytes;
    /* Whatever order they came back in, each step then takes the same buffers, and its graph needs no update.
     */
    Idle *first = NULL;
    for (Idle *idle = pool.idle; pool.count && idle < pool.idle + pool.count; idle++)
        if (idle->bytes == size && (!first || (uintptr_t)idle->buffer < (uintptr_t)first->buffer))
            first = idle;
    if (first) {
        void *buffer = first->buffer;
        *first = pool.idle[--pool.count];
        pool.idle_bytes -= size;
        return buffer;
    }
    /* Sizes that keep changing would otherwise fill the device with buffers that nothing fits. */
    if (pool.idle_bytes > 4 * faber_session.most_bytes + COARSEST_STEP)
        faber_buffers_free_idle();
    void *buffer = try_to_allocate(size);
    if (!buffer) {
        faber_device_settle();
        faber_buffers_free_idle();
        buffer = try_to_allocate(size);
    }
    if (!buffer)
        faber_trap(faber_site,
                   "out of device memory: %s cannot hold %" PRId64 " more bytes beside the %" PRId64
                   " in use (it has %" PRId64 ", and at most %" PRId64 " for one tensor)",
                   faber_session.facts.name, bytes, pool.held, faber_session.facts.memory,
                   faber_session.facts.largest_buffer);
    pool.held += size;
    faber_session.allocations++;
    return buffer;
}

void faber_buffer_release(void *buffer, int64_t bytes)
{
    if (pool.count == pool.capacity) {
        pool.capacity = 2 * pool.capacity + 16;
        Idle *grown = realloc(pool.idle, pool.capacity * sizeof *grown);
        if (!grown)
            faber_trap_out_of_memory("the list of idle device buffers");
        pool.idle = grown;
    }
    pool.idle[pool.count++] = (Idle){buffer, size_class(bytes)};
    pool.idle_bytes += size_class(bytes);
}

/* A few bytes travel as the arguments of a kernel, which fills a buffer of the smallest class. */
void faber_buffer_upload(void *buffer, const void *host, int64_t bytes)
{
    enum { WORD_COUNT = SMALLEST_CLASS / sizeof(int64_t) };
    static FaberDeviceKernel put_words = {"put_words", 1, WORD_COUNT, .lanes = 1};
    if (bytes > SMALLEST_CLASS) {
        faber_device_require(faber_session.backend->upload(buffer, host, bytes));
        faber_session.waits++;
    } else if (bytes) {
        int64_t words[1 + WORD_COUNT] = {0};
        memcpy(words + 1, host, (size_t)bytes);
        faber_launch_own(&put_words, 1, &buffer, words);
    }
    faber_session.uploaded_bytes += bytes;
}

void faber_buffer_download(void *buffer, void *host, int64_t bytes)
{
    faber_device_require(!bytes || faber_session.backend->download(buffer, host, bytes));
    faber_session.downloaded_bytes += bytes;
    faber_session.waits += bytes > 0;
}

void faber_buffer_copy(void *to, int64_t to_start, void *from, int64_t from_start, int64_t bytes)
{
    static FaberDeviceKernel copy_words = {"copy_words", 2, 1, .lanes = 256};
    static FaberDeviceKernel copy_bytes = {"copy_bytes", 2, 1, .lanes = 256};
    int64_t unit = (to_start | from_start | bytes) % WORD ? 1 : WORD;
    if (bytes)
        faber_launch_own(unit == WORD ? &copy_words : &copy_bytes, bytes / unit, (void *const[]){to, from},
                         (const int64_t[]){to_start / unit, from_start / unit, bytes / unit});
}
