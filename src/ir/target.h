/* What the code is made for. Passes and printers ask this, and nothing else, how targets differ. */
#ifndef FABER_IR_TARGET_H
#define FABER_IR_TARGET_H

#include <stdbool.h>

typedef struct IrTarget {
    int vector_bytes; /* of the widest vector: 16, 32 or 64. With 0, the code is plain scalar C. */
    int registers;    /* how many such vectors the processor holds */
    bool has_f64;     /* it may be used for totals that the program did not ask to be `f64` */
    bool has_threads;
    bool has_runtime; /* our heap, its counts of owners, and the blocked matrix product */
    bool is_device;   /* each iteration of a parallel loop is a thread of a GPU */
    bool is_hosted;   /* the entry has parameters and results, and a host calls it often */
    bool has_rivals;  /* the same file holds forms for other widths of vector */
} IrTarget;

/* The widest vector of any target, in lanes. */
enum { IR_MOST_LANES = 64 };

/* The vectors in a row of a product's register tile: 6 × 4 sums fit 32 registers, and 4 × 3 fit 16. */
static inline int ir_tile_vectors(const IrTarget *target)
{
    return target->registers > 16 ? 4 : 3;
}

/* Are four products of signed bytes at once quicker than two of halves? NEON, with its 32 registers, has such
 * an instruction, and a microcontroller saves loads and flash. x86 has none before AVX-VNNI. */
static inline bool ir_multiplies_bytes(const IrTarget *target)
{
    return !target->vector_bytes || (target->vector_bytes == 16 && target->registers == 32);
}

/* A processor that runs programs, with our runtime. */
static inline IrTarget ir_target_processor(int vector_bytes, int registers)
{
    return (IrTarget){vector_bytes, registers, .has_f64 = true, .has_threads = true, .has_runtime = true};
}

/* Exported C, whose `f32` code holds no `double`: the processor may only emulate that. */
static inline IrTarget ir_target_library(int vector_bytes, int registers)
{
    return (IrTarget){vector_bytes, registers, .is_hosted = true};
}

static inline IrTarget ir_target_device(void)
{
    return (IrTarget){.has_runtime = true, .is_device = true};
}

#endif
