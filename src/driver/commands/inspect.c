/* `inspect`: what a data file holds, in comments, above a program that loads it. */
#include <string.h>
#include <utf8proc.h>

#include "driver/commands/report.h"
#include "driver/inspect/classes.h"

/* One long name does not push every type to the right. */
enum { WIDEST_NAME = 60 };

typedef struct Row {
    const char *name, *type, *shape;
} Row;

typedef VECTOR(Row) Rows;

static Row entry_row(Arena *arena, const FaberEntry *entry)
{
    const char *stored = classes_escape(arena, entry->stored, strlen(entry->stored));
    const char *shape = entry->rank ? classes_shape(arena, entry->rank, entry->shape) : "";
    return (Row){classes_escape(arena, entry->name->bytes, (size_t)entry->name->size),
                 arena_format(arena, "%s%s", entry->element ? entry->element : "?",
                              entry->is_nullable ? " ∪ null" : ""),
                 arena_format(arena, "%s%s%s", shape, *shape && *stored ? "  " : "", stored)};
}

/* The arrays around a value of JSON are its shape, in which `_` is a length that varies. */
static void add_json_rows(Arena *arena, Rows *rows, const Outline *outline, const char *path,
                          const char *sizes)
{
    if (outline->kind == OUTLINE_LIST) {
        const char *size =
            outline->length == VARYING_LENGTH ? "_" : arena_format(arena, "%lld", (long long)outline->length);
        add_json_rows(arena, rows, outline->item, path,
                      arena_format(arena, "%s%s%s", sizes, *sizes ? ", " : "", size));
        return;
    }
    for (size_t i = 0; outline->kind == OUTLINE_RECORD && i < outline->members.count; i++) {
        const Outline *member = outline->members.items[i];
        const char *key = classes_escape(arena, member->key, strlen(member->key));
        add_json_rows(arena, rows, member, arena_format(arena, "%s%s%s", path, *path ? "." : "", key), sizes);
    }
    if (outline->kind == OUTLINE_RECORD)
        return;
    const char *type = outline->kind == OUTLINE_LEAF ? outline->element : "?";
    if (outline->is_nullable)
        type = outline->kind == OUTLINE_NOTHING ? "null" : arena_format(arena, "%s ∪ null", type);
    VECTOR_PUSH(arena, rows, (Row){path, type, *sizes ? arena_format(arena, "[%s]", sizes) : ""});
}

/* On a terminal. `text` is UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (int32_t code = 0; *text; width += utf8proc_charwidth(code))
        text += utf8proc_iterate((const uint8_t *)text, -1, &code);
    return width;
}

static void print_cell(const char *text, int width, bool is_last)
{
    int padding = is_last ? 0 : width - width_of(text);
    if (width || *text)
        printf("  %s%*s", text, padding > 0 ? padding : 0, "");
}

static void print_rows(Rows rows)
{
    int names = 0, types = 0;
    for (size_t i = 0; i < rows.count; i++) {
        int name = width_of(rows.items[i].name), type = width_of(rows.items[i].type);
        names = name > names && name <= WIDEST_NAME ? name : names;
        types = type > types ? type : types;
    }
    for (size_t i = 0; i < rows.count; i++) {
        putchar('#');
        print_cell(rows.items[i].name, names, false);
        print_cell(rows.items[i].type, types, !*rows.items[i].shape);
        print_cell(rows.items[i].shape, 0, true);
        putchar('\n');
    }
}

/* Reads the rest of an open file, which may show a problem. */
static const Outline *survey(Arena *arena, FaberFile *file, Rows *rows)
{
    struct json_t *json = faber_file_json(file);
    if (json) {
        const Outline *outline = outline_of_json(arena, json);
        add_json_rows(arena, rows, outline, "", "");
        return outline;
    }
    FaberList *list = faber_file_entries(file);
    const FaberEntry *entries = (const FaberEntry *)list->data;
    for (int64_t i = 0; i < list->length; i++)
        VECTOR_PUSH(arena, rows, entry_row(arena, &entries[i]));
    const Outline *outline = outline_of_entries(arena, entries, list->length);
    faber_release(list);
    return outline;
}

static void print_program(Compilation *compilation, const Outline *outline, const char *path)
{
    Buffer classes = {.arena = compilation->arena};
    const char *type = classes_declare(&classes, packages_vocabulary(&compilation->packages), outline);
    if (type)
        printf("import from \"std:io\" io\n\n%smain {\n    const %s data ← io.load(\"%s\")\n}\n",
               buffer_text(&classes), type, path);
    else
        printf("# No type loads it: %s.\n", classes_reason(outline));
}

/* Whether there was none. */
static bool report_problem(Compilation *compilation, const FaberFile *file)
{
    FaberText *problem = faber_file_problem(file);
    if (problem->size)
        compilation_error(compilation,
                          MESSAGE(MESSAGE_CANNOT_INSPECT,
                                  arena_text(compilation->arena, problem->bytes, (size_t)problem->size)));
    faber_release(problem);
    return !compilation_failed(compilation);
}

ExitStatus command_inspect(const Invocation *invocation)
{
    if (!invocation->operands.count)
        return report_usage(invocation, MESSAGE(MESSAGE_USAGE_NEEDS, invocation->command, "a data file"));
    Arena *arena = invocation->arena;
    Compilation *compilation = compilation_create(arena, NULL);
    const char *path = invocation->operands.items[0];
    FaberText *name = faber_text_new(path, (int64_t)strlen(path));
    FaberFile *file =
        faber_file_open_from((FaberFileSource){0}, name, &(FaberFileOptions){"", "", "", 0, -1});
    faber_file_expect_picture(file);
    Rows rows = {0};
    const Outline *outline = report_problem(compilation, file) ? survey(arena, file, &rows) : NULL;
    if (outline && report_problem(compilation, file)) {
        const char *shown = classes_escape(arena, path, strlen(path));
        printf("# %s: %s\n", shown, faber_file_format(file));
        print_rows(rows);
        print_program(compilation, outline, shown);
    }
    faber_release(file);
    faber_release(name);
    return report_errors(&compilation->diagnostics);
}
