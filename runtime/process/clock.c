#include "process/clock.h"

#include <pthread.h>
#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double clock_origin;

static void find_clock_origin(void)
{
    clock_origin = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
}

double faber_time_now(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_clock_origin);
    return clock_origin + read_clock(CLOCK_MONOTONIC);
}
