/* Proves that the lanes of a loop use different elements of a target, from indices such as `y[i + 1, j + 1]`,
 * `y[2 * i + 1]` and `y[i * N + j]`. */
#ifndef FABER_CHECK_LANES_APART_H
#define FABER_CHECK_LANES_APART_H

#include "check/lanes/accesses.h"

typedef enum Overlap {
    OVERLAP_NONE,
    OVERLAP_NEIGHBOURS, /* as in `y[i]` beside `y[i - 1]`: a lane uses what a near one has for its own */
    OVERLAP_UNKNOWN,
} Overlap;

Overlap apart_study(Checker *checker, const LaneLoop *loop, const Survey *survey, const Target *target);

#endif
