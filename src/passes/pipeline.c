#include "passes/pipeline.h"

#include <string.h>

#include "ir/callers.h"
#include "ir/runs.h"
#include "ir/verify.h"
#include "passes/call_graph.h"
#include "passes/channels_last.h"
#include "passes/cleanup.h"
#include "passes/device/steady.h"
#include "passes/differentiate/differentiate.h"
#include "passes/differentiate/order.h"
#include "passes/elementary.h"
#include "passes/expand.h"
#include "passes/export/export.h"
#include "passes/fuse/fuse.h"
#include "passes/grid/grid.h"
#include "passes/loops/loops.h"
#include "passes/nan/checks.h"
#include "passes/own.h"
#include "passes/prove/prove.h"
#include "passes/recycle.h"
#include "passes/schedule/schedule.h"
#include "passes/specialize/specialize.h"
#include "passes/vectorize/registers.h"
#include "passes/vectorize/vectorize.h"

enum { LARGE_FUNCTION = 100000 }; /* values */

typedef struct Run {
    IrModule *module;
    const PassOptions *options;
    Diagnostics *diagnostics;
} Run;

static bool run_differentiate(const Run *run)
{
    if (run->module->checks_nan)
        nan_checks_insert(run->module);
    order_resolve(run->module);
    /* A call hides from the derivative which values are cheap to recompute, so small ones go first. */
    inline_module(run->module, true);
    specialize_screen(run->module, !run->module->target.is_device && !run->options->no_fuse);
    return differentiate_module(run->module, run->diagnostics);
}

static bool run_inline(const Run *run)
{
    inline_module(run->module, false);
    return true;
}

static bool run_prove(const Run *run)
{
    prove_module(run->module);
    return true;
}

/* A pattern that has become constant gives sizes to the code around it. */
static bool run_sparsity(const Run *run)
{
    if (sparsity_module(run->module, run->options->evaluator)) {
        inline_module(run->module, false);
        prove_module(run->module);
    }
    return true;
}

static bool run_simplify(const Run *run)
{
    IrModule *module = run->module;
    if (!module->target.has_runtime)
        export_fix_messages(module);
    simplify_module(module);
    if (!run->options->no_fuse)
        channels_last_module(module);
    expand_module(module);
    loops_module(module);
    return module->target.has_runtime || export_accept(module, run->diagnostics);
}

static bool run_fuse(const Run *run)
{
    fuse_module(run->module, !run->options->no_fuse);
    return true;
}

static bool run_schedule(const Run *run)
{
    schedule_module(run->module);
    return true;
}

static bool run_specialize(const Run *run)
{
    specialize_module(run->module);
    return true;
}

/* A device has its own functions, and plain exported C is shorter with those of <math.h>. */
static bool run_elementary(const Run *run)
{
    const IrTarget *target = &run->module->target;
    if (!target->is_device && (target->has_runtime || target->vector_bytes))
        elementary_module(run->module);
    return true;
}

static bool run_steady(const Run *run)
{
    if (run->module->target.is_device && !run->options->no_fuse)
        steady_module(run->module);
    return true;
}

static bool run_own(const Run *run)
{
    IrModule *module = run->module;
    if (!module->target.has_runtime)
        export_hoist_locals(module);
    if (!module->target.has_runtime && !export_flatten(module, run->diagnostics))
        return false;
    CallGraph graph = call_graph_build(module);
    call_graph_drop_unreached(module, &graph);
    own_module(module);
    return module->target.has_runtime || export_place_buffers(module, run->diagnostics);
}

static bool run_grid(const Run *run)
{
    if (run->module->target.is_device)
        grid_module(run->module, run->options->device);
    return true;
}

/* A stage runs on the module, or on each function that runs often if the code is to be in vectors. */
typedef struct Stage {
    const char *name;
    IrLevel level; /* of the IR after it */
    bool (*on_module)(const Run *run);
    void (*on_function)(IrModule *module, IrFunction *function);
    bool spares_large; /* it is for small tensors, and would only copy a function as large as a deep network's
                          step */
    bool fills_registers;
} Stage;

