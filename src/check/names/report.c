#include "check/names/report.h"

#include "check/model/build.h"

enum { CALL_LABEL_LIMIT = 3 };

const Locale *report_locale(const Checker *checker)
{
    const Frame *frame = checker->frame;
    while (frame && frame->module->is_library)
        frame = frame->previous;
    return (frame ? frame->module : checker->root)->file->locale;
}

/* Moves `span` out of the library. Gives false if that call into the library has had its one error. */
static bool find_user_span(const Checker *checker, Span *span, Instance **context)
{
    *context = checker->frame ? checker->frame->context : NULL;
    if (span_is_user(*span))
        return true;
    for (Instance *instance = *context; instance; instance = instance->caller) {
        if (span_is_user(instance->call_span)) {
            *span = instance->call_span;
            *context = instance->caller;
            return !instance->first_error;
        }
    }
    return true;
}

static bool is_repeat(Checker *checker, Span span, const char *code)
{
    uintptr_t key[] = {(uintptr_t)span.source, span.start, span.end, (uintptr_t)code};
    if (map_get(&checker->reported, key, sizeof key))
        return true;
    map_put(checker->arena, &checker->reported, key, sizeof key, code);
    return false;
}

static void publish(Checker *checker, Diagnostic *diagnostic)
{
    Instance *context = NULL;
    bool is_new = find_user_span(checker, &diagnostic->span, &context);
    checker->error_count++;
    checker->last_error = NULL;
    for (Instance *at = checker->frame ? checker->frame->context : NULL; at; at = at->caller)
        if (!at->first_error)
            at->first_error = diagnostic;
    if (!is_new || checker->has_given_up || is_repeat(checker, diagnostic->span, diagnostic->code))
        return;
    VECTOR_PUSH(checker->diagnostics->arena, &checker->diagnostics->errors, diagnostic);
    checker->last_error = diagnostic;
    for (size_t shown = 0; context; context = context->caller) {
        bool is_outermost = !context->caller || !context->caller->call_span.source;
        if (!span_is_user(context->call_span) || (shown >= CALL_LABEL_LIMIT - 1 && !is_outermost))
            continue;
        report_label(checker, context->call_span, MESSAGE(MESSAGE_IN_THIS_CALL, context->function.name));
        shown++;
    }
}

Expression *report_error(Checker *checker, Span span, Message message)
{
    Diagnostics scratch = {.arena = checker->diagnostics->arena};
    publish(checker, diagnostic_error(&scratch, span, message));
    return build_error(checker, span);
}

void report_again(Checker *checker, const Instance *failed, Span span)
{
    const Diagnostic *first = failed->first_error;
    Diagnostic *again = ARENA_NEW(checker->diagnostics->arena, Diagnostic);
    *again = (Diagnostic){.code = first->code, .text = first->text, .span = span};
    publish(checker, again);
}

void report_label(Checker *checker, Span span, Message message)
{
    Diagnostic *error = checker->last_error;
    if (!error || !span_is_user(span))
        return;
    for (size_t i = 0; i < error->labels.count; i++) {
        Span other = error->labels.items[i].span;
        if (other.source == span.source && other.start == span.start && other.end == span.end)
            return;
    }
    diagnostic_label(checker->diagnostics, error, span, message);
}

void report_help(Checker *checker, Message message)
{
    if (checker->last_error)
        diagnostic_help(checker->diagnostics, checker->last_error, message);
}

bool type_is_within_limits(Checker *checker, const Type *type, Span span)
{
    if (type->depth <= TREE_NESTING_LIMIT && type->weight <= TYPE_WEIGHT_LIMIT)
        return true;
    report_error(checker, span,
                 MESSAGE(type->depth > TREE_NESTING_LIMIT ? MESSAGE_TYPE_TOO_DEEP : MESSAGE_TYPE_TOO_LARGE));
    return false;
}

bool recursion_enter(Checker *checker, Span span)
{
    if (checker->recursion >= RECURSION_LIMIT || checker->has_given_up) {
        report_error(checker, span, MESSAGE(MESSAGE_CHECK_TOO_DEEP));
        checker->has_given_up = true;
        return false;
    }
    checker->recursion++;
    return true;
}

void recursion_leave(Checker *checker)
{
    checker->recursion--;
}
