/* parallel_map.h: independent iterations that use counted values, run on the thread pool. */
#ifndef FABER_VALUES_PARALLEL_MAP_H
#define FABER_VALUES_PARALLEL_MAP_H

#include <stdint.h>

/* Calls body(context, begin, end) on ranges that cover 0‥count. Bodies may use counted values, allocate and
 * trap: the trap of the lowest index is the one reported. Nests. */
void faber_parallel_map(int64_t count, void (*body)(void *context, int64_t begin, int64_t end),
                        void *context);

#endif
