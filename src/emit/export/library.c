/* The C file of a library as a whole, and the exported functions in it. */
#include "emit/export/library.h"

#include <string.h>

static void print_inputs(Emitter *emitter, const IrFunction *entry, const char **names)
{
    const IrExport *exported = emitter->unit->library->exported;
    for (size_t i = 0; i < exported->ports.count; i++) {
        const IrPort *port = &exported->ports.items[i];
        if (!port->is_input)
            continue;
        const IrValue *value = entry->body->parameters.items[port->parameter];
        if (ir_type_is_counted(port->type) || (!port->type->rank && !port->is_output)) {
            emitter->values[value->id] = (Spelling){.text = names[i], .is_elements = port->type->rank};
            continue;
        }
        const char *copy = emit_fresh_name(emitter, export_identifier(emitter->arena, port->name));
        const char *type = emit_type(emitter->unit, port->type);
        emitter->values[value->id] = (Spelling){.text = copy};
        if (!port->type->rank) {
            emit_line(emitter, "%s %s = *%s;", type, copy, names[i]);
        } else if (ir_type_count(port->type)) {
            emit_line(emitter, "%s %s;", type, copy);
            emit_line(emitter, "memcpy(%s.at, %s, sizeof %s.at);", copy, names[i], copy);
        } else {
            emit_line(emitter, "%s %s = {{0}};", type, copy);
        }
    }
}

static void print_outputs(Emitter *emitter, const IrFunction *entry, const char **names)
{
    const IrExport *exported = emitter->unit->library->exported;
    for (size_t i = 0; i < exported->ports.count; i++) {
        const IrPort *port = &exported->ports.items[i];
        if (port->is_output && port->type->rank)
            export_copy(emitter, names[i], entry->body->yields.items[port->result]);
        else if (port->is_output)
            emit_line(emitter, "*%s = %s;", names[i],
                      emit_value(emitter, entry->body->yields.items[port->result]));
    }
}

static void print_entry(Unit *unit, const IrFunction *entry)
{
    Arena *arena = unit->arena;
    Library *library = unit->library;
    const IrExport *exported = library->exported;
    const char *name = export_function_name(arena, library, exported);
    Buffer body = {.arena = arena};
    Buffer text = {.arena = arena};
    Emitter emitter = export_emitter(unit, entry, &body);
    const char **names = ARENA_ARRAY(arena, const char *, exported->ports.count);
    buffer_format(&text, "int %s(void *workspace", name);
    for (size_t i = 0; i < exported->ports.count; i++) {
        const IrPort *port = &exported->ports.items[i];
        names[i] = emit_fresh_name(&emitter, export_identifier(arena, port->name));
        buffer_format(&text, ", %s", export_port_declaration(arena, port, names[i]));
    }
    buffer_append_text(&text, ")\n{\n");
    library->layout.count = 0;
    print_inputs(&emitter, entry, names);
    emit_ops(&emitter, entry->body);
    print_outputs(&emitter, entry, names);

    export_print_layout(unit, name);
    if (exported->size_count) {
        buffer_format(&text, "    int64_t layout[%zu];\n    if (!%s__layout(layout",
                      library->layout.count + 1, name);
        for (size_t i = 0; i < exported->size_count; i++)
            buffer_format(&text, ", %s", names[i]);
        buffer_format(&text, ")) return %d;\n",
                      export_error_code(unit, message_text(arena, MESSAGE(MESSAGE_EXPORT_BAD_SIZE))));
    }
    buffer_format(&text, "%s    return 0;\n}\n\n", buffer_text(&body));
    buffer_append_text(&unit->functions, export_mark_unused(arena, buffer_text(&text)));
}

static void print_module(Unit *unit, const IrModule *module)
{
    unit->library->exported = module->exported;
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i] != module->entry)
            export_print_callee(unit, module->functions.items[i]);
    print_entry(unit, module->entry);
}

