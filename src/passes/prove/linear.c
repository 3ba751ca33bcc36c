#include "passes/prove/linear.h"

#include <stdlib.h>

/* Within these, neither combining two forms nor evaluating one on 64-bit numbers overflows a `Wide`. */
enum { COEFFICIENT_BITS = 31, CONSTANT_BITS = 90 };

static bool exceeds(Wide number, int bits)
{
    return number > (Wide)1 << bits || number < -((Wide)1 << bits);
}

Linear linear_constant(Wide number)
{
    return (Linear){.constant = number};
}

Linear linear_value(const IrValue *value)
{
    return (Linear){.count = 1, .terms = {{value, 1}}};
}

Linear linear_combine(Wide a, const Linear *x, Wide b, const Linear *y)
{
    const Linear lost = {.is_lost = true};
    if (x->is_lost || y->is_lost || exceeds(a, COEFFICIENT_BITS) || exceeds(b, COEFFICIENT_BITS))
        return lost;
    Linear sum = {.constant = a * x->constant + b * y->constant};
    for (int i = 0, j = 0; i < x->count || j < y->count;) {
        bool takes_x = j == y->count || (i < x->count && x->terms[i].value->id >= y->terms[j].value->id);
        const IrValue *value = takes_x ? x->terms[i].value : y->terms[j].value;
        Wide coefficient = takes_x ? a * x->terms[i++].coefficient : 0;
        if (j < y->count && y->terms[j].value == value)
            coefficient += b * y->terms[j++].coefficient;
        if (!coefficient)
            continue;
        if (sum.count == LINEAR_MOST_TERMS || exceeds(coefficient, COEFFICIENT_BITS))
            return lost;
        sum.terms[sum.count++] = (LinearTerm){value, (int64_t)coefficient};
    }
    return exceeds(sum.constant, CONSTANT_BITS) ? lost : sum;
}

Linear linear_affine(Wide a, const Linear *x, Wide number)
{
    return linear_combine(a, x, 1, &(Linear){.constant = number});
}

Linear linear_slack(const Linear *low, Wide gap, const Linear *high)
{
    Linear slack = linear_combine(1, high, -1, low);
    slack.constant -= gap;
    return slack;
}

Linear linear_reduced(const Linear *x)
{
    int64_t factor = 0;
    for (int i = 0; i < x->count && factor != 1; i++) {
        for (int64_t other = llabs(x->terms[i].coefficient); other;) {
            int64_t rest = factor % other;
            factor = other;
            other = rest;
        }
    }
    Linear reduced = *x;
    if (factor <= 1)
        return reduced;
    for (int i = 0; i < x->count; i++)
        reduced.terms[i].coefficient /= factor;
    reduced.constant = x->constant / factor - (x->constant % factor < 0);
    return reduced;
}

int64_t linear_coefficient(const Linear *x, const IrValue *value)
{
    for (int i = 0; i < x->count; i++)
        if (x->terms[i].value == value)
            return x->terms[i].coefficient;
    return 0;
}
