#include "driver/system/cpu.h"

#if defined(__x86_64__)

#include <cpuid.h>

typedef struct CpuLeaf {
    unsigned a, b, c, d;
} CpuLeaf;

static CpuLeaf read_leaf(unsigned number, unsigned part)
{
    CpuLeaf leaf = {0};
    __get_cpuid_count(number, part, &leaf.a, &leaf.b, &leaf.c, &leaf.d);
    return leaf;
}

const char *cpu_identity(Arena *arena)
{
    CpuLeaf basic = read_leaf(1, 0); /* its `b` names the core, so it is left out */
    CpuLeaf recent = read_leaf(7, 0);
    CpuLeaf extended = read_leaf(0x80000001, 0);
    /* The vector name also tells what the operating system has switched on. */
    return arena_format(arena, "x86-64 %s %x %x %x %x %x %x %x %x %x", cpu_vector_name(), basic.a, basic.c,
                        basic.d, recent.b, recent.c, recent.d, read_leaf(7, 1).a, extended.c, extended.d);
}

const char *cpu_vector_name(void)
{
    if (__builtin_cpu_supports("avx512f"))
        return "AVX-512";
    if (__builtin_cpu_supports("avx2"))
        return "AVX2";
    return __builtin_cpu_supports("avx") ? "AVX" : "SSE2";
}

#else

#include <sys/utsname.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

const char *cpu_identity(Arena *arena)
{
    struct utsname system = {0};
    uname(&system);
#ifdef __linux__
    return arena_format(arena, "%s %lx %lx", system.machine, getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#else
    return arena_format(arena, "%s %s", system.machine, system.version);
#endif
}

const char *cpu_vector_name(void)
{
#ifdef __aarch64__
    return "NEON";
#else
    return "portable";
#endif
}

#endif
