/* `emit`: a program's IR after a stage, its C, or its kernels. */
#include <string.h>

#include "driver/build/outputs.h"
#include "driver/build/processors.h"
#include "driver/commands/compile.h"
#include "driver/commands/report.h"
#include "ir/print.h"

static const char *emit_text(const Invocation *invocation, Compilation *compilation, const Program *program)
{
    const char *target = invocation->options[OPTION_TARGET];
    PassOptions passes = pass_options_of(invocation);
    Backend backend = backend_of(invocation, compilation);
    bool is_c = !target || !strcmp(target, "c");
    LowerOptions lower = {.target = processor_target(invocation->options[OPTION_CPU])};
    if (!passes.last_stage)
        return is_c ? backend_emit(compilation, program, lower, passes, &backend)
                    : backend_emit_kernels(compilation, program, passes, target);
    bool is_for_cpu = is_c && !strcmp(backend.name, "cpu");
    IrModule *module =
        (is_for_cpu ? compilation_lower : backend_lower_for_device)(compilation, program, lower, passes);
    if (!module)
        return NULL;
    Buffer out = {.arena = invocation->arena};
    ir_print_module(&out, module);
    return buffer_text(&out);
}

ExitStatus command_emit(const Invocation *invocation)
{
    Compilation *compilation = compilation_create(invocation->arena, invocation->options[OPTION_LOCALE]);
    const Program *program = check_target(invocation, compilation);
    const char *text = program ? emit_text(invocation, compilation, program) : NULL;
    if (text && invocation->options[OPTION_OUTPUT])
        outputs_write(
            compilation,
            &(OutputFile){.path = invocation->options[OPTION_OUTPUT], .contents = bytes_of_text(text)}, 1);
    else if (text)
        fputs(text, stdout);
    return report_errors(&compilation->diagnostics);
}
