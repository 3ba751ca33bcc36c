/* What tools ask of a checked program, beyond what lowering needs. */
#ifndef FABER_CHECK_MODEL_INSPECT_H
#define FABER_CHECK_MODEL_INSPECT_H

#include "check/model/program.h"
#include "syntax/locale.h"

/* As a message would show it. */
const char *type_spelling(Arena *arena, const Locale *locale, const Type *type);

/* A top-level variable or a static field. */
bool variable_is_global(const Variable *variable);
/* The size parameter whose value an `int` parameter gives, or NULL. */
const Variable *parameter_gives_size(const Variable *parameter);
/* What a call that leaves out this parameter of a declared function gets: the default as it is written, an
 * empty span for null, or NULL if it may not be left out. */
const Span *parameter_default(const Function *function, size_t position);

#endif
