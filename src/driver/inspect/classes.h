/* Faber types for an outline. */
#ifndef FABER_DRIVER_INSPECT_CLASSES_H
#define FABER_DRIVER_INSPECT_CLASSES_H

#include "base/buffer.h"
#include "driver/inspect/outline.h"
#include "syntax/locale.h"

/* Appends the classes that it needs to `out`, in English, and gives its type, or NULL if none loads it. */
const char *classes_declare(Buffer *out, Vocabulary *vocabulary, const Outline *outline);
/* Why none does. */
const char *classes_reason(const Outline *outline);

/* Any bytes as the inside of a text literal. It is one line, and does nothing to a terminal or to the order
 * of the characters around it, so it suits a comment too. */
const char *classes_escape(Arena *arena, const char *bytes, size_t size);
/* "[2, 3]" */
const char *classes_shape(Arena *arena, int rank, const int64_t *shape);

#endif
