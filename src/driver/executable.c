#include "driver/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/digest.h"
#include "driver/embedded.h"

#define RECORD_SIZE_LIMIT ((size_t)1 << 26)

Executable *executable_open(Compilation *compilation, const char *target, const char *cpu, bool is_standalone)
{
    Arena *arena = compilation->arena;
    Executable *executable = ARENA_NEW(arena, Executable);
    executable->compilation = compilation;
    /* The name is what `top` and a profiler show. */
    const char *stem = path_stem(arena, target);
    executable->name = *stem && *stem != '.' ? stem : "program";
    if (toolchain_find(arena, &executable->toolchain)) {
        executable->toolchain.cpu = cpu;
        executable->toolchain.is_standalone = is_standalone;
        executable->toolchain_identity = toolchain_identity(&executable->toolchain);
        executable->has_cache = cache_open(arena, &executable->cache);
    }
    return executable;
}

Executable *executable_open_module(Compilation *compilation)
{
    Executable *module = executable_open(compilation, "module", NULL, false);
    module->toolchain.is_module = true;
    if (module->toolchain_identity)
        module->toolchain_identity = toolchain_identity(&module->toolchain);
    return module;
}

bool executable_use_mpi(Executable *executable)
{
    if (!executable->toolchain_identity) /* building reports the missing C compiler */
        return true;
    if (!toolchain_use_mpi(&executable->toolchain)) {
        compilation_error_with_help(executable->compilation, MESSAGE(MESSAGE_NO_MPI_COMPILER),
                                    MESSAGE(MESSAGE_INSTALL_MPI));
        return false;
    }
    executable->toolchain_identity = toolchain_identity(&executable->toolchain);
    return true;
}

void executable_close(Executable *executable)
{
    if (executable->has_cache)
        cache_close(&executable->cache);
    executable->has_cache = false;
}

static const char *shortcut_key(const Executable *executable, const char *command)
{
    Arena *arena = executable->compilation->arena;
    const char *here = path_real(arena, ".");
    return DIGEST_TEXTS(arena, "shortcut", command, here ? here : "", embedded_build_id,
                        executable->toolchain_identity);
}

bool executable_recall(Executable *executable, const char *command)
{
    Arena *arena = executable->compilation->arena;
    const char *shortcut =
        executable->has_cache ? cache_find(&executable->cache, shortcut_key(executable, command)) : NULL;
    /* One file, so that a shortcut being replaced cannot pair old inputs with a new key. */
    Bytes record;
    if (!shortcut || !file_read(arena, path_join(arena, shortcut, "record"), RECORD_SIZE_LIMIT, &record) ||
        record.size < DIGEST_LENGTH)
        return false;
    Bytes inputs = {record.data + DIGEST_LENGTH, record.size - DIGEST_LENGTH};
    if (!inputs_match(&executable->compilation->inputs, inputs))
        return false;
    executable->key = arena_text(arena, record.data, DIGEST_LENGTH);
    const char *folder = cache_find(&executable->cache, executable->key);
    executable->path = folder ? path_join(arena, folder, executable->name) : NULL;
    return folder != NULL;
}

static bool fill_shortcut(void *context, const char *folder)
{
    Executable *executable = context;
    Buffer record = {.arena = executable->compilation->arena};
    Bytes inputs = inputs_record(&executable->compilation->inputs);
    buffer_append_text(&record, executable->key);
    buffer_append(&record, inputs.data, inputs.size);
    return file_create(path_join(record.arena, folder, "record"), (Bytes){record.bytes, record.length}, 0600);
}

void executable_remember(Executable *executable, const char *command)
{
    if (!executable->cache.is_temporary)
        cache_replace(&executable->cache, shortcut_key(executable, command), fill_shortcut, executable);
}

typedef struct Build {
    Executable *executable;
    const char *code;
    const char *runtime;
    ProcessResult result;
} Build;

static bool fill_runtime(void *context, const char *folder)
{
    return toolchain_write_runtime(context, folder);
}

static bool fill_executable(void *context, const char *folder)
{
    Build *build = context;
    Executable *executable = build->executable;
    build->result =
        toolchain_build(&executable->toolchain, build->code, build->runtime, folder, executable->name);
    return build->result.succeeded;
}

