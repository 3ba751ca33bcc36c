#include "check/upstream/left_out.h"

#include <string.h>

#include "check/names/report.h"
#include "check/names/scope.h"

static const struct {
    const char *name;
    bool is_type;
    MessageId feature;
} names[] = {
    {"d64", true, MESSAGE_FEATURE_DECIMALS},     {"inf", true, MESSAGE_FEATURE_UNBOUNDED_INTEGERS},
    {"b8", true, MESSAGE_FEATURE_RAW_BITS},      {"b16", true, MESSAGE_FEATURE_RAW_BITS},
    {"b32", true, MESSAGE_FEATURE_RAW_BITS},     {"b64", true, MESSAGE_FEATURE_RAW_BITS},
    {"char", true, MESSAGE_FEATURE_CHARACTERS},  {"record", true, MESSAGE_FEATURE_RECORDS},
    {"ledger", true, MESSAGE_FEATURE_RECORDS},   {"queue", true, MESSAGE_FEATURE_CHANNELS},
    {"channel", true, MESSAGE_FEATURE_CHANNELS}, {"sink", true, MESSAGE_FEATURE_SINKS},
    {"trap", true, MESSAGE_FEATURE_TRAP_BLOCKS}, {"IoFault", true, MESSAGE_FEATURE_FAULT_TYPES},
    {"embed", false, MESSAGE_FEATURE_EMBEDDING}, {"expanded", false, MESSAGE_FEATURE_EXPANSION},
};

Expression *left_out_report(Checker *checker, Span span, const char *written, MessageId feature)
{
    return report_error(
        checker, span,
        MESSAGE(MESSAGE_SYNTAX_UNSUPPORTED, written, message_text(checker->arena, MESSAGE(feature))));
}

bool left_out_name(Checker *checker, TreeName name, bool is_type)
{
    /* In an older file, an unknown value is more likely a slip. */
    if (!is_type && !checker->frame->module->file->is_current)
        return false;
    if (!is_type && locale_term(checker->frame->module->file->locale, name.name) == TERM_THREAD)
        return left_out_report(checker, name.span, name.name->text, MESSAGE_FEATURE_LANE_RETURNS);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].is_type == is_type && name_is(name.name, names[i].name))
            return left_out_report(checker, name.span, names[i].name, names[i].feature);
    return false;
}

bool left_out_method(Checker *checker, TreeName name, const Type *receiver)
{
    const char *text = name.name->text;
    return receiver->kind == TYPE_TENSOR &&
           (!strncmp(text, "rope", strlen("rope")) || strstr(text, "rotary") || strstr(text, "causal")) &&
           left_out_report(checker, name.span, text, MESSAGE_FEATURE_ROTARY_METHODS);
}

bool left_out_annotation(Checker *checker, TreeName name)
{
    return name_is(name.name, "conversion") &&
           left_out_report(checker, name.span, "@ conversion", MESSAGE_FEATURE_DECLARED_CONVERSIONS);
}
