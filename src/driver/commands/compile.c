/* `run`, `build` and `emit`: the commands that take one program through all the stages. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "driver/commands/compile.h"
#include "driver/commands/library.h"
#include "driver/devices.h"
#include "driver/digest.h"
#include "driver/executable.h"
#include "driver/report.h"
#include "driver/targets.h"
#include "ir/print.h"

#define EXECUTABLE_SIZE_LIMIT ((size_t)1 << 36)

bool apply_program_options(const Invocation *invocation, Compilation *compilation)
{
    const char *const *options = invocation->options;
    if (options[OPTION_BACKEND])
        unsetenv("FABER_BACKEND");
    if (options[OPTION_THREADS])
        setenv("FABER_THREADS", options[OPTION_THREADS], 1);
    return !compilation_failed(compilation);
}

PassOptions pass_options_of(const Invocation *invocation)
{
    return (PassOptions){.last_stage = invocation->options[OPTION_STAGE],
                         .no_fuse = invocation->options[OPTION_NO_FUSE] != NULL,
                         .profile = invocation->options[OPTION_PROFILE] != NULL};
}

static const Program *check_target(const Invocation *invocation, Compilation *compilation)
{
    const char *target = invocation->operands.items[0];
    const char *entry = target_entry(compilation, target);
    const Program *program = entry ? compilation_check(compilation, entry) : NULL;
    return compilation_failed(compilation) ? NULL : program;
}

static Backend backend_of(const Invocation *invocation, Compilation *compilation)
{
    Backend backend = backend_choose(compilation, invocation->options[OPTION_BACKEND],
                                     target_package(compilation, invocation->operands.items[0]));
    backend.is_portable = strcmp(invocation->command, "run") != 0;
    return backend;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool obtain_executable(const Invocation *invocation, Executable *executable)
{
    const char *const *options = invocation->options;
    const char *command =
        DIGEST_TEXTS(invocation->arena, invocation->operands.items[0], or_empty(options[OPTION_BACKEND]),
                     or_empty(options[OPTION_NO_FUSE]), or_empty(options[OPTION_PROFILE]),
                     or_empty(options[OPTION_LOCALE]), backend_settings(invocation->arena));
    if (options[OPTION_MPI] && !executable_use_mpi(executable))
        return false;
    if (executable_recall(executable, command))
        return true;
    Compilation *compilation = executable->compilation;
    const Program *program = check_target(invocation, compilation);
    if (!program)
        return false;
    Backend backend = backend_of(invocation, compilation);
    const char *code =
        backend_emit(compilation, program, (LowerOptions){0}, pass_options_of(invocation), &backend);
    if (!code || !executable_build(executable, code))
        return false;
    if (!backend.lacks_ptx)
        executable_remember(executable, command);
    return true;
}

ExitStatus command_run(const Invocation *invocation)
{
    Compilation *compilation = compilation_create(invocation->arena, invocation->options[OPTION_LOCALE]);
    if (!apply_program_options(invocation, compilation))
        return report_errors(&compilation->diagnostics);
    const char *target = invocation->operands.items[0];
    Executable *executable = executable_open(compilation, target, NULL, false);
    if (obtain_executable(invocation, executable)) {
        TextList arguments = {0};
        VECTOR_PUSH(invocation->arena, &arguments, target);
        for (size_t i = 0; i < invocation->program_arguments.count; i++)
            VECTOR_PUSH(invocation->arena, &arguments, invocation->program_arguments.items[i]);
        executable_start(executable, arguments);
    }
    executable_close(executable);
    report_errors(&compilation->diagnostics);
    return EXIT_ERROR;
}

void write_output(Compilation *compilation, const char *path, Bytes contents, bool is_executable)
{
    sigset_t held = interrupts_hold();
    if (inputs_include(&compilation->inputs, path))
        compilation_error(compilation, MESSAGE(MESSAGE_OUTPUT_IS_INPUT, path));
    else if (!file_replace(compilation->arena, path, contents, is_executable))
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_WRITE, path, strerror(errno)));
    interrupts_release(held);
}

void copy_executable(const Executable *executable, const char *output)
{
    Compilation *compilation = executable->compilation;
    Bytes contents;
    if (file_read(compilation->arena, executable->path, EXECUTABLE_SIZE_LIMIT, &contents))
        write_output(compilation, output, contents, true);
    else
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_READ, executable->path, strerror(errno)));
}

ExitStatus command_build(const Invocation *invocation)
{
    const char *output = invocation->options[OPTION_OUTPUT];
    if (!output)
        return report_usage(invocation, MESSAGE(MESSAGE_USAGE_NEEDS, invocation->command, "`-o OUT`"));
    const char *backend = invocation->options[OPTION_BACKEND];
    if (invocation->options[OPTION_LIB] && backend && strcmp(backend, "cpu") && strcmp(backend, "auto"))
        return report_usage(invocation, MESSAGE(MESSAGE_USAGE_CONFLICT, "--lib",
                                                arena_format(invocation->arena, "--backend %s", backend)));
    Compilation *compilation = compilation_create(invocation->arena, invocation->options[OPTION_LOCALE]);
    if (!apply_program_options(invocation, compilation))
        return report_errors(&compilation->diagnostics);
    if (invocation->options[OPTION_LIB]) {
        build_library(invocation, compilation, output);
        return report_errors(&compilation->diagnostics);
    }
    Executable *executable =
        executable_open(compilation, invocation->operands.items[0], invocation->options[OPTION_CPU], true);
    if (obtain_executable(invocation, executable))
        copy_executable(executable, output);
    executable_close(executable);
    return report_errors(&compilation->diagnostics);
}

static const char *emit_text(const Invocation *invocation, Compilation *compilation, const Program *program)
{
    const char *target = invocation->options[OPTION_TARGET];
    PassOptions passes = pass_options_of(invocation);
    Backend backend = backend_of(invocation, compilation);
    bool is_c = !target || !strcmp(target, "c");
    if (!passes.last_stage)
        return is_c ? backend_emit(compilation, program, (LowerOptions){0}, passes, &backend)
                    : backend_emit_kernels(compilation, program, passes, target);
    LowerOptions lower = {.for_device = !is_c || strcmp(backend.name, "cpu") != 0};
    IrModule *module = compilation_lower(compilation, program, lower, passes);
    if (!module)
        return NULL;
    Buffer out = {.arena = invocation->arena};
    ir_print_module(&out, module);
    return buffer_text(&out);
}

ExitStatus command_emit(const Invocation *invocation)
{
    Compilation *compilation = compilation_create(invocation->arena, invocation->options[OPTION_LOCALE]);
    const Program *program =
        apply_program_options(invocation, compilation) ? check_target(invocation, compilation) : NULL;
    const char *text = program ? emit_text(invocation, compilation, program) : NULL;
    if (text && invocation->options[OPTION_OUTPUT])
        write_output(compilation, invocation->options[OPTION_OUTPUT], bytes_of_text(text), false);
    else if (text)
        fputs(text, stdout);
    return report_errors(&compilation->diagnostics);
}
