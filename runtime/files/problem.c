#include "files/problem.h"

#include "text/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { NAMES_LISTED = 8 };

void faber_problem_set(Problem *problem, const char *format, ...)
{
    if (problem->cause[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->cause, sizeof problem->cause, format, arguments);
    va_end(arguments);
}

Excerpt faber_excerpt(const char *bytes, int64_t size)
{
    const size_t room_to_finish = 16;
    Excerpt excerpt = {""};
    size_t used = 0;
    for (int64_t i = 0; i < size; i++) {
        size_t left = sizeof excerpt.text - used;
        if (left < room_to_finish && (!faber_utf8_continues(bytes[i]) || left < room_to_finish / 2)) {
            snprintf(excerpt.text + used, left, "…");
            break;
        }
        unsigned char byte = (unsigned char)bytes[i];
        used +=
            (size_t)snprintf(excerpt.text + used, left, byte < ' ' || byte == 0x7f ? "\\x%02x" : "%c", byte);
    }
    return excerpt;
}

/* The bytes that two names share at their starts and at their ends. */
static int64_t likeness(const FaberText *a, const FaberText *b)
{
    int64_t shorter = a->size < b->size ? a->size : b->size;
    int64_t head = 0;
    int64_t tail = 0;
    while (head < shorter && a->bytes[head] == b->bytes[head])
        head++;
    while (head + tail < shorter && a->bytes[a->size - 1 - tail] == b->bytes[b->size - 1 - tail])
        tail++;
    return head + tail;
}

NameList faber_name_list(const FaberList *names, const FaberText *wanted)
{
    FaberText *const *each = (FaberText *const *)names->data;
    FaberList *keys = faber_list_new(names->length, sizeof(int64_t), false);
    for (; keys->length < names->length; keys->length++)
        ((int64_t *)keys->data)[keys->length] = -likeness(each[keys->length], wanted);
    FaberList *order = faber_list_order_i64(keys);
    NameList list = {"none"};
    size_t used = 0;
    int64_t shown = 0;
    for (; shown < names->length && shown < NAMES_LISTED && used + 2 * sizeof(Excerpt) < sizeof list; shown++)
        used += (size_t)snprintf(list.text + used, sizeof list - used, "%s`%s`", shown ? ", " : "",
                                 faber_excerpt_text(each[((int64_t *)order->data)[shown]]).text);
    if (shown < names->length)
        snprintf(list.text + used, sizeof list - used, " and %" PRId64 " more", names->length - shown);
    faber_release(keys);
    faber_release(order);
    return list;
}

static FaberText *append_string(FaberText *text, const char *string)
{
    FaberText *tail = faber_text_repaired(string, (int64_t)strlen(string));
    text = faber_text_append(text, tail);
    faber_release(tail);
    return text;
}

FaberText *faber_problem_report(const Problem *problem, const char *verb, const FaberText *path,
                                const FaberText *field)
{
    FaberText *report = append_string(append_string(&faber_empty_text, "cannot "), verb);
    report = append_string(append_string(append_string(report, " `"), path->bytes), "`: ");
    if (field && field->size > 0)
        report = append_string(append_string(append_string(report, "field `"), field->bytes), "`: ");
    return append_string(report, problem->cause);
}

bool faber_path_check(const FaberText *path, Problem *problem)
{
    if (path->size == 0)
        return FAIL(problem, "the path is empty");
    return (int64_t)strlen(path->bytes) == path->size || FAIL(problem, "the path holds a NUL character");
}
