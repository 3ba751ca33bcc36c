/* Preloaded into a program, this refuses some of its requests for memory. It needs glibc.
 *
 * Requests are numbered from 1. $REFUSE_FROM is the first to fail, and $REFUSE_COUNT is how many fail in a
 * row. If $REFUSE_THREADS is set, no thread can be created. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

static bool refuses(void)
{
    static atomic_long requests;
    long past_first = ++requests - setting("REFUSE_FROM");
    if (past_first < 0 || past_first >= setting("REFUSE_COUNT"))
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

void *malloc(size_t size)
{
    return refuses() ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return refuses() ? NULL : libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return refuses() ? NULL : libc_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return refuses() ? NULL : libc_memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    return refuses() ? MAP_FAILED
                     : (void *)syscall(SYS_mmap, address, size, protection, flags, descriptor, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    if (setting("REFUSE_THREADS"))
        return EAGAIN;
    __typeof__(pthread_create) *create = (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create");
    return create(thread, attributes, run, argument);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
