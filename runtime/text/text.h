/* text.h: text as valid UTF-8. Lengths and indices count code points, and indexing takes constant time. */
#ifndef FABER_TEXT_TEXT_H
#define FABER_TEXT_TEXT_H

#include "values/list.h"

typedef struct FaberText {
    FaberObject header;
    const char *bytes; /* followed by a NUL, and may hold others */
    int64_t size;      /* in bytes */
    int64_t length;    /* in code points: equal to `size` for ASCII */
    int64_t capacity;
    FaberList *marks; /* byte offsets of every few code points, made when long text is first indexed */
} FaberText;

/* static FaberText text = FABER_TEXT_CONSTANT("na\303\257ve", 5);  (not const: it may gain marks) */
#define FABER_TEXT_CONSTANT(literal, length) \
    { \
        FABER_IMMORTAL_HEADER(FABER_KIND_TEXT), literal, sizeof(literal) - 1, length, 0, NULL \
    }

extern FaberText faber_empty_text;

/* From bytes that are known to be UTF-8. */
FaberText *faber_text_new(const char *bytes, int64_t size);
/* Consumes `text`; in place and amortised when it is unique. */
FaberText *faber_text_append(FaberText *text, const FaberText *tail);
FaberText *faber_text_append_utf8(FaberText *text, const char *bytes, int64_t size);
FaberText *faber_text_concat(const FaberText *head, const FaberText *tail);

static inline int64_t faber_text_length(const FaberText *text)
{
    return text->length;
}

static inline bool faber_text_is_ascii(const FaberText *text)
{
    return text->length == text->size;
}

bool faber_text_equal(const FaberText *a, const FaberText *b);
/* -1, 0 or 1, by code point. */
int64_t faber_text_compare(const FaberText *a, const FaberText *b);

/* These trap outside the text. */
FaberText *faber_text_at(const FaberText *text, int64_t index);
FaberText *faber_text_slice(const FaberText *text, int64_t begin, int64_t end);
int64_t faber_text_code_point(const FaberText *text, int64_t index);
/* The Unicode general category of a code point, such as "Lu". */
FaberText *faber_text_category(const FaberText *text, int64_t index);

/* The index of the first occurrence, or -1. */
int64_t faber_text_find(const FaberText *text, const FaberText *part);
bool faber_text_contains(const FaberText *text, const FaberText *part);
bool faber_text_starts_with(const FaberText *text, const FaberText *part);
bool faber_text_ends_with(const FaberText *text, const FaberText *part);
FaberText *faber_text_uppercase(const FaberText *text);
FaberText *faber_text_lowercase(const FaberText *text);
FaberText *faber_text_trim(const FaberText *text);
/* An empty `old` matches before each code point and at the end. */
FaberText *faber_text_replace(const FaberText *text, const FaberText *old, const FaberText *replacement);
/* A list of text. An empty separator gives the code points. */
FaberList *faber_text_split(const FaberText *text, const FaberText *separator);

/* To and from a list of u8. Bytes that are not UTF-8 give not `valid` and the empty text. */
FaberList *faber_text_to_bytes(const FaberText *text);
void faber_text_from_bytes(const FaberList *bytes, bool *valid, FaberText **text);

#endif
