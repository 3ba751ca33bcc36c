/* Stable argsort of one row, for every element type but the 16-bit floats. */
#ifndef FABER_VALUES_SORT_H
#define FABER_VALUES_SORT_H

#include "values/element.h"

int64_t faber_argsort_workspace_bytes(int64_t count);

/* Writes to `order` the positions 0 .. count - 1 of `values` in ascending order. Equal values (0.0 and -0.0
 * too) keep their order, and NaNs come last. */
void faber_argsort(FaberElement element, const void *values, int64_t count, int64_t *order, void *workspace);

#endif
