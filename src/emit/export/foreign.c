/* The user's C functions are declared, and linking them is left to the user.
 *
 * Each goes by a private name, so that it clashes neither with a variable nor with what a standard header
 * says of it. */
#include "ir/foreign.h"

#include <string.h>

#include "emit/export/library.h"

static bool is_new(Arena *arena, Library *library, const char *kind, const char *name)
{
    const char *key = arena_format(arena, "%s %s", kind, name);
    if (map_get_text(&library->foreigns, key))
        return false;
    map_put_text(arena, &library->foreigns, key, key);
    return true;
}

/* These take `char` and `void` pointers, which no Faber type spells, so a second declaration would differ. */
static bool is_in_string_header(Arena *arena, const char *symbol)
{
    return strstr(
        " memchr memcmp memcpy memmove memset strcat strchr strcmp strcoll strcpy strcspn strerror strlen "
        "strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr strtok strxfrm ",
        arena_format(arena, " %s ", symbol));
}

static const char *declare(Unit *unit, const IrForeign *foreign)
{
    Arena *arena = unit->arena;
    Library *library = unit->library;
    const char *symbol = foreign->symbol;
    const char *plain = emit_foreign_declaration(arena, foreign, symbol);
    const char *name = map_get_text(&library->foreigns, plain);
    if (name)
        return name;
    name = arena_format(arena, "%s__%s_%zu_c", library->prefix, symbol, ++library->constant_count);
    map_put_text(arena, &library->foreigns, plain, name);
    Buffer *out = &library->declarations;
    buffer_format(out, "#ifdef __GNUC__\nextern %s __asm__(SYMBOL(__USER_LABEL_PREFIX__) \"%s\");\n#else\n",
                  emit_foreign_declaration(arena, foreign, name), symbol);
    if (is_new(arena, library, "symbol", symbol) && !is_in_string_header(arena, symbol))
        buffer_format(out, "#undef %s\nextern %s;\n", symbol, plain);
    buffer_format(out, "static %s = (%s)%s;\n#endif\n\n",
                  emit_foreign_declaration(arena, foreign, arena_format(arena, "(*const %s)", name)),
                  emit_foreign_declaration(arena, foreign, "(*)"), symbol);
    const char *file = foreign->library ? export_without_folder(foreign->library) : NULL;
    if (file && is_new(arena, library, "library", file))
        buffer_format(&library->linked, "%s%s", library->linked.length ? ", " : "",
                      export_comment(arena, file, strlen(file)));
    return name;
}

void export_foreign(Emitter *emitter, const IrOp *op)
{
    for (size_t i = 0; i < ir_foreign_written(op); i++)
        emit_inherit(emitter, op->results.items[i], op->operands.items[i]);
    emit_foreign_call(emitter, op, declare(emitter->unit, op->attributes.foreign));
}

void export_print_declarations(Buffer *out, const Library *library)
{
    if (!library->declarations.length)
        return;
    buffer_append_text(out, "/* The C functions that are called. */\n#define QUOTED(text) #text\n#define "
                            "SYMBOL(prefix) QUOTED(prefix)\n\n");
    buffer_append(out, library->declarations.bytes, library->declarations.length);
}

void export_print_linked(Buffer *out, const Library *library)
{
    if (library->linked.length)
        buffer_format(out, "/* Link with these libraries: %.*s. */\n", (int)library->linked.length,
                      library->linked.bytes);
}
