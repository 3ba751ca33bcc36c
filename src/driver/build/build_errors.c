#include "driver/build/build_errors.h"

#include <stdio.h>
#include <string.h>

#include "driver/system/digest.h"
#include "driver/system/environment.h"
#include "driver/system/temporary.h"

void build_error_no_compiler(Compilation *compilation, const Toolchain *toolchain)
{
    const char *named = environment_or("CC", NULL);
    if (toolchain->options.uses_mpi)
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_NO_MPI_COMPILER),
                                    MESSAGE(MESSAGE_INSTALL_MPI));
    else
        compilation_error_with_help(
            compilation, named ? MESSAGE(MESSAGE_NO_NAMED_C_COMPILER, named) : MESSAGE(MESSAGE_NO_C_COMPILER),
            MESSAGE(MESSAGE_INSTALL_C_COMPILER));
}

static void build_error_of_probe(Compilation *compilation, const Toolchain *toolchain, BuildResult probe)
{
    const char *compiler = toolchain->command.items[0];
    switch (probe.outcome) {
    case BUILD_DONE: break;
    case BUILD_DISK_FAILED:
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_NO_ROOM_TO_BUILD, probe.detail),
                                    MESSAGE(MESSAGE_NO_ROOM_TO_BUILD_HELP));
        break;
    case BUILD_OUT_OF_MEMORY:
        compilation_error(compilation, MESSAGE(MESSAGE_C_COMPILER_MEMORY, compiler));
        break;
    case BUILD_KILLED:
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_C_COMPILER_KILLED, compiler, probe.detail),
                                    MESSAGE(MESSAGE_C_COMPILER_KILLED_HELP));
        break;
    case BUILD_REFUSED:
        if (toolchain->options.keeps_whole_runtime)
            compilation_error_with_help(compilation,
                                        MESSAGE(MESSAGE_C_COMPILER_RUNTIME, compiler, probe.detail),
                                        MESSAGE(MESSAGE_C_COMPILER_RUNTIME_HELP));
        else
            compilation_error_with_help(compilation,
                                        MESSAGE(MESSAGE_C_COMPILER_BROKEN, compiler, probe.detail),
                                        MESSAGE(MESSAGE_INSTALL_C_COMPILER));
        break;
    }
}

bool build_error_of_toolchain(Compilation *compilation, const Toolchain *toolchain, bool with_runtime)
{
    Toolchain tried = *toolchain;
    tried.options = (ToolchainOptions){0};
    BuildResult probe = toolchain_probe(&tried);
    if (with_runtime && probe.outcome == BUILD_DONE) {
        tried.options.keeps_whole_runtime = true;
        probe = toolchain_probe(&tried);
    }
    build_error_of_probe(compilation, &tried, probe);
    return probe.outcome != BUILD_DONE;
}

/* Gives the folder, or NULL. */
static const char *keep_evidence(Arena *arena, ObjectList objects, const char *log)
{
    Temporary draft;
    if (!temporary_open(arena, &draft))
        return NULL;
    const char *name = arena_format(arena, "faber-report-%.8s", DIGEST_TEXTS(arena, draft.folder));
    const char *folder = path_join(arena, path_folder(arena, draft.folder), name);
    bool is_kept = file_create(path_join(arena, draft.folder, "compiler.log"), bytes_of_text(log), 0600);
    for (size_t i = 0; is_kept && i < objects.count; i++) {
        const char *file = i ? arena_format(arena, "piece%zu.c", i) : "program.c";
        is_kept = file_create(path_join(arena, draft.folder, file), bytes_of_text(objects.items[i].code.text),
                              0600);
    }
    is_kept = is_kept && !rename(draft.folder, folder);
    temporary_close(&draft);
    return is_kept ? folder : NULL;
}

/* The fault is ours only if the same compiler, with the same flags, can build something else. */
void build_error_of_program(Compilation *compilation, const Toolchain *toolchain, BuildResult result,
                            ObjectList objects)
{
    const char *cpu = toolchain->options.cpu;
    if (result.outcome != BUILD_REFUSED) {
        build_error_of_probe(compilation, toolchain, result);
        return;
    }
    bool lacks_symbol = strcasestr(result.detail, "undefined ");
    if (build_error_of_toolchain(compilation, toolchain, lacks_symbol))
        return;
    if (cpu && toolchain_probe(toolchain).outcome != BUILD_DONE) {
        compilation_error(compilation, MESSAGE(MESSAGE_C_COMPILER_CPU, toolchain->command.items[0], cpu));
        return;
    }
    const char *folder = keep_evidence(compilation->arena, objects, result.detail);
    if (folder)
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_GENERATED_C_FAILED),
                                    MESSAGE(MESSAGE_GENERATED_C_KEPT, folder));
    else
        compilation_error(compilation, MESSAGE(MESSAGE_GENERATED_C_FAILED));
}
