#include "emit/c/definitions.h"

#include <string.h>

Buffer *definitions_add(Arena *arena, Definitions *definitions, DefinitionKind kind, const char *name)
{
    Definition *definition = ARENA_NEW(arena, Definition);
    *definition = (Definition){.kind = kind, .name = name, .text = {.arena = arena}};
    VECTOR_PUSH(arena, &definitions->list, definition);
    map_put_text(arena, &definitions->by_name, name, definition);
    return &definition->text;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool is_in_word(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           is_digit(character) || character == '_';
}

static const char *after_string(const char *at)
{
    for (at++; *at != '"'; at++)
        at += *at == '\\';
    return at + 1;
}

void definition_find_references(Arena *arena, const Definitions *definitions, Definition *definition)
{
    const char *text = buffer_text(&definition->text);
    for (const char *at = text; *at;) {
        if (!is_in_word(*at)) {
            at = *at == '"' ? after_string(at) : at + 1;
            continue;
        }
        const char *word = at;
        while (is_in_word(*at))
            at++;
        Definition *target = map_get(&definitions->by_name, word, (size_t)(at - word));
        if (target)
            VECTOR_PUSH(arena, &definition->references, (Reference){target, (size_t)(word - text)});
    }
}

static void print_helper(Buffer *out, const Definitions *definitions, Definition *helper, Map *printed)
{
    if (map_get_pointer(printed, helper))
        return;
    map_put_pointer(out->arena, printed, helper, helper);
    definition_find_references(out->arena, definitions, helper);
    for (size_t i = 0; i < helper->references.count; i++)
        print_helper(out, definitions, helper->references.items[i].target, printed);
    buffer_append(out, helper->text.bytes, helper->text.length);
}

void definitions_print_helpers(Buffer *out, const Definitions *definitions)
{
    Map printed = {0};
    for (size_t i = 0; i < definitions->list.count; i++)
        print_helper(out, definitions, definitions->list.items[i], &printed);
}

bool definition_is_function(const Definition *definition)
{
    return definition->kind >= DEFINITION_FUNCTION;
}

size_t definition_head_length(const Definition *definition)
{
    const char *text = definition->text.bytes;
    return (size_t)(strstr(text, definition_is_function(definition) ? "\n" : " = ") - text);
}

const char *definition_renumbered(Arena *arena, const Definition *definition, const char *number)
{
    const char *name = definition->name;
    size_t end = strlen(name);
    while (end && !is_digit(name[end - 1]))
        end--;
    size_t start = end;
    while (start && is_digit(name[start - 1]))
        start--;
    return arena_format(arena, "%.*s%s%s", (int)start, name, number, name + end);
}
