/* Prints one C file: some definitions, after a declaration or a copy of all that they use. */
#include <string.h>

#include "emit/c/emitter.h"

#define HIDDEN "__attribute__((visibility(\"hidden\"))) "

typedef struct FilePrinter {
    const CFile *file;
    Arena *arena;
    Buffer *declarations;
    const char *place_prefix; /* NULL in the main file */
    Map names;                /* by definition: what this file calls it */
    DefinitionList bodies;    /* the functions to define */
} FilePrinter;

static const char *declare(FilePrinter *printer, Definition *definition);

/* Appends the start of its text, with this file's names. */
static void append_text(FilePrinter *printer, Buffer *out, const Definition *definition, size_t length)
{
    size_t done = 0;
    for (size_t i = 0; i < definition->references.count && definition->references.items[i].start < length;
         i++) {
        Reference reference = definition->references.items[i];
        buffer_append(out, definition->text.bytes + done, reference.start - done);
        buffer_append_text(out, declare(printer, reference.target));
        done = reference.start + strlen(reference.target->name);
    }
    buffer_append(out, definition->text.bytes + done, length - done);
}

static const char *choose_name(const FilePrinter *printer, Definition *definition)
{
    if (!printer->file->places)
        return definition->kind == DEFINITION_PLACE ? buffer_text(&definition->text) : definition->name;
    if (definition->kind == DEFINITION_HELPER)
        return definition->name;
    if (definition->symbol)
        return definition->symbol;
    const char *number = arena_format(printer->arena, "%zu", printer->names.count);
    if (definition->kind == DEFINITION_PLACE && printer->place_prefix)
        return arena_format(printer->arena, "%s_place_%s", printer->place_prefix, number);
    return definition_renumbered(printer->arena, definition, number);
}

static void append_qualifiers(Buffer *out, const Definition *definition)
{
    buffer_append_text(out, definition->symbol ? HIDDEN : "static ");
    if (definition->kind == DEFINITION_NOINLINE_FUNCTION)
        buffer_append_text(out, "__attribute__((noinline)) ");
    if (definition->kind == DEFINITION_UNOPTIMISED_FUNCTION)
        buffer_append_text(out, "FABER_UNOPTIMISED ");
}

static void declare_place(const FilePrinter *printer, Definition *place, const char *name)
{
    if (printer->file->places)
        buffer_format(printer->file->places, HIDDEN "const char %s[] = %s;\n", name,
                      buffer_text(&place->text));
    if (printer->place_prefix)
        buffer_format(printer->declarations, "extern " HIDDEN "const char %s[];\n", name);
}

/* Gives its name here. */
static const char *declare(FilePrinter *printer, Definition *definition)
{
    const char *name = map_get_pointer(&printer->names, definition);
    if (name)
        return name;
    name = choose_name(printer, definition);
    map_put_pointer(printer->arena, &printer->names, definition, name);
    if (definition->kind == DEFINITION_PLACE) {
        declare_place(printer, definition, name);
        return name;
    }
    bool is_function = definition_is_function(definition);
    bool is_here = !definition->symbol || definition->piece == printer->file->piece;
    bool is_whole = is_here && !is_function;
    Buffer text = {.arena = printer->arena}; /* apart, since what it uses is declared meanwhile */
    buffer_append_text(&text, is_here ? "" : "extern ");
    if (is_function || definition->kind == DEFINITION_VARIABLE)
        append_qualifiers(&text, definition);
    append_text(printer, &text, definition,
                is_whole ? definition->text.length : definition_head_length(definition));
    buffer_append_text(&text, is_whole ? "" : ";\n");
    buffer_append(printer->declarations, text.bytes, text.length);
    if (is_here && is_function)
        VECTOR_PUSH(printer->arena, &printer->bodies, definition);
    return name;
}

void emit_file(Buffer *out, const CFile *file, DefinitionList members, const Definition *main_text)
{
    FilePrinter printer = {file, out->arena, out,
                           .place_prefix = main_text ? NULL : members.items[0]->symbol};
    buffer_format(out, "%s\n", file->includes);
    for (size_t i = 0; i < members.count; i++)
        declare(&printer, members.items[i]);
    Buffer functions = {.arena = out->arena}, ending = {.arena = out->arena};
    if (main_text)
        append_text(&printer, &ending, main_text, main_text->text.length);
    for (size_t i = 0; i < printer.bodies.count; i++) {
        const Definition *function = printer.bodies.items[i];
        buffer_append_char(&functions, '\n');
        append_qualifiers(&functions, function);
        append_text(&printer, &functions, function, function->text.length);
    }
    buffer_append(out, functions.bytes, functions.length);
    buffer_append(out, ending.bytes, ending.length);
}
