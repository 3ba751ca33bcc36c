/* Whether a folder is fit to hold programs that we will run. */
#ifndef FABER_DRIVER_SYSTEM_TRUST_H
#define FABER_DRIVER_SYSTEM_TRUST_H

#include "driver/system/paths.h"

/* No other user can swap what we put in it for something else. `folder` is as from `path_real`. */
bool trust_is_guarded(Arena *arena, const char *folder);
/* It is ours, is no link, and nobody else could write to it. It is then closed to their reading too. */
bool trust_make_private(const char *folder);
/* We may write to it, and its disk lets programs run. If not, the cause is in `errno`. */
bool trust_can_build_in(const char *folder);

#endif
