#include "values/element.h"

#include <math.h>

static const struct {
    const char *name;
    int64_t size;
} elements[] = {
#define ROW(id, name, type) {#name, sizeof(type)},
    FABER_ELEMENTS(ROW)
#undef ROW
};

int64_t faber_element_size(FaberElement element)
{
    return elements[element].size;
}

const char *faber_element_name(FaberElement element)
{
    return elements[element].name;
}

/* Of the two f32 values around an inexact one, the one with an odd last bit: it is never a tie for a
 * narrower type, so a second rounding goes the way that a single one would. */
static float round_to_odd(double value)
{
    FaberFloatBits nearest = {.value = (float)value};
    if (isnan(value) || (double)nearest.value == value)
        return nearest.value;
    if (fabs((double)nearest.value) > fabs(value))
        nearest.bits--;
    nearest.bits |= 1;
    return nearest.value;
}

uint16_t faber_f64_to_f16(double value)
{
    return faber_f32_to_f16(round_to_odd(value));
}

uint16_t faber_f64_to_bf16(double value)
{
    return faber_f32_to_bf16(round_to_odd(value));
}
