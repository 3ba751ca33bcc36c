/* The `grid` stage: each kernel gets the function that a device's lanes run (`ir/grid.h`).
 *
 *     kernel {                                      for groups 0, 40 (%row) {
 *       for parallel 0, 40 (%row) {                   %own = for lanes 0, 256 (%i, %total) { … }
 *         %sum = for vector 0, 256 … { … }     →      %sum = exchange, barrier, …
 *         for vector 0, 1024 (%i) { … }               for lanes 0, 256 (%i) { four of the old iterations }
 *       }                                             barrier
 *     }                                             }
 *
 * Needs:   `own`, which has said where a tensor may be written in place.
 * Ensures: each `kernel`, `tiled_matmul` and `map` outside a kernel has a `grid`, which may be a refusal. So
 *          has a long scalar loop whose iterations are independent. */
#ifndef FABER_PASSES_GRID_GRID_H
#define FABER_PASSES_GRID_GRID_H

#include "ir/ir.h"

typedef struct GridOptions {
    bool takes_small; /* tiny kernels go to the device too, though the host would be quicker */
    bool takes_f64;   /* otherwise the host runs each kernel that uses `f64` */
} GridOptions;

void grid_module(IrModule *module, GridOptions options);

#endif
