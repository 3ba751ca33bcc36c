/* The files that one compilation reads. Each is read once, and the list of them with their digests
 * (of those that were looked for and absent, too) tells a later run whether it would compile the same. */
#ifndef FABER_DRIVER_PROJECT_INPUTS_H
#define FABER_DRIVER_PROJECT_INPUTS_H

#include "base/map.h"
#include "driver/system/files.h"

typedef struct Input Input;

/* Start one as `Inputs inputs = {.arena = arena}`. */
typedef struct Inputs {
    Arena *arena;
    bool refuses_streams; /* pipes and devices, which could stall a server or be its own input */
    Map by_path;
    VECTOR(Input *) all;
} Inputs;

/* As `file_read`. */
bool inputs_read(Inputs *inputs, const char *path, Bytes *contents);

/* Before the file is read: gives its contents, which must last, or with no `data` says that it is absent. */
void inputs_provide(Inputs *inputs, const char *path, Bytes contents);
/* The paths that have been asked for. */
TextList inputs_used(const Inputs *inputs);

Bytes inputs_record(Inputs *inputs);
/* Whether every file of an earlier record is as it was. */
bool inputs_match(Inputs *inputs, Bytes record);
bool inputs_include(const Inputs *inputs, const char *path);

#endif
