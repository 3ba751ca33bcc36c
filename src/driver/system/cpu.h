/* What this processor can do. */
#ifndef FABER_DRIVER_SYSTEM_CPU_H
#define FABER_DRIVER_SYSTEM_CPU_H

#include "base/arena.h"

/* Differs between two processors if code compiled for one might not suit the other. */
const char *cpu_identity(Arena *arena);

/* The widest vector instructions, for people: `AVX2`. */
const char *cpu_vector_name(void);

#endif
