#include "driver/build/processors.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "driver/system/cpu.h"
#include "driver/system/environment.h"

enum { LONGEST_NAME = 64 };

typedef struct Family {
    int vector_bytes, registers;
    const char *patterns; /* as for `fnmatch`, each followed by a space */
} Family;

/* The first match counts. A processor with AVX but not AVX2 has no wide vectors of integers, so it gets
 * narrow ones. */
static const Family families[] = {
    {64, 32,
     "AVX-512 x86-64-v4 skylake-avx512 skx cannonlake icelake-client icelake-server cascadelake cooperlake "
     "tigerlake rocketlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids "
     "znver[4-9] "},
    {32, 16,
     "AVX2 x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake "
     "arrowlake-s "
     "lunarlake pantherlake wildcatlake novalake sierraforest clearwaterforest grandridge gracemont kn[lm] "
     "bdver4 "
     "znver[1-3] yongfeng shijidadao "},
    {16, 32,
     "NEON armv[89]-a armv[89].[1-9]-a cortex-a[3-7][2-8] cortex-a[57][12][05] cortex-a[67][568]ae "
     "cortex-a78c "
     "cortex-x[1-9] cortex-x925 neoverse-[env][1-3] apple-[am][1-9] apple-a1[0-9] a64fx ampere1 ampere1[ab] "
     "grace "
     "carmel thunderx thunderx2t99 tsv110 "},
    {16, 16,
     "AVX SSE2 x86-64 x86-64-v2 nocona core2 penryn nehalem corei7 corei7-avx westmere sandybridge ivybridge "
     "core-avx-i silvermont slm goldmont goldmont-plus tremont bonnell atom k8 k8-sse3 opteron opteron-sse3 "
     "athlon64 athlon64-sse3 athlon-fx amdfam10 barcelona bdver[1-3] btver[12] eden-x[24] nano nano-[123]000 "
     "nano-x[24] lujiazui "},
    /* Exported C has vectors only for x86-64 and AArch64. */
    {0, 0,
     "portable generic cortex-m[01347] cortex-m0plus cortex-m[23]3 cortex-m35p cortex-m5[25] cortex-m85 "
     "cortex-r[4578] cortex-r4f cortex-r52 cortex-r52plus cortex-r82 cortex-a[5789] cortex-a1[257] "
     "armv[4-7]* "
     "armv8-r armv8-m.base armv8-m.main armv8.1-m.main arm[79]* arm1[01]* iwmmxt* rv32[eig]* rv64[eig]* "
     "rva2[0-9]* "
     "avr[1-6]* avrxmega[2-7] avrtiny msp430* mips[1-6]* power[3-9] power1[01] powerpc* z1[0-9]* la[46]64 "
     "loongarch64 i[3-6]86 pentium* prescott yonah lakemont k6 k6-[23] athlon athlon-[4xmt]* winchip* c3 "
     "c3-2 c7 "
     "geode samuel-2 nehemiah esther "},
};

static const Family *family_of(const char *name)
{
    name = strcmp(name, "native") ? name : cpu_vector_name();
    char bare[LONGEST_NAME], pattern[LONGEST_NAME];
    /* Arm's names may go on with extensions, as `armv8.2-a+fp16` does. */
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(name, "+"), name);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const char *at = families[i].patterns; *at; at = strchr(at, ' ') + 1) {
            snprintf(pattern, sizeof pattern, "%.*s", (int)strcspn(at, " "), at);
            if (!fnmatch(pattern, bare, 0))
                return &families[i];
        }
    }
    return NULL;
}

bool processor_is_known(const char *name)
{
    return family_of(name) != NULL;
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
    for (int i = 0; i < count; i++)
        targets[i].has_rivals = true;
    if (family && family->vector_bytes)
        targets[count++] = ir_target_library(family->vector_bytes, family->registers);
    targets[count++] = ir_target_library(0, 0);
    return count;
}
