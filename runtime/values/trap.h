/* trap.h: run-time errors. Every one goes through faber_trap, which ends the program with status 1
 * unless a faber_catch is under way on the same thread. */
#ifndef FABER_VALUES_TRAP_H
#define FABER_VALUES_TRAP_H

#include "values/object.h"

/* "FILE:LINE:COLUMN" of the user's line. Generated code sets it before a call that may trap. */
extern _Thread_local const char *faber_site;

/* Writes "SITE: error: message" to stderr. `site` may be NULL. */
_Noreturn void faber_trap(const char *site, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* Traps at faber_site with a program's own message. */
struct FaberText;
_Noreturn void faber_trap_text(const struct FaberText *message) __attribute__((cold));

/* Optional: called as the program ends, by a trap or otherwise, once its output is written. */
extern void (*faber_before_exit)(int status);

typedef struct {
    char *report; /* the whole line, without its newline; free it with faber_failure_clear */
} FaberFailure;

/* Set by a host, whose process must outlive the program: whatever would end it traps instead. */
extern bool faber_is_hosted;

/* Runs `body`; if it traps, fills `failure` and returns false. What `body` held is not released. */
bool faber_catch(void (*body)(void *context), void *context, FaberFailure *failure);
/* Carries on with a caught trap, consuming `failure`. */
_Noreturn void faber_rethrow(FaberFailure *failure);
void faber_failure_clear(FaberFailure *failure);

/* A function that may be recursive calls faber_enter first and faber_leave before it returns. Depth is
 * counted as well as stack space, since the C compiler may turn recursion into a loop. */
#define FABER_MAX_DEPTH 10000000

typedef struct {
    int64_t depth;
    uintptr_t limit; /* the lowest address a frame may have, or 0 if it is not known */
} FaberStack;

extern _Thread_local FaberStack faber_stack;
/* Finds the limit for this thread. faber_main and faber_parallel_map do so for theirs. */
void faber_stack_measure(void);
_Noreturn void faber_trap_recursion(const char *site) __attribute__((cold));

static inline void faber_enter(const char *site)
{
    if (FABER_UNLIKELY(++faber_stack.depth > FABER_MAX_DEPTH ||
                       (uintptr_t)__builtin_frame_address(0) < faber_stack.limit))
        faber_trap_recursion(site);
}

static inline void faber_leave(void)
{
    faber_stack.depth--;
}

#endif
