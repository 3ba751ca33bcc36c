#include "driver/lsp/protocol.h"

#include <ctype.h>
#include <poll.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "driver/system/text.h"

enum { HEADER_LIMIT = 1024, MESSAGE_LIMIT = 1 << 28 };

/* Whether `text` starts with the escape of a surrogate whose second digit is one of `digits`. */
static bool is_surrogate(const char *text, const char *digits)
{
    return text[0] == '\\' && text[1] == 'u' && (text[2] == 'd' || text[2] == 'D') && text[3] &&
           strchr(digits, text[3]) && isxdigit((unsigned char)text[4]) && isxdigit((unsigned char)text[5]);
}

static void replace_lone_surrogates(char *json)
{
    static const char first[] = "89abAB", second[] = "cdefCDEF", replacement[] = {'f', 'f', 'f', 'd'};
    enum { ESCAPE_SIZE = 6 };
    for (char *at = json; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (is_surrogate(at, first) && is_surrogate(at + ESCAPE_SIZE, second))
            at += ESCAPE_SIZE;
        else if (is_surrogate(at, first) || is_surrogate(at, second))
            memcpy(at + 2, replacement, sizeof replacement);
    }
}

/* An editor's buffer need not be Unicode. If an edit of it were dropped, all later ones would miss. */
static json_t *parse(Arena *arena, char *bytes, size_t length)
{
    replace_lone_surrogates(bytes);
    Bytes text = text_as_utf8(arena, bytes, length);
    return json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
}

Reading protocol_read(FILE *input, json_t **message)
{
    static const char field[] = "Content-Length:";
    char line[HEADER_LIMIT];
    long long length = -1;
    for (bool has_header = false;;) {
        if (!fgets(line, sizeof line, input))
            return has_header ? READ_UNFRAMED : READ_END;
        bool is_blank = !line[strspn(line, "\r\n")];
        if (is_blank && has_header)
            break;
        has_header = !is_blank;
        if (!strncasecmp(line, field, strlen(field)))
            length = strtoll(line + strlen(field), NULL, 10);
    }
    if (length < 0 || length > MESSAGE_LIMIT)
        return READ_UNFRAMED;
    Arena *arena = arena_create();
    char *bytes = arena_allocate(arena, (size_t)length + 1);
    bool is_whole = fread(bytes, 1, (size_t)length, input) == (size_t)length;
    *message = is_whole ? parse(arena, bytes, (size_t)length) : NULL;
    arena_destroy(arena);
    return is_whole ? READ_MESSAGE : READ_UNFRAMED;
}

bool protocol_has_input(FILE *input)
{
    return poll(&(struct pollfd){.fd = fileno(input), .events = POLLIN}, 1, 0) > 0;
}

void protocol_send(FILE *output, json_t *message)
{
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    char *text = json_dumps(message, JSON_COMPACT);
    if (text)
        fprintf(output, "Content-Length: %zu\r\n\r\n%s", strlen(text), text);
    fflush(output);
    free(text);
    json_decref(message);
}

json_t *protocol_text(Arena *arena, const char *text, size_t length)
{
    Bytes valid = text_as_utf8(arena, text, length);
    return json_stringn(valid.data, valid.size);
}

/* The UTF-16 units of the character that this byte starts. */
static int units_of(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80 ? 0 : (unsigned char)byte >= 0xF0 ? 2 : 1;
}

uint32_t protocol_offset(const Source *source, const json_t *position)
{
    json_int_t line = json_integer_value(json_object_get(position, "line"));
    json_int_t left = json_integer_value(json_object_get(position, "character"));
    if (line < 0 || line >= source->line_count)
        return line < 0 ? 0 : source->length;
    uint32_t offset = source->line_starts[line];
    for (; offset < source->length && source->text[offset] != '\n' && source->text[offset] != '\r';
         offset++) {
        int units = units_of(source->text[offset]);
        if (units && left < units)
            break;
        left -= units;
    }
    return offset;
}

json_t *protocol_position(const Source *source, uint32_t offset)
{
    uint32_t line = source_position(source, offset).line - 1;
    json_int_t units = 0;
    for (uint32_t at = source->line_starts[line]; at < offset && at < source->length; at++)
        units += units_of(source->text[at]);
    return json_pack("{sI sI}", "line", (json_int_t)line, "character", units);
}

json_t *protocol_range(Span span)
{
    return json_pack("{so so}", "start", protocol_position(span.source, span.start), "end",
                     protocol_position(span.source, span.end));
}

const char *protocol_path(Arena *arena, const char *uri)
{
    if (!text_starts_with(uri, "file:/"))
        return arena_text(arena, uri, strlen(uri));
    const char *at = uri + strlen("file:");
    if (at[1] == '/')
        at += 2 + strcspn(at + 2, "/"); /* the host */
    Buffer out = {.arena = arena};
    for (; *at; at++) {
        bool is_escape = at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        buffer_append_char(&out, (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at));
        at += is_escape ? 2 : 0;
    }
    return buffer_text(&out);
}

const char *protocol_uri(Arena *arena, const char *path)
{
    Buffer out = {.arena = arena};
    buffer_append_text(&out, "file://");
    for (; *path; path++) {
        unsigned char byte = (unsigned char)*path;
        if (isalnum(byte) || strchr("/-._~", byte))
            buffer_append_char(&out, *path);
        else
            buffer_format(&out, "%%%02X", byte);
    }
    return buffer_text(&out);
}
