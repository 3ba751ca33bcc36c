/* A document's errors: those of `faber check`. */
#include <string.h>

#include "driver/lsp/features.h"
#include "driver/lsp/library_copy.h"

enum { SEVERITY_ERROR = 1 };

static void add_related(const Request *request, json_t *related, Span span, const char *text)
{
    json_t *location = documents_location(request->arena, request->documents, span);
    if (location)
        json_array_append_new(related, json_pack("{so so}", "location", location, "message",
                                                 protocol_text(request->arena, text, strlen(text))));
}

/* An error in another file is shown on the import of that name, or else on the first line. */
static Span place_for_foreign(Arena *arena, const TreeFile *file, const Source *foreign)
{
    const char *stem = foreign ? path_stem(arena, foreign->path) : "";
    for (size_t i = 0; i < file->statements.count; i++) {
        const TreeStatement *statement = file->statements.items[i];
        const char *path = statement->kind == TREE_IMPORT ? statement->import->path.bytes : NULL;
        if (path && !strcmp(path_stem(arena, strchr(path, ':') ? strchr(path, ':') + 1 : path), stem))
            return statement->import->path_span;
    }
    return (Span){file->source, 0, (uint32_t)strcspn(file->source->text, "\r\n")};
}

static void add_error(const Request *request, const TreeFile *file, const Diagnostic *error, Map *seen,
                      json_t *all)
{
    Arena *arena = request->arena;
    const char *key = arena_format(arena, "%s %s", span_describe(arena, error->span), error->text);
    if (map_get_text(seen, key))
        return;
    map_put_text(arena, seen, key, error);

    bool is_here = error->span.source == file->source;
    json_t *related = json_array();
    Buffer text = {.arena = arena};
    if (!is_here && error->span.source) {
        buffer_format(&text, "%s: ", span_describe(arena, error->span));
        add_related(request, related, error->span, error->text);
    }
    buffer_append_text(&text, error->text);
    for (size_t i = 0; i < error->helps.count; i++)
        buffer_format(&text, "\nhelp: %s", error->helps.items[i]);
    for (size_t i = 0; i < error->labels.count; i++)
        add_related(request, related, error->labels.items[i].span, error->labels.items[i].text);
    Span span = is_here ? error->span : place_for_foreign(arena, file, error->span.source);
    json_array_append_new(all, json_pack("{so si ss ss so so}", "range", protocol_range(span), "severity",
                                         SEVERITY_ERROR, "source", "faber", "code", error->code, "message",
                                         protocol_text(arena, text.bytes, text.length), "relatedInformation",
                                         related));
}

json_t *lsp_diagnostics(const Request *request)
{
    json_t *all = json_array();
    /* The library uses words that a program may not. */
    if (library_copy_is_at(request->arena, request->document->path))
        return all;
    const Analysis *analysis = document_analysis(request->documents, request->document);
    const Diagnostics *diagnostics = &analysis->compilation->diagnostics;
    Map seen = {0};
    for (size_t i = 0; i < diagnostics->errors.count; i++)
        add_error(request, analysis->file, diagnostics->errors.items[i], &seen, all);
    return all;
}
