#include "driver/build/compilation.h"

#include <string.h>

#include "driver/build/comptime.h"
#include "driver/build/data_files.h"
#include "driver/system/environment.h"

Compilation *compilation_create(Arena *arena, const char *locale)
{
    Compilation *compilation = ARENA_NEW(arena, Compilation);
    *compilation = (Compilation){
        .arena = arena,
        .diagnostics = {.arena = arena},
        .constants = ARENA_NEW(arena, Constants),
        .inputs = {.arena = arena},
        .packages = {.inputs = &compilation->inputs, .diagnostics = &compilation->diagnostics},
        .modules = {.arena = arena, .packages = &compilation->packages, .locale = locale},
    };
    return compilation;
}

void compilation_error(Compilation *compilation, Message message)
{
    diagnostic_error(&compilation->diagnostics, (Span){0}, message);
}

void compilation_error_with_help(Compilation *compilation, Message message, Message help)
{
    Diagnostics *diagnostics = &compilation->diagnostics;
    diagnostic_help(diagnostics, diagnostic_error(diagnostics, (Span){0}, message), help);
}

bool compilation_failed(const Compilation *compilation)
{
    return compilation->diagnostics.errors.count > 0;
}

const Program *compilation_check(Compilation *compilation, const char *path)
{
    LoadedFile root = modules_load_root(&compilation->modules, path);
    if (!root.file)
        return NULL;
    CheckOptions options = {.vocabulary = packages_vocabulary(&compilation->packages),
                            .loader = modules_loader(&compilation->modules),
                            .data = data_files_reader(&compilation->inputs),
                            .notes = compilation->notes,
                            .hosted = compilation->hosted};
    const Package *package = modules_package_of(&compilation->modules, root.file);
    if (package && path_is_same(package->entry, path))
        options.device = package->device;
    const Program *program = check_program(compilation->arena, root, &options, &compilation->diagnostics);
    return compilation_failed(compilation) ? NULL : program;
}

bool compilation_verifies(void)
{
#ifdef FABER_VERIFY_IR
    return true;
#else
    return strcmp(environment_or("FABER_VERIFY_IR", ""), "1") == 0;
#endif
}

bool compilation_run_passes(Compilation *compilation, IrModule *module, PassOptions passes)
{
    compilation->module = module;
    passes.verify = compilation_verifies();
    passes.evaluator = (Evaluator){comptime_evaluate, compilation};
    return passes_run(module, &passes, &compilation->diagnostics) && !compilation_failed(compilation);
}

IrModule *compilation_lower(Compilation *compilation, const Program *program, LowerOptions lower,
                            PassOptions passes)
{
    IrModule *module = lower.everything || !compilation->constants
                           ? lower_program(compilation->arena, program, &lower, &compilation->diagnostics)
                           : comptime_lower_program(compilation, program, lower);
    return module && compilation_run_passes(compilation, module, passes) ? module : NULL;
}

const char *compilation_emit(Compilation *compilation, const Program *program, LowerOptions lower,
                             PassOptions passes)
{
    IrModule *module = compilation_lower(compilation, program, lower, passes);
    if (!module)
        return NULL;
    Buffer code = {.arena = compilation->arena};
    emit_c(&code, module, compilation->pieces);
    return buffer_text(&code);
}

bool compilation_find_late_errors(Compilation *compilation, const Program *program)
{
    return compilation_lower(compilation, program,
                             (LowerOptions){ir_target_processor(0, 0), .everything = true},
                             (PassOptions){.last_stage = program->has_gradients ? "differentiate" : "lower"});
}