static const Stage stages[] = {
    {"lower", IR_LEVEL_LOWERED, .on_module = NULL},
    {"differentiate", IR_LEVEL_DIFFERENTIATED, .on_module = run_differentiate},
    {"inline", IR_LEVEL_DIFFERENTIATED, .on_module = run_inline},
    {"prove", IR_LEVEL_DIFFERENTIATED, .on_module = run_prove},
    {"sparsity", IR_LEVEL_DIFFERENTIATED, .on_module = run_sparsity},
    {"simplify", IR_LEVEL_EXPANDED, .on_module = run_simplify},
    {"fuse", IR_LEVEL_EXPANDED, .on_module = run_fuse},
    {"schedule", IR_LEVEL_SCHEDULED, .on_module = run_schedule},
    {"specialize", IR_LEVEL_VECTORIZED, .on_module = run_specialize},
    {"elementary", IR_LEVEL_VECTORIZED, .on_module = run_elementary},
    {"lanes", IR_LEVEL_VECTORIZED, .on_function = lanes_function, .spares_large = true},
    {"unroll", IR_LEVEL_VECTORIZED, .on_function = unroll_loops, .spares_large = true},
    {"enclose", IR_LEVEL_VECTORIZED, .on_function = enclose_for_vectors, .spares_large = true},
    {"tile", IR_LEVEL_VECTORIZED, .on_function = tile_function},
    {"vectorize", IR_LEVEL_VECTORIZED, .on_function = vectorize_function},
    {"flatten", IR_LEVEL_VECTORIZED, .on_function = unroll_kernels, .fills_registers = true,
     .spares_large = true},
    {"promote", IR_LEVEL_VECTORIZED, .on_function = promote_function, .fills_registers = true,
     .spares_large = true},
    {"hoist", IR_LEVEL_VECTORIZED, .on_function = enclose_remaining, .spares_large = true},
    {"recycle", IR_LEVEL_VECTORIZED, .on_function = recycle_function, .spares_large = true},
    {"steady", IR_LEVEL_VECTORIZED, .on_module = run_steady},
    {"own", IR_LEVEL_OWNED, .on_module = run_own},
    {"grid", IR_LEVEL_OWNED, .on_module = run_grid},
};

const char *passes_stage_name(size_t index)
{
    return index < COUNT_OF(stages) ? stages[index].name : NULL;
}

static bool has_frequent_code(const IrRegion *region)
{
    bool found = region->runs_often;
    IR_EACH_OP (op, region)
        for (int i = 0; !found && i < 2 && op->regions[i]; i++)
            found = has_frequent_code(op->regions[i]);
    return found;
}

static bool run_stage(const Stage *stage, const Run *run)
{
    IrModule *module = run->module;
    if (stage->fills_registers && run->options->spares_stack)
        return true;
    if (stage->on_function && module->target.vector_bytes && !run->options->no_fuse) {
        ir_mark_runs(module);
        for (size_t i = 0; i < module->functions.count; i++) {
            IrFunction *function = module->functions.items[i];
            if (has_frequent_code(function->body) &&
                !(stage->spares_large && function->value_count > LARGE_FUNCTION))
                stage->on_function(module, function);
        }
    }
    return !stage->on_module || stage->on_module(run);
}

bool passes_run(IrModule *module, const PassOptions *options, Diagnostics *diagnostics)
{
    module->is_profiled = options->profile;
    if (module->is_profiled || module->checks_nan)
        ir_trace_calls(module);
    for (const Stage *stage = stages; stage < stages + COUNT_OF(stages); stage++) {
        if (!run_stage(stage, &(Run){module, options, diagnostics}))
            return false;
        const char *fault = options->verify ? ir_verify(module, stage->level) : NULL;
        if (fault) {
            diagnostic_error(diagnostics, (Span){0}, MESSAGE(MESSAGE_INVALID_IR, stage->name, fault));
            return false;
        }
        if (options->last_stage && !strcmp(options->last_stage, stage->name))
            break;
    }
    return true;
}
