/* `init`: a new package that runs and has a test. It never overwrites a file. */
#include <string.h>

#include "driver/build/outputs.h"
#include "driver/commands/report.h"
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
    const char *name = package_default_name(arena, folder);
    OutputFile files[] = {
        {manifest, bytes_of_text(arena_format(arena, manifest_template, name, locale)),
         .makes_folders = true},
        {entry, bytes_of_text(program), .makes_folders = true},
    };
    if (!compilation_failed(compilation) && outputs_write(compilation, files, file_exists(entry) ? 1 : 2))
        report_line(arena, stdout,
                    MESSAGE(MESSAGE_PACKAGE_CREATED, name,
                            strcmp(folder, ".") ? arena_format(arena, " %s", folder) : ""));
    return report_errors(&compilation->diagnostics);
}
