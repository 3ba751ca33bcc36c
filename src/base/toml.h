/* A reader for TOML 1.0. Dates and times are kept as the text that spells them. */
#ifndef FABER_BASE_TOML_H
#define FABER_BASE_TOML_H

#include "base/diagnostics.h"
#include "base/map.h"

/* In a key or in text, U+0000 is spelt as in modified UTF-8, so that it does not end the C string. */
#define TOML_NUL "\xC0\x80"

typedef enum TomlKind {
    TOML_TEXT,
    TOML_INTEGER,
    TOML_FLOAT,
    TOML_BOOL,
    TOML_DATE,
    TOML_ARRAY,
    TOML_TABLE
} TomlKind;

/* How a table or an array came to be, which decides what may add to it later. */
typedef enum TomlOrigin { TOML_LITERAL, TOML_IMPLIED, TOML_HEADER, TOML_DOTTED } TomlOrigin;

typedef struct TomlValue TomlValue;
struct TomlValue {
    TomlKind kind;
    TomlOrigin origin;
    Span span;
    const char *key; /* in its table */
    const char *text;
    int64_t integer;           /* a boolean too */
    double number;             /* an integer too */
    VECTOR(TomlValue *) items; /* of an array, or of a table in the order written */
    Map by_key;
};

/* The root table of a manifest or of a file's front matter, or NULL after reporting the first error. */
const TomlValue *toml_parse(Arena *arena, Span whole, Diagnostics *diagnostics);

/* NULL if `table` is NULL or no table, or lacks the key. */
const TomlValue *toml_get(const TomlValue *table, const char *key);

#endif
