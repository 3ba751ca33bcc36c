/* Hover, definitions and inlay hints: all read the checker's notes. */
#include <ctype.h>
#include <string.h>

#include "driver/lsp/features.h"

enum { INSTANCES_SHOWN = 4, DECLARATION_LINES = 30, HINT_IS_TYPE = 1 };

typedef VECTOR(const Note *) NoteList;

/* The notes on the smallest span around the position. A cursor just after a name is on that name. */
static NoteList notes_at(const Request *request, bool needs_definition)
{
    const Notes *notes = &document_analysis(request->documents, request->document)->notes;
    uint32_t offset = request_offset(request);
    NoteList found = {0};
    uint64_t best = UINT64_MAX;
    for (size_t i = 0; i < notes->all.count; i++) {
        const Note *note = &notes->all.items[i];
        if (offset < note->span.start || offset >= note->span.end + needs_definition ||
            (needs_definition && !note->definition.source))
            continue;
        uint64_t rank = (uint64_t)(offset == note->span.end) << 32 | (note->span.end - note->span.start);
        if (rank < best) {
            best = rank;
            found.count = 0;
        }
        if (rank == best)
            VECTOR_PUSH(request->arena, &found, note);
    }
    return found;
}

const char *note_summary(Arena *arena, const Note *note)
{
    Span span = note->declaration;
    if (!span.source)
        return note->name && note->type ? arena_format(arena, "%s %s", note->type, note->name) : note->type;
    const char *text = span.source->text;
    uint32_t end = span.start;
    for (int lines = 0; end < span.end && lines < DECLARATION_LINES; end++)
        lines += text[end] == '\n';
    bool is_cut = end < span.end;
    while (end > span.start && isspace((unsigned char)text[end - 1]))
        end--;
    return arena_format(arena, "%.*s%s", (int)(end - span.start), text + span.start, is_cut ? "\n…" : "");
}

static const char *line_text(const Source *source, uint32_t line)
{
    const char *start = source->text + source->line_starts[line];
    return start + strspn(start, " \t");
}

/* The comment lines just above a declaration and its annotations. */
static void append_comment(Buffer *out, Span declaration)
{
    const Source *source = declaration.source;
    uint32_t last = source_position(source, declaration.start).line - 1;
    uint32_t line = last;
    while (line && (*line_text(source, line - 1) == '#' || *line_text(source, line - 1) == '@'))
        line--;
    for (; line < last; line++) {
        const char *text = line_text(source, line);
        if (*text == '#')
            buffer_format(out, "\n%.*s", (int)strcspn(text + 1, "\r\n"), text + 1);
    }
}

/* Appends each line once. */
static void append_new(Buffer *out, Map *shown, const char *before, const char *text)
{
    if (!text || map_get_text(shown, text) || shown->count > INSTANCES_SHOWN)
        return;
    map_put_text(out->arena, shown, text, text);
    buffer_format(out, "%s%s\n", before, text);
}

json_t *lsp_hover(const Request *request)
{
    Arena *arena = request->arena;
    NoteList notes = notes_at(request, false);
    Buffer code = {.arena = arena};
    Span declaration = {0};
    Map shown = {0};
    Map types = {0};
    for (size_t i = 0; i < notes.count; i++) {
        const Note *note = notes.items[i];
        if (note->declaration.source)
            declaration = note->declaration;
        if (note->name || note->declaration.source)
            append_new(&code, &shown, "", note_summary(arena, note));
        if (note->name && note->type)
            map_put_text(arena, &types, note->type, note);
    }
    /* What a call gives, a variable's type where a test has narrowed it, or any other value's. */
    const char *before = code.length ? "# here: " : "";
    for (size_t i = 0; i < notes.count; i++)
        if (notes.items[i]->type && !map_get_text(&types, notes.items[i]->type))
            append_new(&code, &shown, before, notes.items[i]->type);
    if (!code.length)
        return NULL;
    Buffer text = {.arena = arena};
    buffer_format(&text, "```faber\n%s```", buffer_text(&code));
    if (declaration.source)
        append_comment(&text, declaration);
    return json_pack("{s{ss so} so}", "contents", "kind", "markdown", "value",
                     protocol_text(arena, text.bytes, text.length), "range",
                     protocol_range(notes.items[0]->span));
}

json_t *lsp_definition(const Request *request)
{
    NoteList notes = notes_at(request, true);
    return notes.count ? documents_location(request->arena, request->documents, notes.items[0]->definition)
                       : NULL;
}

json_t *lsp_inlay_hints(const Request *request)
{
    const Source *source = request->document->source;
    const Notes *notes = &document_analysis(request->documents, request->document)->notes;
    const json_t *range = json_object_get(request->parameters, "range");
    uint32_t start = protocol_offset(source, json_object_get(range, "start"));
    uint32_t end = protocol_offset(source, json_object_get(range, "end"));
    /* A variable whose type differs between instances gets no hint. */
    Map types = {0};
    NoteList inferred = {0};
    for (size_t i = 0; i < notes->all.count; i++) {
        const Note *note = &notes->all.items[i];
        const uint32_t *key = &note->span.end;
        if (!note->is_inferred || !note->type || !strcmp(note->name, "_") || *key < start || *key > end)
            continue;
        const char *earlier = map_get(&types, key, sizeof *key);
        if (!earlier)
            VECTOR_PUSH(request->arena, &inferred, note);
        map_put(request->arena, &types, key, sizeof *key,
                !earlier || !strcmp(earlier, note->type) ? note->type : "");
    }
    json_t *hints = json_array();
    for (size_t i = 0; i < inferred.count; i++) {
        uint32_t offset = inferred.items[i]->span.end;
        const char *type = map_get(&types, &offset, sizeof offset);
        if (*type)
            json_array_append_new(hints,
                                  json_pack("{so ss+ si}", "position", protocol_position(source, offset),
                                            "label", ": ", type, "kind", HINT_IS_TYPE));
    }
    return hints;
}
