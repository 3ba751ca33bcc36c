/* Recursive descent over the text. Each function gives NULL or false once an error has been reported. */
#include "base/toml.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/buffer.h"

enum { NESTING_LIMIT = 256 };

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef struct Reader {
    Arena *arena;
    Span whole;
    Diagnostics *diagnostics;
    const char *text, *at; /* in a copy of `whole`, which ends in a NUL */
    int depth;
} Reader;

static Span span_from(const Reader *reader, const char *start)
{
    Span whole = reader->whole;
    return (Span){whole.source, whole.start + (uint32_t)(start - reader->text),
                  whole.start + (uint32_t)(reader->at - reader->text)};
}

static void *fail(Reader *reader, const char *start, Message message)
{
    diagnostic_error(reader->diagnostics, span_from(reader, start), message);
    return NULL;
}

static bool accept(Reader *reader, const char *text)
{
    bool is_next = !strncmp(reader->at, text, strlen(text));
    reader->at += is_next ? strlen(text) : 0;
    return is_next;
}

static void skip_blanks(Reader *reader)
{
    reader->at += strspn(reader->at, " \t");
}

static bool expect(Reader *reader, const char *text)
{
    skip_blanks(reader);
    return accept(reader, text) || fail(reader, reader->at, MESSAGE(MESSAGE_TOML_EXPECTED, text));
}

static bool accept_newline(Reader *reader)
{
    return accept(reader, "\n") || accept(reader, "\r\n");
}

/* Skips blanks and a comment, then a line break if there is one. */
static bool accept_line_end(Reader *reader)
{
    skip_blanks(reader);
    if (*reader->at == '#')
        reader->at += strcspn(reader->at, "\n");
    return accept_newline(reader);
}

static void skip_empty_lines(Reader *reader)
{
    while (accept_line_end(reader))
        continue;
}

static TomlValue *new_value(Reader *reader, TomlKind kind, TomlOrigin origin, const char *start)
{
    TomlValue *value = ARENA_NEW(reader->arena, TomlValue);
    *value = (TomlValue){.kind = kind, .origin = origin, .span = span_from(reader, start)};
    return value;
}

/* After the backslash. */
static bool read_escape(Reader *reader, Buffer *out)
{
    static const char written[] = "btnfr\"\\";
    static const char meant[] = "\b\t\n\f\r\"\\";
    const char *start = reader->at - 1;
    const char *simple = *reader->at ? strchr(written, *reader->at) : NULL;
    if (simple) {
        reader->at++;
        buffer_append_char(out, meant[simple - written]);
        return true;
    }
    size_t length = accept(reader, "u") ? 4 : accept(reader, "U") ? 8 : 0;
    if (length && strspn(reader->at, DIGITS "abcdefABCDEF") >= length) {
        unsigned long code = strtoul(arena_text(reader->arena, reader->at, length), NULL, 16);
        reader->at += length;
        if (!code) {
            buffer_append_text(out, TOML_NUL);
            return true;
        }
        if (code <= 0x10FFFF && utf8proc_codepoint_valid((int32_t)code)) {
            uint8_t bytes[4];
            buffer_append(out, (const char *)bytes, (size_t)utf8proc_encode_char((int32_t)code, bytes));
            return true;
        }
    }
    return fail(reader, start, MESSAGE(MESSAGE_TOML_ESCAPE));
}

static const char *read_string(Reader *reader)
{
    const char *start = reader->at;
    bool has_escapes = *start == '"';
    const char *quote = has_escapes ? "\"" : "'";
    bool is_long = strspn(start, quote) >= 3;
    reader->at += is_long ? 3 : 1;
    if (is_long)
        accept_newline(reader);
    Buffer out = {.arena = reader->arena};
    for (;;) {
        size_t quotes = strspn(reader->at, quote);
        if (quotes >= (is_long ? 3 : 1)) {
            size_t kept = !is_long ? 0 : quotes > 5 ? 2 : quotes - 3; /* two may touch the closer */
            buffer_append(&out, reader->at, kept);
            reader->at += kept + (is_long ? 3 : 1);
            return buffer_text(&out);
        }
        if (!*reader->at || (!is_long && strchr("\r\n", *reader->at)))
            return fail(reader, start, MESSAGE(MESSAGE_TOML_OPEN_STRING));
        if (!has_escapes || !accept(reader, "\\"))
            buffer_append_char(&out, *reader->at++);
        else if (is_long && strchr("\r\n", reader->at[strspn(reader->at, " \t")]))
            reader->at += strspn(reader->at, " \t\r\n");
        else if (!read_escape(reader, &out))
            return NULL;
    }
}

