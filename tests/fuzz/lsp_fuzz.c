/* The language server. The first byte says what the input is:
 *
 *   C      the bytes on the wire, headers and all
 *   {      one message on each line, sent after `initialize`
 *   other  a document, which is opened, questioned all over, and completed where it has a vertical tab.
 *          The bytes after a form feed are a second one, which the first can import as "./other".
 *
 * Each request must get one answer, and all that the server writes must be framed JSON with sound ranges. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "driver/lsp/protocol.h"
#include "driver/lsp/server.h"
#include "fuzz.h"

#define MAIN_URI "file:///absent/main.fab"

enum { PLACES_QUESTIONED = 24 };

static void open_document(Arena *arena, FILE *wire, const char *uri, const char *text, size_t length)
{
    protocol_send(wire, json_pack("{ss s{s{ss so}}}", "method", "textDocument/didOpen", "params",
                                  "textDocument", "uri", uri, "text", protocol_text(arena, text, length)));
}

static void ask(FILE *wire, const char *method, const Source *source, size_t offset)
{
    protocol_send(wire, json_pack("{si ss+ s{s{ss} so so}}", "id", 1, "method", "textDocument/", method,
                                  "params", "textDocument", "uri", MAIN_URI, "position",
                                  protocol_position(source, (uint32_t)offset), "range",
                                  protocol_range((Span){source, 0, source->length})));
}

static void question_document(Arena *arena, FILE *wire, char *text, size_t size)
{
    const char *other = memchr(text, '\f', size);
    size_t length = other ? (size_t)(other - text) : size;
    if (other)
        open_document(arena, wire, "file:///absent/other.fab", other + 1, size - length - 1);
    char *mark = memchr(text, '\v', length);
    size_t cursor = mark ? (size_t)(mark - text) : length;
    if (mark)
        memmove(mark, mark + 1, --length - cursor);
    open_document(arena, wire, MAIN_URI, text, length);

    const Source *source = source_create(arena, MAIN_URI, text, length, false);
    for (size_t i = 0; i < PLACES_QUESTIONED; i++) {
        size_t offset = (cursor + i * length / PLACES_QUESTIONED) % (length + 1);
        ask(wire, "hover", source, offset);
        ask(wire, "definition", source, offset);
    }
    ask(wire, "inlayHint", source, cursor);
    ask(wire, "completion", source, cursor);
    ask(wire, "formatting", source, cursor);
}

static void write_session(FILE *wire, const uint8_t *data, size_t size)
{
    if (size && *data == 'C') {
        fwrite(data, 1, size, wire);
        return;
    }
    Arena *arena = arena_create();
    char *text = arena_text(arena, (const char *)data, size);
    protocol_send(wire, json_pack("{si ss}", "id", 0, "method", "initialize"));
    if (*text != '{')
        question_document(arena, wire, text, size);
    else
        for (char *rest, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
            fprintf(wire, "Content-Length: %zu\r\n\r\n%s", strlen(line), line);
    arena_destroy(arena);
}

/* The messages up to `exit` that are not notifications. */
static size_t count_requests(FILE *wire)
{
    size_t count = 0;
    json_t *message;
    for (bool exits = false; !exits && protocol_read(wire, &message) == READ_MESSAGE; json_decref(message)) {
        const char *method = json_string_value(json_object_get(message, "method"));
        exits = method && !strcmp(method, "exit");
        count += !exits && (!method || json_object_get(message, "id"));
    }
    return count;
}

static void expect_sound_ranges(json_t *value)
{
    int line[2];
    int character[2];
    if (json_object_get(value, "range")) {
        assert(!json_unpack(json_object_get(value, "range"), "{s{sisi} s{sisi}}", "start", "line", &line[0],
                            "character", &character[0], "end", "line", &line[1], "character", &character[1]));
        assert(line[0] < line[1] || (line[0] == line[1] && character[0] <= character[1]));
    }
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (strcmp(key, "id")) /* that is the client's own */
            expect_sound_ranges(member);
    for (size_t i = 0; i < json_array_size(value); i++)
        expect_sound_ranges(json_array_get(value, i));
}

static size_t count_answers(FILE *wire)
{
    size_t count = 0;
    Reading reading;
    for (json_t *message; (reading = protocol_read(wire, &message)) == READ_MESSAGE; json_decref(message)) {
        bool is_answer = json_object_get(message, "result") || json_object_get(message, "error");
        assert(is_answer == (json_object_get(message, "id") != NULL));
        assert(is_answer || json_object_get(message, "params"));
        expect_sound_ranges(message);
        count += is_answer;
    }
    assert(reading == READ_END);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    setenv("FABER_CACHE", "/dev/null/none", 1); /* so that no copy of the library is written */
    char *sent;
    char *received;
    size_t sent_size;
    size_t received_size;
    FILE *wire = open_memstream(&sent, &sent_size);
    write_session(wire, data, size);
    fclose(wire);

    FILE *input = fmemopen(sent, sent_size, "r");
    FILE *output = open_memstream(&received, &received_size);
    lsp_serve(input, output);
    fputs("\n", output); /* not every `fmemopen` takes an empty buffer */
    fclose(output);

    rewind(input);
    output = fmemopen(received, received_size, "r");
    assert(count_answers(output) == count_requests(input));
    fclose(input);
    fclose(output);
    free(sent);
    free(received);
    return 0;
}
