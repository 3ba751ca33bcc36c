#include "driver/commands/choices.h"

#include <strings.h>

#include "base/buffer.h"
#include "driver/build/embedded.h"
#include "driver/system/paths.h"
#include "passes/pipeline.h"

static TextList list_of(Arena *arena, const char *const *words, size_t count)
{
    return (TextList){arena_copy(arena, (const void *)words, count * sizeof *words), count, count};
}

TextList choices_of_backend(Arena *arena)
{
    static const char *const words[] = {"auto", "cpu", "cuda", "metal", "opencl"};
    return list_of(arena, words, COUNT_OF(words));
}

TextList choices_of_target(Arena *arena)
{
    static const char *const words[] = {"c", "cuda", "ptx", "metal", "opencl"};
    return list_of(arena, words, COUNT_OF(words));
}

TextList choices_of_stage(Arena *arena)
{
    TextList stages = {0};
    while (passes_stage_name(stages.count))
        VECTOR_PUSH(arena, &stages, passes_stage_name(stages.count));
    return stages;
}

TextList choices_of_locale(Arena *arena)
{
    TextList codes = {0};
    for (const EmbeddedFile *file = NULL; (file = embedded_next("locales/", file));)
        VECTOR_PUSH(arena, &codes, path_stem(arena, file->name));
    if (!choices_find(codes, "la")) /* the keywords' own names */
        VECTOR_PUSH(arena, &codes, "la");
    return codes;
}

const char *choices_find(TextList choices, const char *word)
{
    for (size_t i = 0; i < choices.count; i++)
        if (!strcasecmp(choices.items[i], word))
            return choices.items[i];
    return NULL;
}

const char *choices_describe(Arena *arena, TextList choices)
{
    Buffer out = {.arena = arena};
    for (size_t i = 0; i < choices.count; i++)
        buffer_format(&out, "%s`%s`", i ? ", " : "", choices.items[i]);
    return buffer_text(&out);
}
