#include "driver/commands/compile.h"

#include <stdlib.h>
#include <string.h>

#include "driver/build/processors.h"
#include "driver/project/targets.h"
#include "driver/system/digest.h"

void apply_program_options(const Invocation *invocation)
{
    const char *const *options = invocation->options;
    if (options[OPTION_BACKEND])
        unsetenv("FABER_BACKEND");
    if (options[OPTION_THREADS])
        setenv("FABER_THREADS", options[OPTION_THREADS], 1);
}

PassOptions pass_options_of(const Invocation *invocation)
{
    return (PassOptions){.last_stage = invocation->options[OPTION_STAGE],
                         .no_fuse = invocation->options[OPTION_NO_FUSE] != NULL,
                         .profile = invocation->options[OPTION_PROFILE] != NULL};
}

const Program *check_target(const Invocation *invocation, Compilation *compilation)
{
    const char *target = invocation->operands.items[0];
    const char *entry = target_entry(compilation, target);
    const Program *program = entry ? compilation_check(compilation, entry) : NULL;
    return compilation_failed(compilation) ? NULL : program;
}

Backend backend_of(const Invocation *invocation, Compilation *compilation)
{
    Backend backend = backend_choose(compilation, invocation->options[OPTION_BACKEND],
                                     target_package(compilation, invocation->operands.items[0]));
    if (invocation->options[OPTION_CHECK_NAN])
        backend.name = "cpu";
    backend.is_portable = strcmp(invocation->command, "run") != 0;
    return backend;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

bool obtain_executable(const Invocation *invocation, Executable *executable)
{
    const char *const *options = invocation->options;
    const char *command =
        DIGEST_TEXTS(invocation->arena, invocation->operands.items[0], or_empty(options[OPTION_BACKEND]),
                     or_empty(options[OPTION_NO_FUSE]), or_empty(options[OPTION_PROFILE]),
                     or_empty(options[OPTION_CHECK_NAN]), or_empty(options[OPTION_LOCALE]),
                     backend_settings(invocation->arena), compilation_verifies() ? "verified" : "");
    if (executable_recall(executable, command))
        return true;
    Compilation *compilation = executable->compilation;
    const Program *program = check_target(invocation, compilation);
    if (!program)
        return false;
    Backend backend = backend_of(invocation, compilation);
    LowerOptions lower = {.target = processor_target(options[OPTION_CPU]),
                          .checks_nan = options[OPTION_CHECK_NAN] != NULL};
    const char *code = backend_emit(compilation, program, lower, pass_options_of(invocation), &backend);
    if (!code || !executable_build(executable, code))
        return false;
    if (!backend.lacks_ptx)
        executable_remember(executable, command);
    return true;
}
