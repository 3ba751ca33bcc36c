#include "process/stack.h"

#include "process/thread_start.h"
#include "process/trap.h"

#include <sys/resource.h>

/* Below the limit lies a margin for the frames that do not check: those of functions that are not recursive,
 * of kernels and the runtime, and the one that finds the limit passed. */
enum { MARGIN_SHARE = 16, LEAST_MARGIN = 1 << 20, USUAL_STACK = 8 << 20, BORROWED_STACK = 16 << 20 };

typedef struct {
    uintptr_t top;
    size_t size;
} Extent;

typedef struct {
    void (*body)(void *context);
    void *context;
} Call;

_Thread_local FaberStack faber_stack;

static bool ask_for_extent(Extent *extent)
{
#ifdef __APPLE__
    pthread_t self = pthread_self();
    *extent = (Extent){(uintptr_t)pthread_get_stackaddr_np(self), pthread_get_stacksize_np(self)};
#else
    pthread_attr_t attributes;
    void *bottom = NULL;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, &bottom, &extent->size);
    pthread_attr_destroy(&attributes);
    extent->top = (uintptr_t)bottom + extent->size;
#endif
    return true;
}

/* The system cannot say if memory has run out or, for the first thread, if there is no /proc. */
static Extent guess_extent(void)
{
    struct rlimit limit;
    bool is_small = getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < USUAL_STACK;
    return (Extent){(uintptr_t)__builtin_frame_address(0), (is_small ? limit.rlim_cur : USUAL_STACK) / 2};
}

void faber_stack_measure(void)
{
    if (faber_stack.limit)
        return;
    Extent extent;
    if (!ask_for_extent(&extent))
        extent = guess_extent();
    size_t size = extent.size < FABER_LARGEST_STACK ? extent.size : FABER_LARGEST_STACK;
    size_t margin = size / MARGIN_SHARE > LEAST_MARGIN ? size / MARGIN_SHARE : LEAST_MARGIN;
    faber_stack.limit = extent.top - size + (margin < size / 2 ? margin : size / 2);
}

static void *call_here(void *argument)
{
    const Call *call = argument;
    faber_stack_measure();
    call->body(call->context);
    return NULL;
}

void faber_stack_call(void (*body)(void *context), void *context)
{
    faber_stack_measure();
    Call call = {body, context};
    pthread_t thread;
    if ((uintptr_t)__builtin_frame_address(0) < faber_stack.limit + LEAST_MARGIN &&
        faber_thread_start(&thread, BORROWED_STACK, 1, call_here, &call))
        pthread_join(thread, NULL);
    else
        body(context);
}

_Noreturn void faber_trap_recursion(const char *site)
{
    faber_trap(site, "recursion is too deep: stack overflow after %lld nested calls",
               (long long)faber_stack.depth - 1);
}
