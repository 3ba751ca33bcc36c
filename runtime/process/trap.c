#include "process/trap.h"

#include "process/stack.h"
#include "process/status_line.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Catcher {
    jmp_buf resume;
    FaberFailure *failure;
    FaberCleanup *cleanups;
} Catcher;

_Thread_local const char *faber_site;
void (*faber_before_exit)(int status);

static _Thread_local Catcher *catcher;
static _Thread_local FaberCleanup *uncaught_cleanups;

static FaberCleanup **present_cleanups(void)
{
    return catcher ? &catcher->cleanups : &uncaught_cleanups;
}

void faber_cleanup_add(FaberCleanup *cleanup, void (*run)(void *context), void *context)
{
    FaberCleanup **first = present_cleanups();
    *cleanup = (FaberCleanup){run, context, *first, first};
    if (*first)
        (*first)->link = &cleanup->next;
    *first = cleanup;
}

void faber_cleanup_cancel(FaberCleanup *cleanup)
{
    if (!cleanup->link)
        return;
    *cleanup->link = cleanup->next;
    if (cleanup->next)
        cleanup->next->link = cleanup->link;
    cleanup->link = NULL;
}

_Noreturn void faber_rethrow(FaberFailure *failure)
{
    for (FaberCleanup *cleanup; (cleanup = *present_cleanups());) {
        faber_cleanup_cancel(cleanup);
        cleanup->run(cleanup->context);
    }
    if (catcher) {
        *catcher->failure = *failure;
        longjmp(catcher->resume, 1);
    }
    /* Never unlocked: of several threads that fail at once, one reports. */
    static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&exit_lock);
    faber_status_line_erase();
    fflush(stdout);
    fprintf(stderr, "%s\n", faber_failure_report(failure));
    if (faber_before_exit)
        faber_before_exit(1);
    _exit(1);
}

/* Gives the room that the whole report needs. */
static size_t write_report(char *report, size_t room, const char *site, const char *opening,
                           const char *format, va_list arguments)
{
    size_t head =
        (size_t)snprintf(report, room, "%s%serror: %s", site ? site : "", site ? ": " : "", opening);
    size_t start = head < room ? head : room - 1;
    int size = vsnprintf(report + start, room - start, format, arguments);
    return head + (size > 0 ? (size_t)size : 0) + 1;
}

static void describe(FaberFailure *failure, const char *site, const char *opening, const char *format,
                     va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t room =
        write_report(failure->short_report, sizeof failure->short_report, site, opening, format, arguments);
    failure->long_report = room > sizeof failure->short_report ? malloc(room) : NULL;
    if (failure->long_report)
        write_report(failure->long_report, room, site, opening, format, again);
    va_end(again);
}

_Noreturn void faber_trap(const char *site, const char *format, ...)
{
    FaberFailure failure = {0};
    va_list arguments;
    va_start(arguments, format);
    describe(&failure, site, "", format, arguments);
    va_end(arguments);
    faber_rethrow(&failure);
}

_Noreturn void faber_trap_out_of_memory(const char *format, ...)
{
    FaberFailure failure = {.is_out_of_memory = true};
    va_list arguments;
    va_start(arguments, format);
    describe(&failure, faber_site, "out of memory: cannot allocate ", format, arguments);
    va_end(arguments);
    faber_rethrow(&failure);
}

bool faber_catch(void (*body)(void *context), void *context, FaberFailure *failure)
{
    Catcher *const outer = catcher;
    const int64_t depth = faber_stack.depth;
    Catcher inner = {.failure = failure};
    if (setjmp(inner.resume)) {
        catcher = outer;
        faber_stack.depth = depth;
        return false;
    }
    catcher = &inner;
    body(context);
    catcher = outer;
    while (inner.cleanups) { /* the oldest first, to keep their order */
        FaberCleanup *cleanup = inner.cleanups;
        while (cleanup->next)
            cleanup = cleanup->next;
        faber_cleanup_cancel(cleanup);
        faber_cleanup_add(cleanup, cleanup->run, cleanup->context);
    }
    return true;
}

const char *faber_failure_report(const FaberFailure *failure)
{
    return failure->long_report ? failure->long_report : failure->short_report;
}

void faber_failure_clear(FaberFailure *failure)
{
    free(failure->long_report);
    failure->long_report = NULL;
}
