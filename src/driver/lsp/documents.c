#include "driver/lsp/documents.h"

#include <string.h>

#include "driver/lsp/library_copy.h"

Document *documents_find(const Documents *documents, const char *uri)
{
    Document *document = documents->first;
    while (document && (!uri || strcmp(document->uri, uri)))
        document = document->next;
    return document;
}

void documents_forget(Documents *documents)
{
    for (Document *document = documents->first; document; document = document->next) {
        if (document->analysis)
            arena_destroy(document->analysis->compilation->arena);
        document->analysis = NULL;
        document->is_published = false;
    }
}

void documents_close(Documents *documents, const char *uri)
{
    documents_forget(documents);
    Document *closed = documents_find(documents, uri);
    Document **link = &documents->first;
    while (*link != closed)
        link = &(*link)->next;
    if (closed) {
        *link = closed->next;
        arena_destroy(closed->arena);
    }
}

void documents_put(Documents *documents, const char *uri, json_int_t version, Bytes text)
{
    Arena *arena = arena_create();
    Document *document = ARENA_NEW(arena, Document);
    const char *path = protocol_path(arena, uri);
    *document = (Document){.arena = arena,
                           .uri = arena_text(arena, uri, strlen(uri)),
                           .path = path,
                           .version = version,
                           .source = source_create(arena, path, text.data, text.size, false)};
    documents_close(documents, uri);
    document->next = documents->first;
    documents->first = document;
}

/* `*program` is NULL after an error. */
static Analysis *check(Arena *arena, const Documents *documents, const Document *document, Bytes text,
                       Notes notes, const Program **program)
{
    Analysis *analysis = ARENA_NEW(arena, Analysis);
    Compilation *compilation = analysis->compilation = compilation_create(arena, NULL);
    compilation->inputs.refuses_streams = true;
    for (const Document *open = documents->first; open; open = open->next)
        inputs_provide(&compilation->inputs, open->path, (Bytes){open->source->text, open->source->length});
    inputs_provide(&compilation->inputs, document->path, text);
    analysis->notes = notes;
    compilation->notes = &analysis->notes;
    *program = compilation_check(compilation, document->path);
    analysis->file = modules_load_root(&compilation->modules, document->path).file;
    return analysis;
}

Analysis *document_try(Arena *arena, const Documents *documents, const Document *document, Bytes text,
                       Notes notes)
{
    const Program *program;
    return check(arena, documents, document, text, notes, &program);
}

const Analysis *document_analysis(const Documents *documents, Document *document)
{
    if (document->analysis)
        return document->analysis;
    const Program *program;
    Bytes text = {document->source->text, document->source->length};
    document->analysis = check(arena_create(), documents, document, text, (Notes){0}, &program);
    if (program)
        compilation_find_late_errors(document->analysis->compilation, program);
    return document->analysis;
}

json_t *documents_location(Arena *arena, const Documents *documents, Span span)
{
    if (!span.source)
        return NULL;
    const Document *open = documents->first;
    while (open && strcmp(open->path, span.source->path))
        open = open->next;
    const char *path =
        span.source->is_library ? library_copy_path(arena, span.source) : path_real(arena, span.source->path);
    if (!open && !path)
        return NULL;
    return json_pack("{ss so}", "uri", open ? open->uri : protocol_uri(arena, path), "range",
                     protocol_range(span));
}
