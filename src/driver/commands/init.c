/* `init`: a new package that runs and has a test. It never overwrites a file. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "driver/report.h"
#include "syntax/format.h"

static const char manifest_template[] = "[package]\n"
                                        "name = \"%s\"\n"
                                        "version = \"0.1.0\"\n"
                                        "edition = \"2026\"\n"
                                        "\n"
                                        "[paths]\n"
                                        "source = \"src\"\n"
                                        "entry = \"main.fab\"\n"
                                        "\n"
                                        "[build]\n"
                                        "kind = \"bin\"\n"
                                        "\n"
                                        "[locale]\n"
                                        "locale = \"%s\"\n"
                                        "\n"
                                        "[dependencies]\n";

static const char main_template[] = "fn energy<size N>(tf32[N] x) → f32 {\n"
                                    "    return (x * x).sum()\n"
                                    "}\n"
                                    "\n"
                                    "main {\n"
                                    "    const tf32[3] x ← [1.0, 2.0, 3.0]\n"
                                    "    const [total, slope] ← energy(x)∇\n"
                                    "    print \"energy §, gradient §\"(total, slope)\n"
                                    "}\n"
                                    "\n"
                                    "test \"energy sums the squares\" {\n"
                                    "    const tf32[2] x ← [3.0, 4.0]\n"
                                    "    assert energy(x) ≡ 25.0\n"
                                    "}\n";

/* The folder's name, with nothing in it that an import or TOML would need to escape. */
static const char *package_name(Arena *arena, const char *folder)
{
    const char *real = path_real(arena, folder);
    const char *name = real && *path_name(real) ? path_name(real) : "package";
    char *plain = arena_text(arena, name, strlen(name));
    for (char *at = plain; *at; at++)
        if (isascii(*at) && !isalnum(*at) && *at != '_')
            *at = '-';
    return plain;
}

static bool write_new(Compilation *compilation, const char *path, const char *text)
{
    if (!folder_make(compilation->arena, path_folder(compilation->arena, path), 0777) ||
        !file_create(path, bytes_of_text(text), 0666))
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_WRITE, path, strerror(errno)));
    return !compilation_failed(compilation);
}

static const char *translate_main(Compilation *compilation, const char *locale)
{
    Arena *arena = compilation->arena;
    Vocabulary *vocabulary = packages_vocabulary(&compilation->packages);
    const Source *source = source_create(arena, "main.fab", main_template, strlen(main_template), false);
    Buffer out = {.arena = arena};
    format_file(arena, vocabulary, source, (FormatOptions){.target = vocabulary_locale(vocabulary, locale)},
                &out, &compilation->diagnostics);
    return buffer_text(&out);
}

ExitStatus command_init(const Invocation *invocation)
{
    Arena *arena = invocation->arena;
    Compilation *compilation = compilation_create(arena, NULL);
    const char *folder = invocation->operands.count ? invocation->operands.items[0] : ".";
    const char *locale = invocation->options[OPTION_TO_LOCALE] ? invocation->options[OPTION_TO_LOCALE] : "en";
    const char *manifest = path_join(arena, folder, MANIFEST_NAME);
    const char *entry = path_join(arena, folder, "src/main.fab");
    const char *program = translate_main(compilation, locale);
    if (file_exists(manifest))
        compilation_error(compilation, MESSAGE(MESSAGE_WOULD_OVERWRITE, manifest));
    if (compilation_failed(compilation) || (!file_exists(entry) && !write_new(compilation, entry, program)))
        return report_errors(&compilation->diagnostics);

    const char *name = package_name(arena, folder);
    if (write_new(compilation, manifest, arena_format(arena, manifest_template, name, locale)))
        report_line(arena, stdout,
                    MESSAGE(MESSAGE_PACKAGE_CREATED, name,
                            strcmp(folder, ".") ? arena_format(arena, " %s", folder) : ""));
    return report_errors(&compilation->diagnostics);
}