/* Gives why the disk failed; NULL if it did not, though the C compiler may have. */
static const char *build_in_cache(Build *build)
{
    Executable *executable = build->executable;
    Arena *arena = executable->compilation->arena;
    build->result = (ProcessResult){.succeeded = true};
    const char *folder = cache_find(&executable->cache, executable->key);
    if (!folder) {
        const char *runtime_key = DIGEST_TEXTS(arena, "runtime", embedded_runtime_id);
        build->runtime = cache_obtain(&executable->cache, runtime_key, fill_runtime, arena);
        folder =
            build->runtime ? cache_obtain(&executable->cache, executable->key, fill_executable, build) : NULL;
    }
    executable->path = folder ? path_join(arena, folder, executable->name) : NULL;
    if (!folder && build->result.succeeded)
        return strerror(errno);
    return build->result.status == -1 ? build->result.output : NULL;
}

static void report_internal_error(const Build *build)
{
    Compilation *compilation = build->executable->compilation;
    Arena *arena = compilation->arena;
    const char *folder = folder_make_temporary(arena, "faber-report-");
    if (folder && file_create(path_join(arena, folder, "program.c"), bytes_of_text(build->code), 0600) &&
        file_create(path_join(arena, folder, "compiler.log"), bytes_of_text(build->result.output), 0600))
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_GENERATED_C_FAILED),
                                    MESSAGE(MESSAGE_GENERATED_C_KEPT, folder));
    else
        compilation_error(compilation, MESSAGE(MESSAGE_GENERATED_C_FAILED));
}

/* The fault is ours only if the same compiler, with the same flags, can build something else. */
static void report_compiler_failure(const Build *build)
{
    Compilation *compilation = build->executable->compilation;
    const Toolchain *toolchain = &build->executable->toolchain;
    const char *compiler = toolchain->command.items[0];
    Toolchain native = *toolchain;
    native.cpu = NULL;
    const char *reason = toolchain_probe(&native);
    if (reason)
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_C_COMPILER_BROKEN, compiler, reason),
                                    MESSAGE(MESSAGE_INSTALL_C_COMPILER));
    else if (toolchain->cpu && toolchain_probe(toolchain))
        compilation_error(compilation, MESSAGE(MESSAGE_C_COMPILER_CPU, compiler, toolchain->cpu));
    else if (build->result.signal == SIGKILL || strstr(build->result.output, "Killed") ||
             strstr(build->result.output, "out of memory") ||
             strstr(build->result.output, "memory exhausted"))
        compilation_error(compilation, MESSAGE(MESSAGE_C_COMPILER_KILLED, compiler));
    else
        report_internal_error(build);
}

void report_missing_c_compiler(Compilation *compilation)
{
    const char *named = getenv("CC");
    compilation_error_with_help(compilation,
                                named && *named ? MESSAGE(MESSAGE_NO_NAMED_C_COMPILER, named)
                                                : MESSAGE(MESSAGE_NO_C_COMPILER),
                                MESSAGE(MESSAGE_INSTALL_C_COMPILER));
}

bool executable_build(Executable *executable, const char *code)
{
    Compilation *compilation = executable->compilation;
    if (!executable->toolchain_identity) {
        report_missing_c_compiler(compilation);
        return false;
    }
    executable->key = DIGEST_TEXTS(compilation->arena, "executable", executable->name,
                                   executable->toolchain_identity, code);
    Build build = {.executable = executable, .code = code};
    const char *disk_failure = executable->has_cache ? build_in_cache(&build) : NULL;
    if (!executable->has_cache || disk_failure) {
        executable_close(executable);
        executable->has_cache = cache_open_temporary(compilation->arena, &executable->cache);
        disk_failure = executable->has_cache ? build_in_cache(&build) : strerror(errno);
    }
    if (disk_failure)
        compilation_error_with_help(compilation, MESSAGE(MESSAGE_NO_ROOM_TO_BUILD, disk_failure),
                                    MESSAGE(MESSAGE_NO_ROOM_TO_BUILD_HELP));
    else if (!executable->path && !interrupt_is_pending())
        report_compiler_failure(&build);
    return !disk_failure && executable->path;
}

void executable_start(Executable *executable, TextList arguments)
{
    Compilation *compilation = executable->compilation;
    VECTOR_PUSH(compilation->arena, &arguments, NULL);
#ifndef __APPLE__
    if (executable->cache.is_temporary) { /* an open file outlives its folder */
        int file = open(executable->path, O_RDONLY | O_CLOEXEC);
        executable_close(executable);
        fexecve(file, (char *const *)arguments.items, environ);
    } else
#endif
        execv(executable->path, (char *const *)arguments.items);
    compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_START, strerror(errno)));
}
