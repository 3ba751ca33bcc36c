/* The formatter. A file that `check` accepts can be formatted in its own locale, and formatting again changes
 * nothing. The input's length chooses the locale and the spelling. */
#include "compiler_support.h"
#include "syntax/format.h"
#include "syntax/parser.h"

static bool is_accepted(Arena *arena, const Source *source)
{
    Compilation *compilation = compilation_with_library(arena);
    inputs_provide(&compilation->inputs, SOURCE_FOLDER "main.fab", (Bytes){source->text, source->length});
    return compilation_check(compilation, SOURCE_FOLDER "main.fab");
}

static bool parses(Arena *arena, Vocabulary *vocabulary, const Source *source)
{
    return !parse_file(arena, vocabulary, source, NULL, &(Diagnostics){.arena = arena})->has_errors;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena *arena = arena_create();
    Vocabulary *vocabulary = packages_vocabulary(&shared_compilation()->packages);
    size_t locale_count = vocabulary_locale_count(vocabulary);
    size_t locale = size / 2 % (2 * locale_count);
    FormatOptions options = {
        .target = locale < locale_count ? vocabulary_locale_at(vocabulary, locale) : NULL, .ascii = size % 2};
    const Source *source = source_create(arena, "main.fab", (const char *)data, size, false);
    Diagnostics diagnostics = {.arena = arena};
    Buffer once = {.arena = arena};
    if (format_file(arena, vocabulary, source, options, &once, &diagnostics)) {
        const Source *formatted = source_create(arena, "main.fab", buffer_text(&once), once.length, false);
        Buffer twice = {.arena = arena};
        bool is_formatted = format_file(arena, vocabulary, formatted, options, &twice, &diagnostics);
        assert(is_formatted && !strcmp(buffer_text(&once), buffer_text(&twice)));
    } else {
        assert(diagnostics.errors.count > 0);
        expect_printable(&diagnostics);
        assert(options.target || !parses(arena, vocabulary, source) || !is_accepted(arena, source));
    }
    arena_destroy(arena);
    return 0;
}
