/* Placed ahead of the C of an executable that may be carried to another machine. Before `main`, it checks
 * that the processor has each instruction set that the C compiler was allowed to use. */
#ifndef FABER_PROCESS_CPU_GUARD_H
#define FABER_PROCESS_CPU_GUARD_H

#ifdef __x86_64__

#include <stdio.h>
#include <stdlib.h>

#define FABER_REQUIRE(feature) \
    if (!__builtin_cpu_supports(feature)) \
    missing = feature

__attribute__((constructor, target("arch=x86-64"))) static void faber_check_cpu(void)
{
    const char *missing = NULL;
    __builtin_cpu_init();
#ifdef __SSE3__
    FABER_REQUIRE("sse3");
#endif
#ifdef __SSSE3__
    FABER_REQUIRE("ssse3");
#endif
#ifdef __SSE4_1__
    FABER_REQUIRE("sse4.1");
#endif
#ifdef __SSE4_2__
    FABER_REQUIRE("sse4.2");
#endif
#ifdef __SSE4A__
    FABER_REQUIRE("sse4a");
#endif
#ifdef __POPCNT__
    FABER_REQUIRE("popcnt");
#endif
#ifdef __AVX__
    FABER_REQUIRE("avx");
#endif
#ifdef __FMA__
    FABER_REQUIRE("fma");
#endif
#ifdef __FMA4__
    FABER_REQUIRE("fma4");
#endif
#ifdef __BMI__
    FABER_REQUIRE("bmi");
#endif
#ifdef __BMI2__
    FABER_REQUIRE("bmi2");
#endif
#ifdef __AVX2__
    FABER_REQUIRE("avx2");
#endif
#ifdef __GFNI__
    FABER_REQUIRE("gfni");
#endif
#ifdef __AVX512VBMI__
    FABER_REQUIRE("avx512vbmi");
#endif
#ifdef __AVX512VBMI2__
    FABER_REQUIRE("avx512vbmi2");
#endif
#ifdef __AVX512VNNI__
    FABER_REQUIRE("avx512vnni");
#endif
#ifdef __AVX512VPOPCNTDQ__
    FABER_REQUIRE("avx512vpopcntdq");
#endif
#ifdef __AVX512CD__
    FABER_REQUIRE("avx512cd");
#endif
#ifdef __AVX512BW__
    FABER_REQUIRE("avx512bw");
#endif
#ifdef __AVX512DQ__
    FABER_REQUIRE("avx512dq");
#endif
#ifdef __AVX512VL__
    FABER_REQUIRE("avx512vl");
#endif
#ifdef __AVX512F__
    FABER_REQUIRE("avx512f");
#endif
    if (missing) {
        fprintf(stderr,
                "error: this program was built for a CPU with %s, which this CPU lacks\n"
                "help: build it here, or with `faber build --cpu x86-64`\n",
                missing);
        _Exit(1);
    }
}

#endif
#endif