static const char *read_key_part(Reader *reader)
{
    skip_blanks(reader);
    if (*reader->at == '"' || *reader->at == '\'')
        return read_string(reader);
    size_t length = strspn(reader->at, LETTERS DIGITS "_-");
    if (!length)
        return fail(reader, reader->at, MESSAGE(MESSAGE_TOML_EXPECTED_KEY));
    reader->at += length;
    return arena_text(reader->arena, reader->at - length, length);
}

static TomlValue *add(Reader *reader, TomlValue *table, const char *key, TomlValue *value)
{
    value->key = key;
    VECTOR_PUSH(reader->arena, &table->items, value);
    map_put_text(reader->arena, &table->by_key, key, value);
    return value;
}

/* Reads `a.b.c`, moving `*table` to `a.b` and giving `c`. Missing tables are made with `origin`. */
static const char *read_key(Reader *reader, TomlValue **table, TomlOrigin origin)
{
    for (const char *start = reader->at;;) {
        const char *key = read_key_part(reader);
        skip_blanks(reader);
        if (!key || !accept(reader, "."))
            return key;
        TomlValue *inner = map_get_text(&(*table)->by_key, key);
        if (!inner)
            inner = add(reader, *table, key, new_value(reader, TOML_TABLE, origin, start));
        if (inner->origin == TOML_LITERAL || (origin == TOML_DOTTED && inner->origin == TOML_HEADER))
            return fail(reader, start, MESSAGE(MESSAGE_TOML_DUPLICATE, key));
        *table = inner->kind == TOML_ARRAY ? VECTOR_LAST(&inner->items) : inner;
    }
}

/* Digits with single underscores between them. Gives the end, or NULL if there are none. */
static const char *skip_digits(const char *at, const char *digits)
{
    for (;; at++) {
        size_t length = strspn(at, digits);
        if (!length)
            return NULL;
        at += length;
        if (*at != '_')
            return at;
    }
}

static const char *without_underscores(Arena *arena, const char *word)
{
    Buffer out = {.arena = arena};
    for (; *word; word++)
        if (*word != '_')
            buffer_append_char(&out, *word);
    return buffer_text(&out);
}

static bool set_integer(Arena *arena, TomlValue *value, const char *digits, int base)
{
    errno = 0;
    value->kind = TOML_INTEGER;
    value->integer = strtoll(without_underscores(arena, digits), NULL, base);
    value->number = (double)value->integer;
    return !errno;
}

static bool set_number(Arena *arena, TomlValue *value, const char *word)
{
    static const struct {
        const char *prefix, *digits;
        int base;
    } bases[] = {{"0x", DIGITS "abcdefABCDEF", 16}, {"0o", "01234567", 8}, {"0b", "01", 2}};
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        const char *end = strncmp(word, bases[i].prefix, 2) ? NULL : skip_digits(word + 2, bases[i].digits);
        if (end && !*end)
            return set_integer(arena, value, word + 2, bases[i].base);
    }
    const char *digits = word + (*word == '+' || *word == '-');
    if (strcmp(digits, "inf") && strcmp(digits, "nan")) {
        const char *end = skip_digits(digits, DIGITS);
        if (!end || (*digits == '0' && end > digits + 1))
            return false;
        if (!*end)
            return set_integer(arena, value, word, 10);
        if (*end == '.')
            end = skip_digits(end + 1, DIGITS);
        if (end && (*end == 'e' || *end == 'E'))
            end = skip_digits(end + 1 + (end[1] == '+' || end[1] == '-'), DIGITS);
        if (!end || *end)
            return false;
    }
    value->kind = TOML_FLOAT;
    value->number = strtod(without_underscores(arena, word), NULL);
    return true;
}

/* A number, a boolean or a date. */
static TomlValue *read_word(Reader *reader)
{
    static const char characters[] = LETTERS DIGITS "_+-.:";
    const char *start = reader->at;
    size_t digits = strspn(start, DIGITS);
    bool is_date = (digits == 4 && start[4] == '-') || (digits == 2 && start[2] == ':');
    reader->at += strspn(start, characters);
    if (is_date && *reader->at == ' ' && strspn(reader->at + 1, DIGITS))
        reader->at += 1 + strspn(reader->at + 1, characters);

    TomlValue *value = new_value(reader, is_date ? TOML_DATE : TOML_BOOL, TOML_LITERAL, start);
    value->text = arena_text(reader->arena, start, (size_t)(reader->at - start));
    value->integer = !strcmp(value->text, "true");
    if (is_date || value->integer || !strcmp(value->text, "false") ||
        set_number(reader->arena, value, value->text))
        return value;
    return fail(reader, start, MESSAGE(MESSAGE_TOML_EXPECTED_VALUE));
}

static TomlValue *read_value(Reader *reader);

