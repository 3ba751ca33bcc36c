/* problem.h: why a file could not be read or written. The first cause is the one kept. */
#ifndef FABER_FILES_PROBLEM_H
#define FABER_FILES_PROBLEM_H

#include "text/text.h"

typedef struct {
    char cause[640]; /* empty while all is well */
} Problem;

void faber_problem_set(Problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return FAIL(problem, …)`. */
#define FAIL(...) (faber_problem_set(__VA_ARGS__), false)

/* Bytes from a file, cut short and with control characters escaped, to quote in a message. */
typedef struct {
    char text[128];
} Excerpt;

Excerpt faber_excerpt(const char *bytes, int64_t size);

static inline Excerpt faber_excerpt_text(const FaberText *text)
{
    return faber_excerpt(text->bytes, text->size);
}

/* Names that a file does have, for a message about one that it lacks: "`a`, `b` and 3 more". */
typedef struct {
    char text[400];
} NameList;

/* `names` is a list of text. Those most like `wanted` come first. */
NameList faber_name_list(const FaberList *names, const FaberText *wanted);

/* "cannot VERB PATH: field `NAME`: CAUSE". `field` may be NULL or empty. */
FaberText *faber_problem_report(const Problem *problem, const char *verb, const FaberText *path,
                                const FaberText *field);

/* False if the system could not be given this path. */
bool faber_path_check(const FaberText *path, Problem *problem);

#endif
