#include "process/thread_start.h"

#include <sys/resource.h>

enum { SMALLEST_STACK = 4 << 20, SHARE_OF_LIMIT = 16 };

static size_t within_limit(size_t bytes, int sharers, int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        while (bytes > SMALLEST_STACK && bytes > limit.rlim_cur / SHARE_OF_LIMIT / (rlim_t)sharers)
            bytes /= 2;
    return bytes;
}

bool faber_thread_start(pthread_t *thread, size_t most_bytes, int sharers, void *(*run)(void *argument),
                        void *argument)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool is_started = false;
    size_t bytes = within_limit(within_limit(most_bytes, sharers, RLIMIT_AS), sharers, RLIMIT_DATA);
    for (; !is_started && bytes >= SMALLEST_STACK; bytes /= 2)
        is_started = pthread_attr_setstacksize(&attributes, bytes) == 0 &&
                     pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return is_started;
}
