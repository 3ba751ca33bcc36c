/* What the elementary functions of both widths are built from. */
#ifndef FABER_KERNELS_MATHS_BITS_H
#define FABER_KERNELS_MATHS_BITS_H

#include <stdint.h>

#define FABER_MATHS static inline __attribute__((always_inline, unused))

#define FABER_REINTERPRET(name, From, To) \
    FABER_MATHS To name(From from) \
    { \
        union { \
            From from; \
            To to; \
        } both = {from}; \
        return both.to; \
    }

FABER_REINTERPRET(faber_maths_bits32, float, uint32_t)
FABER_REINTERPRET(faber_maths_float, uint32_t, float)
FABER_REINTERPRET(faber_maths_bits64, double, uint64_t)
FABER_REINTERPRET(faber_maths_double, uint64_t, double)

/* What is left of an angle, in turns, without its whole turns: exact, and in [-1/2, 1/2]. */
FABER_MATHS double faber_maths_wrap(double turns)
{
    return turns - __builtin_rint(turns);
}

#endif
