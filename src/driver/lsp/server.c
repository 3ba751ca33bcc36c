#include "driver/lsp/server.h"

#include <string.h>

#include "driver/lsp/features.h"

enum {
    NOT_JSON = -32700,
    INVALID_REQUEST = -32600,
    NO_SUCH_METHOD = -32601,
    INVALID_PARAMETERS = -32602,
    NOT_INITIALIZED = -32002,
    SYNC_BY_RANGES = 2,
};

typedef enum Phase { STARTING, SERVING, SHUT_DOWN } Phase;

typedef struct Server {
    FILE *input, *output;
    Documents documents;
    Phase phase;
} Server;

static const struct {
    const char *method;
    json_t *(*answer)(const Request *request);
} questions[] = {
    {"textDocument/hover", lsp_hover},           {"textDocument/definition", lsp_definition},
    {"textDocument/inlayHint", lsp_inlay_hints}, {"textDocument/completion", lsp_completion},
    {"textDocument/formatting", lsp_formatting},
};

static void send_result(const Server *server, json_t *id, json_t *result)
{
    protocol_send(server->output, json_pack("{sO so?}", "id", id, "result", result));
}

static void send_error(const Server *server, json_t *id, int code, const char *text)
{
    protocol_send(server->output,
                  json_pack("{sO? s{si ss}}", "id", id, "error", "code", code, "message", text));
}

/* `version` may be NULL. */
static void send_diagnostics(const Server *server, const char *uri, json_t *version, json_t *diagnostics)
{
    protocol_send(server->output,
                  json_pack("{ss s{ss so* so}}", "method", "textDocument/publishDiagnostics", "params", "uri",
                            uri, "version", version, "diagnostics", diagnostics));
}

static json_t *capabilities(void)
{
    return json_pack("{s{ss s{sb si sb} sb sb sb sb s{s[s]}} s{ss ss}}", "capabilities", "positionEncoding",
                     "utf-16", "textDocumentSync", "openClose", true, "change", SYNC_BY_RANGES, "save", true,
                     "hoverProvider", true, "definitionProvider", true, "inlayHintProvider", true,
                     "documentFormattingProvider", true, "completionProvider", "triggerCharacters", ".",
                     "serverInfo", "name", "faber", "version", FABER_VERSION);
}

static const char *uri_in(const json_t *parameters)
{
    return json_string_value(json_object_get(json_object_get(parameters, "textDocument"), "uri"));
}

static void answer(Server *server, json_t *id, const char *method, const json_t *parameters)
{
    size_t i = 0;
    while (i < COUNT_OF(questions) && strcmp(questions[i].method, method))
        i++;
    Document *document = documents_find(&server->documents, uri_in(parameters));
    if (server->phase == STARTING && !strcmp(method, "initialize")) {
        server->phase = SERVING;
        send_result(server, id, capabilities());
    } else if (server->phase == STARTING) {
        send_error(server, id, NOT_INITIALIZED, "the first request must be `initialize`");
    } else if (server->phase == SHUT_DOWN) {
        send_error(server, id, INVALID_REQUEST, "the server has been shut down");
    } else if (!strcmp(method, "shutdown")) {
        server->phase = SHUT_DOWN;
        send_result(server, id, NULL);
    } else if (i == COUNT_OF(questions)) {
        send_error(server, id, NO_SUCH_METHOD, "faber does not answer this request");
    } else if (!document) {
        send_error(server, id, INVALID_PARAMETERS, "the document is not open");
    } else {
        Request request = {arena_create(), &server->documents, document, parameters};
        send_result(server, id, questions[i].answer(&request));
        arena_destroy(request.arena);
    }
}

/* `change` has a `text`, and the `range` that it replaces unless that is everything. */
static void apply_change(Documents *documents, const char *uri, json_int_t version, const json_t *change)
{
    const json_t *text = json_object_get(change, "text");
    const json_t *range = json_object_get(change, "range");
    const Document *document = documents_find(documents, uri);
    if (!json_is_string(text))
        return;
    const Source *old = document && json_is_object(range) ? document->source : NULL;
    uint32_t start = old ? protocol_offset(old, json_object_get(range, "start")) : 0;
    uint32_t end = old ? protocol_offset(old, json_object_get(range, "end")) : 0;
    end = end < start ? start : end;
    Buffer new = {.arena = arena_create()};
    if (old)
        buffer_append(&new, old->text, start);
    buffer_append(&new, json_string_value(text), json_string_length(text));
    if (old)
        buffer_append(&new, old->text + end, old->length - end);
    documents_put(documents, uri, version, (Bytes){buffer_text(&new), new.length});
    arena_destroy(new.arena);
}

static void take_notice(Server *server, const char *method, const json_t *parameters)
{
    Documents *documents = &server->documents;
    const char *uri = uri_in(parameters);
    const json_t *item = json_object_get(parameters, "textDocument");
    const json_t *changes = json_object_get(parameters, "contentChanges");
    json_int_t version = json_integer_value(json_object_get(item, "version"));
    bool is_open = documents_find(documents, uri);
    if (uri && !strcmp(method, "textDocument/didOpen")) {
        apply_change(documents, uri, version, item);
    } else if (is_open && !strcmp(method, "textDocument/didChange")) {
        for (size_t i = 0; i < json_array_size(changes); i++)
            apply_change(documents, uri, version, json_array_get(changes, i));
    } else if (is_open && !strcmp(method, "textDocument/didClose")) {
        documents_close(documents, uri);
        send_diagnostics(server, uri, NULL, json_array());
    } else if (!strcmp(method, "textDocument/didSave") ||
               !strcmp(method, "workspace/didChangeWatchedFiles")) {
        documents_forget(documents);
    }
}

static void publish(Server *server)
{
    Documents *documents = &server->documents;
    for (Document *document = documents->first; document && !protocol_has_input(server->input);
         document = document->next) {
        if (document->is_published)
            continue;
        Request request = {arena_create(), documents, document, NULL};
        send_diagnostics(server, document->uri, json_integer(document->version), lsp_diagnostics(&request));
        document->is_published = true;
        arena_destroy(request.arena);
    }
}

/* False for `exit`. */
static bool handle(Server *server, json_t *message)
{
    json_t *id = json_object_get(message, "id");
    const char *method = json_string_value(json_object_get(message, "method"));
    const json_t *parameters = json_object_get(message, "params");
    if (!message)
        send_error(server, NULL, NOT_JSON, "the message is not JSON");
    else if (!method)
        send_error(server, id, INVALID_REQUEST, "the message has no method");
    else if (!strcmp(method, "exit"))
        return false;
    else if (id)
        answer(server, id, method, parameters);
    else if (server->phase == SERVING)
        take_notice(server, method, parameters);
    return true;
}

SessionEnd lsp_serve(FILE *input, FILE *output)
{
    Server server = {.input = input, .output = output};
    Reading reading = READ_END;
    json_t *message;
    for (bool goes_on = true; goes_on && (reading = protocol_read(input, &message)) == READ_MESSAGE;) {
        goes_on = handle(&server, message) && !ferror(output);
        json_decref(message);
        if (goes_on && server.phase == SERVING)
            publish(&server);
    }
    while (server.documents.first)
        documents_close(&server.documents, server.documents.first->uri);
    if (reading == READ_UNFRAMED)
        return SESSION_UNFRAMED;
    return server.phase == SHUT_DOWN ? SESSION_SHUT_DOWN : SESSION_ABANDONED;
}
