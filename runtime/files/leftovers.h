/* leftovers.h: temporary files and folders that a later process can remove if their own is killed.
 *
 * Each has a name of one pattern, and is locked for as long as its process keeps it open. */
#ifndef FABER_FILES_LEFTOVERS_H
#define FABER_FILES_LEFTOVERS_H

#include <stdbool.h>

typedef struct {
    char text[64];
} TemporaryName;

/* `.faber-….tmp`, and a different one each time. */
TemporaryName faber_temporary_name(void);

/* Locks what has just been made. False if a sweep came first: then make another. */
bool faber_temporary_claim(int descriptor);

/* Gives `discard` the path of each temporary in `folder` that is this user's and has lost its process. */
void faber_leftovers_sweep(const char *folder, void (*discard)(const char *path));

#endif
