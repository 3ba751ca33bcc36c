/* `format`: rewrites each file that parses, and only if its text changes. */
#include "syntax/format.h"

#include <errno.h>
#include <string.h>

#include "driver/build/outputs.h"
#include "driver/commands/report.h"
#include "driver/project/targets.h"

/* False after an error. */
static bool format_text(const Invocation *invocation, Compilation *compilation, const char *path, Bytes *old,
                        Buffer *out)
{
    Arena *arena = compilation->arena;
    if (!inputs_read(&compilation->inputs, path, old)) {
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_READ, path, strerror(errno)));
        return false;
    }
    Vocabulary *vocabulary = packages_vocabulary(&compilation->packages);
    const char *locale = invocation->options[OPTION_TO_LOCALE];
    const Package *package = package_around(&compilation->packages, path_folder(arena, path));
    FormatOptions options = {.preferred = modules_preferred_locale(&compilation->modules, package),
                             .target = locale ? vocabulary_locale(vocabulary, locale) : NULL,
                             .ascii = invocation->options[OPTION_ASCII] != NULL};
    const Source *source = source_create(arena, path, old->data, old->size, false);
    return format_file(arena, vocabulary, source, options, out, &compilation->diagnostics) &&
           !compilation_failed(compilation);
}

static bool format_path(const Invocation *invocation, Arena *arena, const char *path)
{
    Compilation *compilation = compilation_create(arena, NULL);
    bool is_piped = !strcmp(path, "-");
    Bytes old;
    Buffer out = {.arena = arena};
    if (!format_text(invocation, compilation, is_piped ? "/dev/stdin" : path, &old, &out))
        return report_errors(&compilation->diagnostics) == EXIT_OK;

    Bytes new = {buffer_text(&out), out.length};
    bool differs = new.size != old.size || memcmp(new.data, old.data, old.size);
    if (invocation->options[OPTION_CHECK]) {
        if (differs)
            report_line(arena, stderr, MESSAGE(MESSAGE_WOULD_REFORMAT, path));
        return !differs;
    }
    if (is_piped || invocation->options[OPTION_STDOUT])
        fwrite(new.data, 1, new.size, stdout);
    else if (differs)
        outputs_write(compilation, &(OutputFile){path, new, .replaces_input = true}, 1);
    return report_errors(&compilation->diagnostics) == EXIT_OK;
}

ExitStatus command_format(const Invocation *invocation)
{
    Compilation *search = compilation_create(invocation->arena, invocation->options[OPTION_LOCALE]);
    TextList files = target_files(search, invocation->operands);
    bool succeeded = report_errors(&search->diagnostics) == EXIT_OK;
    for (size_t i = 0; i < files.count; i++) {
        Arena *arena = arena_create();
        succeeded &= format_path(invocation, arena, files.items[i]);
        arena_destroy(arena);
    }
    return succeeded ? EXIT_OK : EXIT_ERROR;
}
