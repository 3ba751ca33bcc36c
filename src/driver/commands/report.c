#include "driver/commands/report.h"

#include <string.h>
#include <unistd.h>

#include "base/render.h"
#include "driver/system/environment.h"

bool report_uses_color(FILE *stream)
{
    return isatty(fileno(stream)) && !environment_or("NO_COLOR", NULL) &&
           strcmp(environment_or("TERM", ""), "dumb");
}

ExitStatus report_errors(const Diagnostics *diagnostics)
{
    if (!diagnostics->errors.count)
        return EXIT_OK;
    Buffer out = {.arena = diagnostics->arena};
    render_text(&out, diagnostics, report_uses_color(stderr));
    fflush(stdout);
    fwrite(buffer_text(&out), 1, out.length, stderr);
    return EXIT_ERROR;
}

ExitStatus report_usage(const Invocation *invocation, Message message)
{
    Arena *arena = invocation->arena;
    fprintf(stderr, "faber: %s\n", message_text(arena, message));
    const char *command = invocation->command ? arena_format(arena, "%s ", invocation->command) : "";
    report_line(arena, stderr, MESSAGE(MESSAGE_USAGE_SEE, command));
    return EXIT_USAGE;
}

void report_line(Arena *arena, FILE *stream, Message message)
{
    fprintf(stream, "%s\n", message_text(arena, message));
}
