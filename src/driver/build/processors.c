#include "driver/build/processors.h"

#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"
#include "driver/system/cpu.h"
#include "driver/system/environment.h"

typedef struct Family {
    int vector_bytes, registers;
    const char *patterns[24];
} Family;

/* The first match counts. A processor with AVX but not AVX2 has no wide vectors of integers, so it gets
 * narrow ones. */
static const Family families[] = {
    {64,
     32,
     {"AVX-512", "x86-64-v4", "skylake-avx512", "cannonlake", "icelake-*", "cascadelake", "cooperlake",
      "tigerlake", "rocketlake", "*rapids*", "znver[4-9]"}},
    {32,
     16,
     {"AVX2", "x86-64-v3", "haswell", "core-avx2", "broadwell", "*lake", "*lake-s", "*forest", "grandridge",
      "gracemont", "kn[lm]", "bdver4", "znver[1-3]"}},
    {16, 32, {"NEON", "armv[89]*-a*", "cortex-a[3-9]?*", "cortex-x*", "neoverse-*", "apple-*"}},
    {16,
     16,
     {"AVX", "SSE2", "x86-64", "x86-64-v2", "nocona", "core2", "nehalem", "corei7*", "westmere", "*bridge",
      "core-avx-i", "*mont*", "bonnell", "atom", "k8*", "amdfam10", "barcelona", "b[dt]ver?"}},
    {0, 0, {"portable", "cortex-[mr]*", "armv[4-7]*", "armv8*-m*", "rv32*", "avr*"}},
};

static const Family *family_of(const char *name)
{
    name = strcmp(name, "native") ? name : cpu_vector_name();
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const char *const *pattern = families[i].patterns; *pattern; pattern++)
            if (!fnmatch(*pattern, name, 0))
                return &families[i];
    return NULL;
}

IrTarget processor_target(const char *name)
{
    const Family *family = family_of(name ? name : "native");
    IrTarget target =
        family ? ir_target_processor(family->vector_bytes, family->registers) : ir_target_processor(16, 16);
    const char *wish = environment_or("FABER_ISA", "");
    int most = !strcmp(wish, "avx2")       ? 32
               : !strcmp(wish, "portable") ? 16
               : !strcmp(wish, "scalar")   ? 0
                                           : target.vector_bytes;
    return most < target.vector_bytes ? ir_target_processor(most, 16) : target;
}

int processor_library_targets(const char *name, IrTarget *targets)
{
    const Family *family = name ? family_of(name) : NULL;
    int count = 0;
    for (int bytes = 64; !family && bytes >= 16; bytes /= 2)
        targets[count++] = ir_target_library(bytes, bytes == 64 ? 32 : 16);
    if (family && family->vector_bytes)
        targets[count++] = ir_target_library(family->vector_bytes, family->registers);
    targets[count++] = ir_target_library(0, 0);
    return count;
}
