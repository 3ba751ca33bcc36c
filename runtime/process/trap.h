/* trap.h: run-time errors. Each ends the program with status 1, unless a faber_catch is under way on the
 * same thread. Reporting one needs no free memory. */
#ifndef FABER_PROCESS_TRAP_H
#define FABER_PROCESS_TRAP_H

#include "values/object.h"

/* "FILE:LINE:COLUMN" of the user's line. Generated code sets it before a call that may trap. */
extern _Thread_local const char *faber_site;

/* Writes "SITE: error: message" to stderr. `site` may be NULL. */
_Noreturn void faber_trap(const char *site, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* Traps at faber_site, with "out of memory: cannot allocate " and what was needed. */
_Noreturn void faber_trap_out_of_memory(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Gives back something that is not the pool's, such as an open file, when a trap abandons its holder. */
typedef struct FaberCleanup {
    void (*run)(void *context); /* must not trap */
    void *context;
    struct FaberCleanup *next, **link;
} FaberCleanup;

/* It runs at the next trap on this thread that leaves the present faber_catch, or ends the program. Until it
 * has run or is cancelled, it must stay where it is. */
void faber_cleanup_add(FaberCleanup *cleanup, void (*run)(void *context), void *context);
/* Accepts one that is zeroed, has run or is cancelled. */
void faber_cleanup_cancel(FaberCleanup *cleanup);

/* Optional: called as the program ends, by a trap or otherwise, once its output is written. */
extern void (*faber_before_exit)(int status);

typedef struct {
    bool is_out_of_memory;
    char *long_report; /* from malloc, if the report does not fit below and there was memory for it */
    char short_report[512];
} FaberFailure;

/* Runs `body`; if it traps, fills `failure` and returns false. What `body` held is not released. */
bool faber_catch(void (*body)(void *context), void *context, FaberFailure *failure);
/* Carries on with a caught trap, consuming `failure`. */
_Noreturn void faber_rethrow(FaberFailure *failure);
/* The whole line, without its newline. It lasts until the failure is cleared. */
const char *faber_failure_report(const FaberFailure *failure);
void faber_failure_clear(FaberFailure *failure);

#endif