static bool read_pair(Reader *reader, TomlValue *table)
{
    const char *start = reader->at;
    const char *key = read_key(reader, &table, TOML_DOTTED);
    if (key && toml_get(table, key))
        return fail(reader, start, MESSAGE(MESSAGE_TOML_DUPLICATE, key));
    TomlValue *value = key && expect(reader, "=") ? read_value(reader) : NULL;
    return value && add(reader, table, key, value);
}

static bool read_item(Reader *reader, TomlValue *array)
{
    TomlValue *item = read_value(reader);
    if (item)
        VECTOR_PUSH(reader->arena, &array->items, item);
    return item;
}

/* An array or an inline table. Both may span lines and end in a comma, as TOML 1.1 allows. */
static TomlValue *read_collection(Reader *reader)
{
    const char *start = reader->at++;
    bool is_array = *start == '[';
    const char *closer = is_array ? "]" : "}";
    TomlValue *value = new_value(reader, is_array ? TOML_ARRAY : TOML_TABLE, TOML_LITERAL, start);
    if (++reader->depth > NESTING_LIMIT)
        return fail(reader, start, MESSAGE(MESSAGE_TOML_NESTING));
    do {
        skip_empty_lines(reader);
        if (*reader->at == *closer)
            break;
        if (!(is_array ? read_item(reader, value) : read_pair(reader, value)))
            return NULL;
        skip_empty_lines(reader);
    } while (accept(reader, ","));
    reader->depth--;
    if (!expect(reader, closer))
        return NULL;
    value->span = span_from(reader, start);
    return value;
}

static TomlValue *read_value(Reader *reader)
{
    skip_blanks(reader);
    const char *start = reader->at;
    if (*start == '[' || *start == '{')
        return read_collection(reader);
    if (*start != '"' && *start != '\'')
        return read_word(reader);
    const char *text = read_string(reader);
    TomlValue *value = new_value(reader, TOML_TEXT, TOML_LITERAL, start);
    value->text = text;
    return text ? value : NULL;
}

/* `[a.b]` or `[[a.b]]`. Gives the table that the following pairs go into. */
static TomlValue *read_header(Reader *reader, TomlValue *table)
{
    const char *start = reader->at++;
    bool is_array = accept(reader, "[");
    const char *key = read_key(reader, &table, TOML_IMPLIED);
    if (!key || !expect(reader, is_array ? "]]" : "]"))
        return NULL;
    TomlValue *value = map_get_text(&table->by_key, key);
    if (!value)
        value = add(reader, table, key,
                    new_value(reader, is_array ? TOML_ARRAY : TOML_TABLE, TOML_HEADER, start));
    else if (is_array ? value->kind != TOML_ARRAY || value->origin != TOML_HEADER
                      : value->origin != TOML_IMPLIED)
        return fail(reader, start, MESSAGE(MESSAGE_TOML_DUPLICATE, key));
    value->origin = TOML_HEADER;
    if (!is_array)
        return value;
    VECTOR_PUSH(reader->arena, &value->items, new_value(reader, TOML_TABLE, TOML_HEADER, start));
    return VECTOR_LAST(&value->items);
}

static bool check_encoding(Reader *reader)
{
    const char *end = reader->text + (reader->whole.end - reader->whole.start);
    for (const char *at = reader->at; at < end;) {
        int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)at, end - at, &code);
        if (length <= 0 || (code < ' ' && code != '\t' && code != '\n' && code != '\r')) {
            reader->at = at;
            return fail(reader, at, MESSAGE(MESSAGE_TOML_ENCODING));
        }
        at += length;
    }
    return true;
}

const TomlValue *toml_parse(Arena *arena, Span whole, Diagnostics *diagnostics)
{
    const char *text = arena_text(arena, whole.source->text + whole.start, whole.end - whole.start);
    Reader reader = {arena, whole, diagnostics, text, text, 0};
    if (!check_encoding(&reader))
        return NULL;
    TomlValue *root = new_value(&reader, TOML_TABLE, TOML_HEADER, reader.at);
    TomlValue *table = root;
    for (skip_empty_lines(&reader); *reader.at; skip_empty_lines(&reader)) {
        if (*reader.at == '[')
            table = read_header(&reader, root);
        else if (!read_pair(&reader, table))
            return NULL;
        if (!table)
            return NULL;
        if (!accept_line_end(&reader) && *reader.at)
            return fail(&reader, reader.at, MESSAGE(MESSAGE_TOML_EXPECTED_LINE_END));
    }
    return root;
}

const TomlValue *toml_get(const TomlValue *table, const char *key)
{
    return table && table->kind == TOML_TABLE ? map_get_text(&table->by_key, key) : NULL;
}