static void print_error_text(Buffer *out, const Library *library)
{
    /* C99 promises no longer string. */
    enum { LONGEST = 4000 };
    buffer_format(
        out,
        "const char *%s_error_text(int code)\n{\n    switch (code) {\n    case 0: return \"no error\";\n",
        library->prefix);
    for (size_t i = 0; i < library->errors.count; i++) {
        const char *text = library->errors.items[i];
        buffer_format(out, "    case %zu: return %s;\n", i + 1,
                      emit_quoted(out->arena, text, strnlen(text, LONGEST)));
    }
    buffer_append_text(out, "    default: return \"not an error code of this library\";\n    }\n}\n");
}

static bool accept_names(Arena *arena, const Library *library, IrModules modules, Diagnostics *diagnostics)
{
    bool can_include = *library->name && !strstr(library->name, "??");
    for (const char *at = library->name; *at; at++)
        can_include &= (unsigned char)*at >= ' ' && *at != '"' && *at != '\\';
    if (!can_include) {
        diagnostic_help(
            diagnostics,
            diagnostic_error(diagnostics, (Span){0}, MESSAGE(MESSAGE_EXPORT_FILE_NAME, library->name)),
            MESSAGE(MESSAGE_EXPORT_FILE_NAME_HELP));
        return false;
    }
    static const char *const suffixes[] = {"", "_workspace", "_WORKSPACE", "__layout"};
    Map taken = {0};
    map_put_text(arena, &taken, arena_format(arena, "%s_error_text", library->prefix), "");
    map_put_text(arena, &taken, arena_format(arena, "%s_H_INCLUDED", library->prefix), "");
    for (size_t i = 0; i < modules.count * COUNT_OF(suffixes); i++) {
        const IrExport *exported = modules.items[i / COUNT_OF(suffixes)]->exported;
        const char *name = arena_format(arena, "%s%s", export_function_name(arena, library, exported),
                                        suffixes[i % COUNT_OF(suffixes)]);
        if (i % COUNT_OF(suffixes) == 0 && export_is_reserved(arena, name)) {
            diagnostic_help(
                diagnostics,
                diagnostic_error(diagnostics, exported->span, MESSAGE(MESSAGE_EXPORT_NAME_RESERVED, name)),
                MESSAGE(MESSAGE_EXPORT_NAME_RESERVED_HELP));
            return false;
        }
        if (map_get_text(&taken, name)) {
            diagnostic_help(
                diagnostics,
                diagnostic_error(diagnostics, exported->span, MESSAGE(MESSAGE_EXPORT_NAME_CLASH, name)),
                MESSAGE(MESSAGE_EXPORT_NAME_CLASH_HELP));
            return false;
        }
        map_put_text(arena, &taken, name, "");
    }
    return true;
}

bool emit_library(Buffer *header, Buffer *source, const char *name, IrModules modules,
                  Diagnostics *diagnostics)
{
    Arena *arena = source->arena;
    Library library = {.name = name, .prefix = export_identifier(arena, name)};
    if (!accept_names(arena, &library, modules, diagnostics))
        return false;
    Unit unit = {.arena = arena, .library = &library};
    Buffer *parts[] = {&unit.types, &library.support, &unit.constants, &unit.kernels, &unit.functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i]->arena = arena;
    for (size_t i = 0; i < modules.count; i++)
        print_module(&unit, modules.items[i]);
    buffer_append_text(&unit.types, unit.types.length ? "\n" : "");

    export_print_header(header, &library, modules);
    buffer_format(source,
                  EXPORT_MARK
                  " Change the Faber source, not this file. */\n"
                  "#include \"%s.h\"\n\n#include <math.h>\n#include <string.h>\n\n"
                  "/* Marks a short loop. GCC keeps small tensors in registers only if it unrolls these. */\n"
                  "#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__OPTIMIZE_SIZE__)\n"
                  "#define UNROLL _Pragma(\"GCC unroll 16\")\n#else\n#define UNROLL\n#endif\n\n",
                  name);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append(source, parts[i]->bytes, parts[i]->length);
    print_error_text(source, &library);
    return true;
}
