/* The files that the editor has open, and what the compiler makes of them. */
#ifndef FABER_DRIVER_LSP_DOCUMENTS_H
#define FABER_DRIVER_LSP_DOCUMENTS_H

#include "check/model/notes.h"
#include "driver/build/compilation.h"
#include "driver/lsp/protocol.h"

typedef struct Analysis {
    Compilation *compilation; /* its arena holds all of this */
    const TreeFile *file;
    Notes notes;
} Analysis;

/* Each version of the text has an arena of its own, so nothing of an earlier one remains. */
typedef struct Document {
    struct Document *next;
    Arena *arena;
    const char *uri, *path;
    json_int_t version;
    const Source *source;
    Analysis *analysis; /* NULL until it is asked for */
    bool is_published;  /* the editor has its present errors */
} Document;

typedef struct Documents {
    Document *first;
} Documents;

Document *documents_find(const Documents *documents, const char *uri);
/* Opens it, or replaces its text. */
void documents_put(Documents *documents, const char *uri, json_int_t version, Bytes text);
void documents_close(Documents *documents, const char *uri);
/* Any file may import another, so after a change anywhere, nothing is known. */
void documents_forget(Documents *documents);

const Analysis *document_analysis(const Documents *documents, Document *document);
/* Only checks, with `text` in place of the document's. Start `notes` with the cursor. */
Analysis *document_try(Arena *arena, const Documents *documents, const Document *document, Bytes text,
                       Notes notes);

/* A place in any file. One of the library is first written to the cache; NULL if that fails. */
json_t *documents_location(Arena *arena, const Documents *documents, Span span);

#endif
