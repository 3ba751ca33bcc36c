#include "devices/nvrtc.h"

#include "devices/backend.h"
#include "devices/cuda_api.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_ARCHITECTURES = 256 };

#define POINTER(result, name, parameters) result(*name) parameters;
static struct {
    NVRTC_FUNCTIONS(POINTER)
} nvrtc;

static bool check(int status, const char *call)
{
    return !status || faber_backend_fail("%s gave %s", call, nvrtc.nvrtcGetErrorString(status));
}

#define CALL(name, ...) check(nvrtc.name(__VA_ARGS__), #name)

bool faber_nvrtc_open(void)
{
    static const char *const names[] = {"libnvrtc.so",
                                        "libnvrtc.so.13",
                                        "libnvrtc.so.12",
                                        "libnvrtc.so.11.2",
                                        "/usr/local/cuda/lib64/libnvrtc.so",
                                        NULL};
    void *library = faber_library_open("FABER_NVRTC_LIBRARY", names);
#define FIND(result, name, parameters) &&faber_library_find(library, #name, (void *)&nvrtc.name)
    return library NVRTC_FUNCTIONS(FIND);
}

/* The capability itself if NVRTC knows it, or else the oldest that it knows. 0 after a failure. */
static int choose_architecture(int capability)
{
    int known[MOST_ARCHITECTURES];
    int count = 0;
    if (!CALL(nvrtcGetNumSupportedArchs, &count))
        return 0;
    if (count < 1 || count > MOST_ARCHITECTURES)
        return faber_backend_fail("NVRTC lists %d architectures", count);
    if (!CALL(nvrtcGetSupportedArchs, known))
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] == capability)
            return capability;
    return known[0];
}

static char *take(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *))
{
    size_t size = 0;
    if (!check(get_size(program, &size), "NVRTC"))
        return NULL;
    char *bytes = calloc(size + 1, 1);
    if (bytes ? check(get(program, bytes), "NVRTC") : faber_backend_fail("out of memory"))
        return bytes;
    free(bytes);
    return NULL;
}

char *faber_nvrtc_compile(const char *source, int capability)
{
    int architecture = choose_architecture(capability);
    void *program = NULL;
    if (!architecture || !CALL(nvrtcCreateProgram, &program, source, "kernels.cu", 0, NULL, NULL))
        return NULL;
    bool is_native = architecture == capability;
    char option[64];
    snprintf(option, sizeof option, "--gpu-architecture=%s_%d", is_native ? "sm" : "compute", architecture);
    const char *options[] = {option, "--disable-warnings"};
    char *code = NULL;
    if (!CALL(nvrtcCompileProgram, program, 2, options)) {
        char *log = take(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
        faber_backend_fail("%s\n%s", faber_backend_problem(), log ? log : "");
        free(log);
    } else if (is_native) {
        code = take(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
    } else {
        code = take(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
    }
    nvrtc.nvrtcDestroyProgram(&program);
    return code;
}
