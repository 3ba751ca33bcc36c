#include <assert.h>
#include <string.h>

#include "emit/export/library.h"

typedef struct Support {
    const char *name, *calls, *text;
} Support;

static const Support supports[] = {
#define SUPPORT(name, calls, text) {name, calls, text},
#include "emit/export/support.def"
#undef SUPPORT
};

static const char *c_type_named(const char *element)
{
#define X(id, name, bytes, class, c_type) {name, c_type},
    static const char *const types[][2] = {IR_ELEMENTS(X)};
#undef X
    size_t i = 0;
    while (i + 1 < COUNT_OF(types) && strcmp(types[i][0], element))
        i++;
    return types[i][1];
}

static void print_support(Unit *unit, const Support *support, const char *element)
{
    Library *library = unit->library;
    if (support->calls)
        export_support(unit, arena_format(unit->arena, "%s%s", support->calls, element));
    for (const char *at = support->text; *at; at++) {
        if (*at == '$')
            buffer_format(&library->support, "%s__", library->prefix);
        else if (*element && (*at == '#' || *at == '@'))
            buffer_append_text(&library->support, *at == '#' ? element : c_type_named(element));
        else
            buffer_append_char(&library->support, *at);
    }
    buffer_append_char(&library->support, '\n');
}

const char *export_support(Unit *unit, const char *name)
{
    Library *library = unit->library;
    for (size_t i = 0; i < COUNT_OF(supports) && !map_get_text(&library->supported, name); i++) {
        size_t length = strlen(supports[i].name);
        if (strncmp(name, supports[i].name, length))
            continue;
        map_put_text(unit->arena, &library->supported, name, "");
        print_support(unit, &supports[i], name + length);
    }
    assert(map_get_text(&library->supported, name));
    return arena_format(unit->arena, "%s__%s", library->prefix, name);
}

/* The paragraph of values/halves.h that defines `faber_NAME`, with the library's names for what it calls. */
static const char *half_conversion(Unit *unit, const char *name)
{
    Arena *arena = unit->arena;
    Library *library = unit->library;
    const char *own_name = arena_format(arena, "%s__%s", library->prefix, name);
    if (map_get_text(&library->supported, name))
        return own_name;
    map_put_text(arena, &library->supported, name, "");
    const char *at = strstr(library->halves, arena_format(arena, " faber_%s(", name));
    assert(at);
    const char *end = strstr(at, "\n\n");
    while (at[-1] != '\n' || at[-2] != '\n')
        at--;
    Buffer text = {.arena = arena};
    while (at < end) {
        size_t length = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
        const char *word = arena_text(arena, at, length ? length : 1);
        at += strlen(word);
        if (!strncmp(word, "faber_", strlen("faber_")))
            word = half_conversion(unit, word + strlen("faber_"));
        else if (strstr(word, "_OF_"))
            word = export_support(unit, word);
        buffer_append_text(&text, strcmp(word, "FUNCTION") ? word : "static");
    }
    buffer_format(&library->support, "%s\n\n", buffer_text(&text));
    return own_name;
}

const char *export_converted(Unit *unit, IrElement from, IrElement to, const char *value)
{
    const char *name = arena_format(unit->arena, "%s_to_%s", ir_element_name(from), ir_element_name(to));
    return arena_format(unit->arena, "%s(%s)", half_conversion(unit, name), value);
}
