/* Our own environment variables. */
#ifndef FABER_DRIVER_SYSTEM_ENVIRONMENT_H
#define FABER_DRIVER_SYSTEM_ENVIRONMENT_H

#include <stdlib.h>

/* `fallback` if it is unset or empty. */
static inline const char *environment_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

#endif
