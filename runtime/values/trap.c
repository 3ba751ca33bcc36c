#include "values/trap.h"

#include "values/status_line.h"
#include "values/text.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Catcher {
    jmp_buf resume;
    FaberFailure *failure;
} Catcher;

_Thread_local const char *faber_site;
_Thread_local FaberStack faber_stack;
bool faber_is_hosted;

static _Thread_local Catcher *catcher;
static char report_without_memory[] = "error: out of memory";

void (*faber_before_exit)(int status);

_Noreturn void faber_rethrow(FaberFailure *failure)
{
    if (catcher) {
        *catcher->failure = *failure;
        longjmp(catcher->resume, 1);
    }
    /* Never unlocked: of several threads that fail at once, one reports. */
    static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&exit_lock);
    faber_status_line_erase();
    fflush(stdout);
    fprintf(stderr, "%s\n", failure->report);
    if (faber_before_exit)
        faber_before_exit(1);
    _exit(1);
}

_Noreturn void faber_trap(const char *site, const char *format, ...)
{
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&message, format, arguments);
    va_end(arguments);
    FaberFailure failure;
    if (size < 0 ||
        asprintf(&failure.report, "%s%serror: %s", site ? site : "", site ? ": " : "", message) < 0)
        failure.report = report_without_memory;
    if (size >= 0)
        free(message);
    faber_rethrow(&failure);
}

_Noreturn void faber_trap_text(const FaberText *message)
{
    faber_trap(faber_site, "%s", message->bytes);
}

_Noreturn void faber_trap_recursion(const char *site)
{
    faber_trap(site, "recursion is too deep: stack overflow after %lld nested calls",
               (long long)faber_stack.depth - 1);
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
    return true;
}

void faber_failure_clear(FaberFailure *failure)
{
    if (failure->report != report_without_memory)
        free(failure->report);
    failure->report = NULL;
}

void faber_stack_measure(void)
{
    /* Left for the frames that do not check: the runtime's, and the report of the overflow. */
    const size_t margin_share = 16;
    if (faber_stack.limit)
        return;
#ifdef __APPLE__
    size_t size = pthread_get_stacksize_np(pthread_self());
    void *bottom = (char *)pthread_get_stackaddr_np(pthread_self()) - size;
#else
    pthread_attr_t attributes;
    size_t size = 0;
    void *bottom = NULL;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
#endif
    faber_stack.limit = (uintptr_t)bottom + size / margin_share;
}
