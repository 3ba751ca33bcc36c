/* Measures what Python cannot.
 *
 *   probe peak               prints one core's f32 FLOP/s, and the bytes/s at which it reads memory
 *   probe memory COMMAND...  runs the command, then prints its peak resident bytes. A child starts
 *                            with its parent's peak, so the parent has to be small. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 12 };
#endif
enum { ROUNDS = 50000, STREAMS = 4, HUGE_PAGE = 2 << 20, READ_BYTES = 150 * HUGE_PAGE };

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

static volatile Vector opaque = {0.5F};
static Vector *memory;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void multiply_and_add(void)
{
    Vector sums[CHAINS];
    const Vector factor = opaque;
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++)
        sums[i] = opaque;
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + factor;
    }
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++)
        opaque = sums[i];
    opaque = factor;
}

static void read_memory(void)
{
    const size_t length = READ_BYTES / STREAMS / sizeof(Vector);
    Vector sum = {0};
    for (size_t i = 0; i < length; i++)
        sum += (memory[i] + memory[i + length]) + (memory[i + 2 * length] + memory[i + 3 * length]);
    opaque = sum;
}

static double quickest(void (*work)(void), int tries)
{
    double best = 1e9;
    for (int i = 0; i < tries; i++) {
        double start = now();
        work();
        double seconds = now() - start;
        best = seconds < best ? seconds : best;
    }
    return best;
}

static int print_peaks(void)
{
    memory = aligned_alloc(HUGE_PAGE, READ_BYTES);
    if (!memory)
        return 1;
#ifdef MADV_HUGEPAGE
    madvise(memory, READ_BYTES, MADV_HUGEPAGE);
#endif
    memset(memory, 1, READ_BYTES);
    double operations = 2.0 * ROUNDS * CHAINS * VECTOR_BYTES / sizeof(float);
    printf("%g ", operations / quickest(multiply_and_add, 2000));
    printf("%g\n", READ_BYTES / quickest(read_memory, 20));
    free(memory);
    return 0;
}

static int print_peak_memory(char **command)
{
    pid_t child = fork();
    if (child == 0) {
        execv(command[0], command);
        perror(command[0]);
        _exit(1);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0)
        return 1;
#ifdef __APPLE__
    printf("%ld\n", usage.ru_maxrss);
#else
    printf("%ld\n", usage.ru_maxrss * 1024);
#endif
    return 0;
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "peak") == 0)
        return print_peaks();
    if (count > 2 && strcmp(arguments[1], "memory") == 0)
        return print_peak_memory(arguments + 2);
    fputs("usage: probe peak | probe memory COMMAND...\n", stderr);
    return 2;
}
