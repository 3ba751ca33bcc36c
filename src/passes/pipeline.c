#include "passes/pipeline.h"

#include <string.h>

#include "ir/verify.h"
#include "passes/cleanup.h"
#include "passes/differentiate/differentiate.h"
#include "passes/expand.h"
#include "passes/export/export.h"
#include "passes/fuse/fuse.h"
#include "passes/own.h"
#include "passes/schedule/schedule.h"

typedef enum Stage { LOWER, DIFFERENTIATE, INLINE, SIMPLIFY, FUSE, SCHEDULE, OWN, STAGE_COUNT } Stage;

const char *passes_stage_name(size_t index)
{
    static const char *const names[] = {"lower", "differentiate", "inline", "simplify",
                                        "fuse",  "schedule",      "own"};
    return index < STAGE_COUNT ? names[index] : NULL;
}

static bool run_stage(Stage stage, IrModule *module, const PassOptions *options, Diagnostics *diagnostics)
{
    switch (stage) {
    case DIFFERENTIATE:
        /* A call hides from the derivative which values are cheap to recompute, so small ones go first. */
        inline_module(module, true);
        return differentiate_module(module, diagnostics);
    case INLINE: inline_module(module, false); break;
    case SIMPLIFY:
        if (module->exported)
            export_fix_messages(module);
        simplify_module(module);
        expand_module(module, !options->no_fuse && !module->is_for_device && !module->exported);
        return !module->exported || export_accept(module, diagnostics);
    case FUSE: fuse_module(module, !options->no_fuse); break;
    case SCHEDULE: schedule_module(module); return !module->exported || export_flatten(module, diagnostics);
    case OWN: own_module(module); return !module->exported || export_place_buffers(module, diagnostics);
    case LOWER:
    case STAGE_COUNT: break;
    }
    return true;
}

bool passes_run(IrModule *module, const PassOptions *options, Diagnostics *diagnostics)
{
    module->is_profiled = options->profile;
    for (Stage stage = LOWER; stage < STAGE_COUNT; stage++) {
        const char *name = passes_stage_name(stage);
        if (!run_stage(stage, module, options, diagnostics))
            return false;
        const char *fault = options->verify ? ir_verify(module) : NULL;
        if (fault) {
            diagnostic_error(diagnostics, (Span){0}, MESSAGE(MESSAGE_INVALID_IR, name, fault));
            return false;
        }
        if (options->last_stage && !strcmp(options->last_stage, name))
            break;
    }
    return true;
}
