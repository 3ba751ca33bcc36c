#include "check/names/suggestion.h"

#include <string.h>

#include "check/names/other_names.h"
#include "check/names/report.h"

enum { NAME_LENGTH_LIMIT = 64 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return a == b || (((unsigned char)a ^ (unsigned char)b) == ' ' && (a > b ? a : b) >= 'a');
}

/* Bytes inserted, removed, replaced or swapped with a neighbour; case is free. */
static size_t edit_distance(const char *left, size_t left_length, const char *right, size_t right_length)
{
    size_t rows[3][NAME_LENGTH_LIMIT + 1] = {{0}};
    for (size_t i = 0; i <= left_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= right_length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
                             above[j - 1] + !same_letter(left[i - 1], right[j - 1]));
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
                row[j] = smaller(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[left_length % 3][right_length];
}

/* Nearest is a synonym, then a misspelling, then the shortest word that `wanted` abbreviates. */
static size_t name_distance(const char *wanted, const char *candidate)
{
    size_t wanted_length = strlen(wanted);
    size_t length = strlen(candidate);
    size_t allowed = smaller((wanted_length + 1) / 3, 3);
    if (!length || wanted_length > NAME_LENGTH_LIMIT || length > NAME_LENGTH_LIMIT)
        return SIZE_MAX;
    if (other_names_are_synonyms(wanted, candidate))
        return 0;
    if (length <= wanted_length + allowed && wanted_length <= length + allowed) {
        size_t distance = edit_distance(wanted, wanted_length, candidate, length);
        if (distance <= allowed)
            return distance;
    }
    return wanted_length >= 3 && !strncmp(wanted, candidate, wanted_length) ? length : SIZE_MAX;
}

void suggestion_offer(Suggestion *suggestion, const char *candidate)
{
    if (!candidate)
        return;
    if (suggestion->arena)
        VECTOR_PUSH(suggestion->arena, &suggestion->all, candidate);
    if (!strcmp(candidate, suggestion->wanted)) {
        suggestion->is_offered = true;
        return;
    }
    size_t distance = name_distance(suggestion->wanted, candidate);
    bool is_nearer = distance != SIZE_MAX && (!suggestion->best || distance < suggestion->distance);
    if (is_nearer &&
        !(distance && suggestion->is_of_functions && other_names_differ(suggestion->wanted, candidate))) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void report_suggestion(Checker *checker, const Suggestion *suggestion)
{
    if (suggestion->best)
        report_help(checker, MESSAGE(MESSAGE_NEAR_NAME, suggestion->best));
}
