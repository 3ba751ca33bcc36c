/* Each exported function goes through the passes as a program of its own, and needs no C compiler. */
#include "driver/commands/library.h"

#include <string.h>

#include "driver/build/embedded.h"
#include "driver/build/outputs.h"
#include "driver/build/processors.h"
#include "driver/commands/compile.h"
#include "driver/project/targets.h"
#include "emit/export/export.h"
#include "passes/export/export.h"

typedef VECTOR(const Function *) Functions;

/* In the order of the source. */
static Functions public_functions(Arena *arena, const Program *program)
{
    Functions functions = {0};
    for (size_t i = 0; i < program->functions.count; i++) {
        const Function *function = program->functions.items[i];
        if (!function->is_public)
            continue;
        size_t place = functions.count;
        VECTOR_PUSH(arena, &functions, function);
        for (; place && functions.items[place - 1]->span.start > function->span.start; place--)
            functions.items[place] = functions.items[place - 1];
        functions.items[place] = function;
    }
    return functions;
}

/* A form with vectors that needs too much stack is made again with fewer of them alive. It is NULL if that is
 * still too much, and more than plain C needs. */
static IrModule *lower_form(Compilation *attempt, const Program *program, LowerOptions options,
                            PassOptions passes, const IrModule *plain)
{
    IrModule *module = compilation_lower(attempt, program, options, passes);
    if (!plain || !module || module->exported->stack_bytes <= export_stack_limit(module) ||
        module->exported->stack_bytes <= plain->exported->stack_bytes)
        return module;
    if (passes.spares_stack)
        return NULL;
    passes.spares_stack = true;
    return lower_form(attempt, program, options, passes, plain);
}

LibraryForms library_lower(Compilation *compilation, const Program *program, const char *processor,
                           PassOptions passes)
{
    Arena *arena = compilation->arena;
    IrTarget targets[MOST_LIBRARY_TARGETS];
    size_t count = (size_t)processor_library_targets(processor, targets);
    LibraryForms forms = {ARENA_ARRAY(arena, IrModules, count), count, count};
    Functions functions = public_functions(arena, program);
    for (size_t i = 0; i < functions.count; i++) {
        /* Plain C decides whether a function can be exported. The next narrower form stands in for one that
         * cannot be made. */
        IrModule *plain = NULL;
        for (size_t form = count; form-- && (plain || form == count - 1);) {
            /* An error in one function must not stop the search for those in the next. */
            Compilation attempt = {
                .arena = arena, .diagnostics = {.arena = arena}, .constants = compilation->constants};
            IrModule *module =
                lower_form(&attempt, program, (LowerOptions){targets[form], .exported = functions.items[i]},
                           passes, plain);
            for (size_t j = 0; (!plain || compilation_verifies()) && j < attempt.diagnostics.errors.count;
                 j++)
                VECTOR_PUSH(arena, &compilation->diagnostics.errors, attempt.diagnostics.errors.items[j]);
            plain = plain ? plain : module;
            if (plain)
                VECTOR_PUSH(arena, &forms.items[form], module ? module : VECTOR_LAST(&forms.items[form + 1]));
        }
    }
    return forms;
}

void build_library(const Invocation *invocation, Compilation *compilation, const char *folder)
{
    Arena *arena = compilation->arena;
    const char *target = invocation->operands.items[0];
    const char *processor = invocation->options[OPTION_CPU];
    if (processor && !processor_is_known(processor)) {
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_EXPORT_PROCESSOR, processor),
                                    MESSAGE(MESSAGE_EXPORT_PROCESSOR_HELP));
        return;
    }
    const char *entry = target_entry(compilation, target);
    const Program *program = entry ? compilation_check(compilation, entry) : NULL;
    if (!program)
        return;
    LibraryForms forms = library_lower(compilation, program, processor, pass_options_of(invocation));
    if (!VECTOR_LAST(&forms).count && !compilation_failed(compilation))
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_EXPORT_NOTHING, entry),
                                    MESSAGE(MESSAGE_EXPORT_NOTHING_HELP));
    const Package *package = target_package(compilation, target);
    const char *name = package && !strchr(package->name, '/') ? package->name : path_stem(arena, entry);
    Buffer header = {.arena = arena};
    Buffer source = {.arena = arena};
    if (compilation_failed(compilation) ||
        !emit_library(&header, &source, name, forms, embedded_find(EMBEDDED_HALVES)->bytes,
                      &compilation->diagnostics))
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
