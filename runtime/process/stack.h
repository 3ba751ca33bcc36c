/* stack.h: the guard that turns endless recursion into a trap.
 *
 * A function that may be recursive calls faber_enter first and faber_leave before it returns. Depth is
 * counted as well as stack space, since the C compiler may turn recursion into a loop. */
#ifndef FABER_PROCESS_STACK_H
#define FABER_PROCESS_STACK_H

#include "values/object.h"

#define FABER_MAX_DEPTH 10000000
#define FABER_LARGEST_STACK ((size_t)1 << 30)

typedef struct {
    int64_t depth;
    uintptr_t limit; /* the lowest address a frame may have, or 0 before it is measured */
} FaberStack;

extern _Thread_local FaberStack faber_stack;

/* Finds the limit for this thread. faber_main and faber_parallel_map do so for theirs. */
void faber_stack_measure(void);
/* For a host: calls `body`, which must return, on a measured stack. That is this thread's own, unless too
 * little of it is left. */
void faber_stack_call(void (*body)(void *context), void *context);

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
