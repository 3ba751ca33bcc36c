#include "devices/backend.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char problem[4096];

const FaberBackend *faber_backend_at(int index)
{
    static const FaberBackend *const all[] = {&faber_cuda, &faber_metal, &faber_opencl, NULL};
    return all[index];
}

const char *faber_backend_problem(void)
{
    return problem;
}

bool faber_backend_fail(const char *format, ...)
{
    /* An argument may be the last problem. */
    char text[sizeof problem];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(problem, text, sizeof text);
    return false;
}

void *faber_library_open(const char *variable, const char *const *names)
{
    const char *named[] = {getenv(variable), NULL};
    if (named[0] && *named[0])
        names = named;
    for (const char *const *name = names; *name; name++) {
        void *library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
        if (library)
            return library;
        if (name == names)
            faber_backend_fail("%s", dlerror());
    }
    return NULL;
}

bool faber_library_find(void *library, const char *name, void *slot)
{
    void *address = dlsym(library, name);
    memcpy(slot, (const void *)&address, sizeof address);
    return address || faber_backend_fail("its library is too old to have %s", name);
}

char *faber_source_join(const char *dialect, const char *kernels)
{
    char *source = NULL;
    if (asprintf(&source, "%s%s", dialect, kernels) >= 0)
        return source;
    faber_backend_fail("out of memory");
    return NULL;
}
