#include "kernels/machine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

extern const FaberTiles faber_tiles_portable_f32, faber_tiles_portable_f64;
extern const FaberTiles faber_tiles_avx2_f32, faber_tiles_avx2_f64;
extern const FaberTiles faber_tiles_avx512_f32, faber_tiles_avx512_f64;

enum { USUAL_LEVEL2_BYTES = 512 << 10 };

static FaberMachine machines[3]; /* worst first */
static FaberMachine *best;

static int64_t level2_bytes(void)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid(0x80000006, &eax, &ebx, &ecx, &edx) && ecx >> 16 != 0)
        return (int64_t)(ecx >> 16) << 10;
#endif
    return USUAL_LEVEL2_BYTES;
}

static void offer(const char *name, const FaberTiles *f32, const FaberTiles *f64)
{
    const char *wanted = getenv("FABER_ISA");
    if (best && wanted && strcmp(wanted, best->instruction_set) == 0)
        return;
    FaberMachine *next = best ? best + 1 : machines;
    *next = (FaberMachine){name, f32, f64, best ? best->level2_bytes : level2_bytes(), best};
    best = next;
}

static void detect(void)
{
    offer("portable", &faber_tiles_portable_f32, &faber_tiles_portable_f64);
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        offer("avx2", &faber_tiles_avx2_f32, &faber_tiles_avx2_f64);
    if (__builtin_cpu_supports("avx512f"))
        offer("avx512", &faber_tiles_avx512_f32, &faber_tiles_avx512_f64);
#endif
}

const FaberMachine *faber_machine(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect);
    return best;
}
