/* Private folders that last for a while. Interrupts are held while one is open, and one whose process was
 * killed is removed by the next that is made beside it (files/leftovers.h). */
#ifndef FABER_DRIVER_SYSTEM_TEMPORARY_H
#define FABER_DRIVER_SYSTEM_TEMPORARY_H

#include <signal.h>

#include "driver/system/files.h"

typedef struct Temporary {
    const char *folder;
    int claim;
    sigset_t held;
} Temporary;

/* Both give false with the cause in `errno`. The second chooses among $TMPDIR, /tmp and /var/tmp. */
bool temporary_open_in(Arena *arena, const char *place, Temporary *temporary);
bool temporary_open(Arena *arena, Temporary *temporary);

/* Removes the folder, unless it has been renamed. `errno` is kept. */
void temporary_close(const Temporary *temporary);
/* Removes those of killed processes. */
void temporary_sweep(const char *place);

#endif
