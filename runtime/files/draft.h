/* draft.h: writing a file so that it is, at every moment, either the old one or the whole new one.
 *
 * Bytes go to a draft in the same folder, which is synced and then renamed. Where the system allows, the
 * draft has no name until then, so a kill leaves nothing; elsewhere a later process sweeps it (leftovers.h).
 * A link is followed, and the old file's owner and permissions are kept. What is not a plain file (a pipe, a
 * terminal), or is our standard output, standard error or /dev/fd/N, is written directly. A failure leaves
 * its cause in `errno`. */
#ifndef FABER_FILES_DRAFT_H
#define FABER_FILES_DRAFT_H

#include <stdbool.h>

typedef struct {
    int descriptor;
    char *target; /* NULL if it is written directly */
    char *path;   /* the draft's own, while it has one */
    bool is_standard_output;
} Draft;

#define DRAFT_CLOSED ((Draft){.descriptor = -1})

/* A program gets fresh permissions, which let it run. Close the draft even if this fails. */
bool faber_draft_open(Draft *draft, const char *path, bool is_program);
/* The last step at which a full disk shows. */
bool faber_draft_sync(Draft *draft);
/* Puts a synced draft in place. */
bool faber_draft_commit(Draft *draft);
/* Removes the draft unless it was committed. */
void faber_draft_close(Draft *draft);

#endif
