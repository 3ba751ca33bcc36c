/* Errors as values: any stage adds to one list and carries on, and the driver prints the list. */
#ifndef FABER_BASE_DIAGNOSTICS_H
#define FABER_BASE_DIAGNOSTICS_H

#include "base/source.h"
#include "base/vector.h"

typedef enum MessageId {
#define ERROR(id, code, text) id,
#define NOTE(id, text) id,
#include "base/messages.def"
#undef ERROR
#undef NOTE
    MESSAGE_COUNT
} MessageId;

/* A row of the table with its arguments. */
typedef struct Message {
    MessageId id;
    const char *const *arguments;
    size_t argument_count;
} Message;

/* MESSAGE(MESSAGE_UNKNOWN_NAME, name): the arguments are text, and live to the end of the block. */
#define MESSAGE(...) MESSAGE_WITH_END(__VA_ARGS__, NULL)
#define MESSAGE_WITH_END(id, ...) \
    ((Message){id, (const char *const[]){__VA_ARGS__}, \
               sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *) - 1})

typedef struct DiagnosticLabel {
    Span span;
    const char *text;
} DiagnosticLabel;

typedef struct Diagnostic {
    const char *code;
    const char *text;
    Span span;
    VECTOR(DiagnosticLabel) labels; /* other places that explain the error */
    VECTOR(const char *) helps;     /* what to write instead */
} Diagnostic;

typedef struct Diagnostics {
    Arena *arena;
    VECTOR(Diagnostic *) errors;
} Diagnostics;

/* NULL for a NOTE. */
const char *message_code(MessageId id);
const char *message_text(Arena *arena, Message message);

Diagnostic *diagnostic_error(Diagnostics *diagnostics, Span span, Message message);
void diagnostic_label(Diagnostics *diagnostics, Diagnostic *diagnostic, Span span, Message message);
void diagnostic_help(Diagnostics *diagnostics, Diagnostic *diagnostic, Message message);

#endif
