#include "base/diagnostics.h"

#include "base/buffer.h"

static const struct {
    const char *code;
    const char *text;
} message_table[] = {
#define ERROR(id, code, text) {code, text},
#define NOTE(id, text) {NULL, text},
#include "base/messages.def"
#undef ERROR
#undef NOTE
};

const char *message_code(MessageId id)
{
    return message_table[id].code;
}

const char *message_text(Arena *arena, Message message)
{
    Buffer out = {.arena = arena};
    for (const char *at = message_table[message.id].text; *at; at++) {
        bool is_argument = at[0] == '{' && at[1] >= '0' && at[1] <= '9' && at[2] == '}';
        if (is_argument && (size_t)(at[1] - '0') < message.argument_count) {
            buffer_append_text(&out, message.arguments[at[1] - '0']);
            at += 2;
        } else {
            buffer_append_char(&out, *at);
        }
    }
    return buffer_text(&out);
}

Diagnostic *diagnostic_error(Diagnostics *diagnostics, Span span, Message message)
{
    Diagnostic *diagnostic = ARENA_NEW(diagnostics->arena, Diagnostic);
    diagnostic->code = message_code(message.id);
    diagnostic->text = message_text(diagnostics->arena, message);
    diagnostic->span = span;
    VECTOR_PUSH(diagnostics->arena, &diagnostics->errors, diagnostic);
    return diagnostic;
}

void diagnostic_label(Diagnostics *diagnostics, Diagnostic *diagnostic, Span span, Message message)
{
    VECTOR_PUSH(diagnostics->arena, &diagnostic->labels,
                (DiagnosticLabel){span, message_text(diagnostics->arena, message)});
}

void diagnostic_help(Diagnostics *diagnostics, Diagnostic *diagnostic, Message message)
{
    VECTOR_PUSH(diagnostics->arena, &diagnostic->helps, message_text(diagnostics->arena, message));
}
