/* Each exported function goes through the passes as a program of its own, and needs no C compiler. */
#include "driver/commands/library.h"

#include <string.h>

#include "driver/build/outputs.h"
#include "driver/commands/compile.h"
#include "driver/project/targets.h"
#include "emit/export/export.h"

static IrModules lower_public_functions(const Invocation *invocation, Compilation *compilation,
                                        const Program *program)
{
    IrModules modules = {0};
    for (size_t i = 0; i < program->functions.count; i++) {
        const Function *function = program->functions.items[i];
        if (!function->is_public)
            continue;
        /* An error in one function must not stop the search for those in the next. */
        Compilation attempt = {.arena = compilation->arena, .diagnostics = {.arena = compilation->arena}};
        IrModule *module = compilation_lower(&attempt, program, (LowerOptions){.exported = function},
                                             pass_options_of(invocation));
        for (size_t j = 0; j < attempt.diagnostics.errors.count; j++)
            VECTOR_PUSH(compilation->arena, &compilation->diagnostics.errors,
                        attempt.diagnostics.errors.items[j]);
        if (!module)
            continue;
        size_t place = modules.count;
        VECTOR_PUSH(compilation->arena, &modules, module);
        for (; place && modules.items[place - 1]->exported->span.start > function->span.start; place--)
            modules.items[place] = modules.items[place - 1];
        modules.items[place] = module;
    }
    return modules;
}

void build_library(const Invocation *invocation, Compilation *compilation, const char *folder)
{
    Arena *arena = compilation->arena;
    const char *target = invocation->operands.items[0];
    const char *entry = target_entry(compilation, target);
    const Program *program = entry ? compilation_check(compilation, entry) : NULL;
    if (!program)
        return;
    IrModules modules = lower_public_functions(invocation, compilation, program);
    if (!modules.count && !compilation_failed(compilation))
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_EXPORT_NOTHING, entry),
                                    MESSAGE(MESSAGE_EXPORT_NOTHING_HELP));
    const Package *package = target_package(compilation, target);
    const char *name = package && !strchr(package->name, '/') ? package->name : path_stem(arena, entry);
    Buffer header = {.arena = arena};
    Buffer source = {.arena = arena};
    if (compilation_failed(compilation) ||
        !emit_library(&header, &source, name, modules, &compilation->diagnostics))
        return;
    const char *stem = arena_format(arena, "%s/%s", folder, name);
    OutputFile files[] = {
        {arena_format(arena, "%s.h", stem), bytes_of_text(buffer_text(&header)), .makes_folders = true,
         .mark = EXPORT_MARK},
        {arena_format(arena, "%s.c", stem), bytes_of_text(buffer_text(&source)), .makes_folders = true,
         .mark = EXPORT_MARK},
    };
    outputs_write(compilation, files, COUNT_OF(files));
}
