/* The answers to an editor's questions. Each gives the result of its request, or NULL for none. */
#ifndef FABER_DRIVER_LSP_FEATURES_H
#define FABER_DRIVER_LSP_FEATURES_H

#include "driver/lsp/documents.h"

typedef struct Request {
    Arena *arena; /* lasts until it is answered */
    Documents *documents;
    Document *document;
    const json_t *parameters;
} Request;

/* diagnostics.c */
json_t *lsp_diagnostics(const Request *request);

/* lookup.c */
json_t *lsp_hover(const Request *request);
json_t *lsp_definition(const Request *request);
json_t *lsp_inlay_hints(const Request *request);
/* A declaration, or a type and a name, as source text. NULL if the note has neither. */
const char *note_summary(Arena *arena, const Note *note);

/* completion.c */
json_t *lsp_completion(const Request *request);

/* formatting.c */
json_t *lsp_formatting(const Request *request);

static inline uint32_t request_offset(const Request *request)
{
    return protocol_offset(request->document->source, json_object_get(request->parameters, "position"));
}

#endif
