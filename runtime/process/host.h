/* host.h: the callbacks of a host, such as Python: one that prints to its streams, and one that lets it
 * handle signals during a long call. */
#ifndef FABER_PROCESS_HOST_H
#define FABER_PROCESS_HOST_H

#include "text/text.h"

/* Each may trap, and may be called on any thread. */
typedef struct {
    /* Takes the place of stdout and stderr. */
    void (*write_line)(bool is_error, const FaberText *text);
    void (*take_turn)(void);
} FaberHost;

/* NULL in a program of its own. A host's process must outlive the program, so whatever would end it traps. */
extern const FaberHost *faber_host;
/* Set by the host, from any thread, for as long as it wants `take_turn` to be called. */
extern bool faber_host_wants_turn;

/* A hosted module calls this in each loop that may be long, and in each recursive call. */
static inline void faber_poll(void)
{
    if (FABER_UNLIKELY(__atomic_load_n(&faber_host_wants_turn, __ATOMIC_RELAXED)))
        faber_host->take_turn();
}

#endif
