/* What the kernels know about the processor, found once.
 *
 * The best instruction set it has is used. $FABER_ISA (avx512, avx2 or portable, which is NEON on
 * AArch64) names a lesser one instead; a name that is unknown, or that the processor lacks, is ignored. */
#ifndef FABER_KERNELS_MACHINE_H
#define FABER_KERNELS_MACHINE_H

#include <stdint.h>

#include "kernels/tiles.h"

typedef struct FaberMachine {
    const char *instruction_set;
    const FaberTiles *f32, *f64;
    int64_t level2_bytes;              /* one core's second-level cache */
    const struct FaberMachine *lesser; /* the same processor with the next best instruction set */
} FaberMachine;

const FaberMachine *faber_machine(void);

#endif
