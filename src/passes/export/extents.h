/* How large each counted value of an exported entry can be, in terms of the entry's sizes. */
#ifndef FABER_PASSES_EXPORT_EXTENTS_H
#define FABER_PASSES_EXPORT_EXTENTS_H

#include "ir/export.h"

/* A bound for each dynamic axis of a tensor; for a list's length, and then those of its items; or for a
 * 64-bit integer and its negation. */
typedef const IrBound **Extent;

/* By value id. The extents of counted values have no variables, but may be unknown. */
Extent *extents_find(IrBounds *bounds, const IrModule *module);

#endif
