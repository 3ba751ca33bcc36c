/* Linear forms: a constant plus multiples of a few values, in exact arithmetic. */
#ifndef FABER_PASSES_PROVE_LINEAR_H
#define FABER_PASSES_PROVE_LINEAR_H

#include "ir/ranges.h"

enum { LINEAR_MOST_TERMS = 6 };

typedef struct LinearTerm {
    const IrValue *value;
    int64_t coefficient; /* not 0 */
} LinearTerm;

typedef struct Linear {
    Wide constant;
    int count;
    bool is_lost; /* it outgrew its terms or its numbers, and says nothing; so does all that is made of it */
    LinearTerm terms[LINEAR_MOST_TERMS]; /* the newest value first */
} Linear;

Linear linear_constant(Wide number);
Linear linear_value(const IrValue *value);
/* a * x + b * y */
Linear linear_combine(Wide a, const Linear *x, Wide b, const Linear *y);
/* a * x + number */
Linear linear_affine(Wide a, const Linear *x, Wide number);
/* The form that is at least 0 where low + gap ≤ high. */
Linear linear_slack(const Linear *low, Wide gap, const Linear *high);
/* Without a common factor. Among integers, it is at least 0 just where `x` is: 4i - 1 gives i - 1. */
Linear linear_reduced(const Linear *x);
int64_t linear_coefficient(const Linear *x, const IrValue *value);

#endif
