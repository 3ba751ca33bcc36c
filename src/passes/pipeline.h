/* The passes, in order: from the IR as it was lowered to IR that an emitter can print. */
#ifndef FABER_PASSES_PIPELINE_H
#define FABER_PASSES_PIPELINE_H

#include "base/diagnostics.h"
#include "ir/ir.h"
#include "passes/grid/grid.h"
#include "passes/sparsity/sparsity.h"

typedef struct PassOptions {
    /* NULL runs them all. No stage after "differentiate" finds an error in a program that is not exported. */
    const char *last_stage;
    bool no_fuse;      /* one kernel for each op: the reference for differential tests */
    bool spares_stack; /* small tensors stay in memory, since the C compiler would spill their registers */
    bool profile;      /* time each kernel, and report at exit */
    bool verify;       /* check the IR after each stage */
    GridOptions device;
    Evaluator evaluator; /* optional */
} PassOptions;

/* The name of each stage in order, from "lower" on; NULL past the last. */
const char *passes_stage_name(size_t index);
bool passes_run(IrModule *module, const PassOptions *options, Diagnostics *diagnostics);

#endif
