/* The C file of a library as a whole, and the exported functions in it. */
#include "emit/export/library.h"

#include <string.h>

/* A tensor is read where it lies. A `mut` number is read at once, since an output may lie on it. */
static void bind_ports(Emitter *emitter, const IrFunction *entry, const char **names)
{
    Library *library = emitter->unit->library;
    library->outputs = ARENA_ARRAY(emitter->arena, const char *, entry->result_types.count);
    for (size_t i = 0; i < library->exported->ports.count; i++) {
        const IrPort *port = &library->exported->ports.items[i];
        if (port->is_output)
            library->outputs[port->result] = names[i];
        if (!port->is_input)
            continue;
        const IrValue *value = entry->body->parameters.items[port->parameter];
        if (port->is_output && !port->type->rank)
            emit_define(emitter, value, arena_format(emitter->arena, "*%s", names[i]));
        else
            emitter->values[value->id] = (Spelling){.text = names[i], .is_elements = port->type->rank};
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
    if (exported->alignment_slack)
        emit_line(&emitter, "workspace = (char *)workspace + (-(uintptr_t)workspace & %d);",
                  unit->target.vector_bytes - 1);
    bind_ports(&emitter, entry, names);
    emit_ops(&emitter, entry->body);
    export_give_results(&emitter, entry->body->yields);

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
    buffer_append_text(&unit->functions, buffer_text(&text));
}

static void print_module(Unit *unit, const IrModule *module)
{
    unit->library->exported = module->exported;
    unit->target = module->target;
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
    static const char *const suffixes[] = {"", "_workspace", "_WORKSPACE", "_STACK", "__layout"};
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

/* All of one form but the constants, which gather in `shared`. */
static const char *print_form(Unit *shared, IrModules modules)
{
    Arena *arena = shared->arena;
    Library *library = shared->library;
    Unit unit = *shared;
    library->supported = (Map){0};
    Buffer helpers;
    Buffer *parts[] = {&helpers, &library->support, &unit.kernels, &unit.functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = (Buffer){.arena = arena};
    for (size_t i = 0; i < modules.count; i++)
        print_module(&unit, modules.items[i]);
    definitions_print_helpers(&helpers, &unit.definitions);
    buffer_append_text(&helpers, helpers.length ? "\n" : "");
    *shared = (Unit){.arena = arena,
                     .library = library,
                     .constants = unit.constants,
                     .constant_names = unit.constant_names};
    Buffer text = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append(&text, parts[i]->bytes, parts[i]->length);
    return buffer_text(&text);
}

static void print_choice_of_form(Buffer *out)
{
    buffer_append_text(
        out,
        "/* The functions come in several forms. Those with vectors are for GCC and Clang when they optimise "
        "for speed. */\n"
        "#if (defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 9)) && defined(__OPTIMIZE__) && "
        "!defined(__OPTIMIZE_SIZE__) && \\\n"
        "    (defined(__x86_64__) || defined(__aarch64__)) && (defined(__SSE2__) || defined(__ARM_NEON))\n"
        "#if defined(__AVX512F__)\n#define VECTOR_BYTES 64\n#elif defined(__AVX2__)\n#define VECTOR_BYTES "
        "32\n"
        "#else\n#define VECTOR_BYTES 16\n#endif\n"
        "#if defined(__clang__)\n#pragma clang fp contract(fast)\n"
        "#elif __GNUC__ >= 12 && defined(__STRICT_ANSI__)\n#pragma GCC "
        "optimize(\"fp-contract=fast\")\n#endif\n"
        "#else\n#define VECTOR_BYTES 0\n#endif\n\n");
}

/* Plain C comes first, for the reader. A form that came out the same as the next narrower one is left out. */
static void print_forms(Buffer *out, Unit *shared, LibraryForms forms)
{
    const char *last = print_form(shared, VECTOR_LAST(&forms));
    bool has_choice = false;
    for (size_t i = forms.count - 1; i--;) {
        const char *text = print_form(shared, forms.items[i]);
        if (!strcmp(text, last))
            continue;
        if (!has_choice)
            print_choice_of_form(out);
        int bytes = 0;
        for (size_t j = 0; j < forms.items[i].count; j++) {
            int own = forms.items[i].items[j]->target.vector_bytes;
            bytes = own > bytes ? own : bytes;
        }
        buffer_format(out, "#%s VECTOR_BYTES < %d\n\n%s", has_choice ? "elif" : "if", bytes, last);
        has_choice = true;
        last = text;
    }
    buffer_format(out, has_choice ? "#else\n\n%s#endif\n\n" : "%s", last);
}

static const char compiler_settings[] =
    "/* UNROLL marks a short loop: GCC keeps small tensors in registers only if it unrolls these. */\n"
    "#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__OPTIMIZE_SIZE__)\n"
    "#define UNROLL _Pragma(\"GCC unroll 16\")\n#else\n#define UNROLL\n#endif\n\n"
    "/* NOINLINE keeps a function's frame out of its caller's, as the header's bounds on the stack assume. "
    "*/\n"
    "#ifdef __GNUC__\n#define NOINLINE __attribute__((noinline))\n#else\n#define NOINLINE\n#endif\n\n"
    "/* A function need not use all its parameters, sizes and results, nor a form all the constants. */\n"
    "#ifdef __GNUC__\n"
    "#pragma GCC diagnostic ignored \"-Wpragmas\"\n"
    "#pragma GCC diagnostic ignored \"-Wunknown-warning-option\"\n"
    "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
    "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n"
    "#pragma GCC diagnostic ignored \"-Wunused-const-variable\"\n"
    "#pragma GCC diagnostic ignored \"-Wunused-but-set-variable\"\n"
    "#endif\n\n";

bool emit_library(Buffer *header, Buffer *source, const char *name, LibraryForms forms, const char *halves,
                  Diagnostics *diagnostics)
{
    Arena *arena = source->arena;
    Library library = {.name = name,
                       .prefix = export_identifier(arena, name),
                       .halves = halves,
                       .declarations.arena = arena,
                       .linked.arena = arena};
    if (!accept_names(arena, &library, VECTOR_LAST(&forms), diagnostics))
        return false;
    Unit shared = {.arena = arena, .library = &library, .constants.arena = arena};
    Buffer code = {.arena = arena};
    print_forms(&code, &shared, forms);

    export_print_header(header, &library, forms);
    buffer_format(source,
                  EXPORT_MARK " Change the Faber source, not this file. */\n"
                              "#include \"%s.h\"\n\n#include <math.h>\n#include <string.h>\n\n",
                  name);
    export_print_declarations(source, &library);
    buffer_append_text(source, compiler_settings);
    buffer_append(source, shared.constants.bytes, shared.constants.length);
    buffer_append(source, code.bytes, code.length);
    print_error_text(source, &library);
    return true;
}
