/* A program's public functions, described in JSON for the Python package (python/faber/_interface.py). */
#ifndef FABER_DRIVER_BIND_INTERFACE_H
#define FABER_DRIVER_BIND_INTERFACE_H

#include <jansson.h>

#include "check/model/program.h"
#include "syntax/locale.h"

typedef struct Interface {
    json_t *description; /* the caller releases it */
    Variables state;     /* the top-level variables that the callable functions use */
    bool can_call;       /* whether Program.hosted is callable */
} Interface;

Interface interface_describe(Arena *arena, const Locale *locale, const Program *program);

#endif
