/* `check`: every stage that can find an error in a program, and none that cannot. */
#include "base/render.h"
#include "driver/commands/report.h"
#include "driver/project/targets.h"
#include "driver/system/digest.h"

typedef struct Findings {
    Diagnostics all;
    Map seen;
} Findings;

/* Several programs may import one faulty file, whose errors are still shown once. */
static void gather(Findings *findings, const Compilation *compilation)
{
    Arena *arena = findings->all.arena;
    for (size_t i = 0; i < compilation->diagnostics.errors.count; i++) {
        Diagnostic *error = compilation->diagnostics.errors.items[i];
        const char *key = DIGEST_TEXTS(arena, span_describe(arena, error->span), error->text);
        if (!map_get_text(&findings->seen, key))
            VECTOR_PUSH(arena, &findings->all.errors, error);
        map_put_text(arena, &findings->seen, key, error);
    }
}

static Compilation *check_file(const Invocation *invocation, const char *path)
{
    Compilation *compilation = compilation_create(invocation->arena, invocation->options[OPTION_LOCALE]);
    const Program *program = compilation_check(compilation, path);
    if (program)
        compilation_find_late_errors(compilation, program);
    return compilation;
}

ExitStatus command_check(const Invocation *invocation)
{
    Findings findings = {.all = {.arena = invocation->arena}};
    Compilation *search = compilation_create(invocation->arena, invocation->options[OPTION_LOCALE]);
    TextList files = target_files(search, invocation->operands);
    gather(&findings, search);
    for (size_t i = 0; i < files.count; i++)
        gather(&findings, check_file(invocation, files.items[i]));
    if (!invocation->options[OPTION_JSON])
        return report_errors(&findings.all);
    Buffer out = {.arena = invocation->arena};
    render_json(&out, &findings.all);
    fputs(buffer_text(&out), stdout);
    return findings.all.errors.count ? EXIT_ERROR : EXIT_OK;
}
