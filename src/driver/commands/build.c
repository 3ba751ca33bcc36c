/* `build`: an executable to keep, or with `--lib` a C library. */
#include <string.h>

#include "driver/commands/compile.h"
#include "driver/commands/library.h"
#include "driver/commands/report.h"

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
    if (invocation->options[OPTION_LIB]) {
        build_library(invocation, compilation, output);
        return report_errors(&compilation->diagnostics);
    }
    ToolchainOptions options = {.cpu = invocation->options[OPTION_CPU],
                                .is_standalone = true,
                                .uses_mpi = invocation->options[OPTION_MPI]};
    Executable *executable = executable_open(compilation, invocation->operands.items[0], options);
    if (obtain_executable(invocation, executable))
        executable_save(executable, output);
    executable_close(executable);
    return report_errors(&compilation->diagnostics);
}
