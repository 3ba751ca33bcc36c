/* So that exported C compiles with every warning, a variable that is never read says so. */
#include <ctype.h>
#include <string.h>

#include "emit/export/library.h"

static bool is_word_part(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The emitter's variables end in `v` and a number. */
static bool is_variable(const char *word, size_t length)
{
    size_t stem = length;
    while (stem && isdigit((unsigned char)word[stem - 1]))
        stem--;
    if (length == strlen("workspace") && !strncmp(word, "workspace", length))
        return true;
    return stem && stem < length && word[stem - 1] == 'v' && (stem == 1 || word[stem - 2] == '_');
}

/* The next variable that a line declares or reads, or NULL. */
static const char *next_mention(const char *line, const char *at, size_t *length)
{
    const char *first = line + strspn(line, " ");
    for (; *first != '/' && *at && *at != '\n'; at += *length ? *length : 1) {
        for (*length = 0; is_word_part(at[*length]);)
            ++*length;
        bool is_set = at == first && at[*length] != '[';
        if (!is_set && at[*length] != '(' && is_variable(at, *length))
            return at;
    }
    return NULL;
}

const char *export_mark_unused(Arena *arena, const char *text)
{
    Map declarations = {0};
    Map read = {0};
    size_t length = 0;
    for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
        for (const char *at = line; (at = next_mention(line, at, &length)); at += length) {
            const char *declaration = map_get(&declarations, at, length);
            /* A store reads a pointer, but not an array. */
            if (!declaration || declaration[length] != '[' || at != line + strspn(line, " "))
                map_put(arena, declaration ? &read : &declarations, at, length, at);
        }
    }
    Buffer out = {.arena = arena};
    for (const char *line = text, *end; *line; line = end) {
        end = strchr(line, '\n') + 1;
        end += *end == '{' ? strlen("{\n") : 0;
        buffer_append(&out, line, (size_t)(end - line));
        int indent = line == text ? 4 : (int)strspn(line, " ");
        for (const char *at = line; (at = next_mention(line, at, &length)); at += length)
            if (map_get(&declarations, at, length) == at && !map_get(&read, at, length))
                buffer_format(&out, "%*s(void)%.*s;\n", indent, "", (int)length, at);
    }
    return buffer_text(&out);
}
