#include "devices/nvrtc.h"

#include "devices/backend.h"
#include "devices/cuda_api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARCHITECTURES = 256, OLDEST_FOR_13 = 75 };

#define POINTER(result, name, parameters) result(*name) parameters;
static struct {
    NVRTC_FUNCTIONS(POINTER)
    int known[MOST_ARCHITECTURES], known_count; /* in ascending order */
} nvrtc;

static bool check(int status, const char *call)
{
    return !status || faber_backend_fail("%s gave %s", call, nvrtc.nvrtcGetErrorString(status));
}

#define CALL(name, ...) check(nvrtc.name(__VA_ARGS__), #name)

/* NVRTC opens this by its bare name, which finds it only on the loader's path or if it is loaded already. */
static void load_builtins_beside(int major, int minor)
{
    Dl_info place;
    const char *slash = dladdr((void *)nvrtc.nvrtcVersion, &place) ? strrchr(place.dli_fname, '/') : NULL;
    char *path = NULL;
    if (!slash || asprintf(&path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - place.dli_fname),
                           place.dli_fname, major, minor) < 0)
        return;
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(path);
}

static bool knows(int capability)
{
    for (int i = 0; i < nvrtc.known_count; i++)
        if (nvrtc.known[i] == capability)
            return true;
    return false;
}

/* Machine code runs on any driver of NVRTC's major version or a later one. PTX, which is all that there is
 * for a GPU newer than NVRTC, needs a driver as new as NVRTC itself. */
static bool suits(FaberCudaTarget target, int major, int minor)
{
    if (!target.driver)
        return true;
    if (target.capability < nvrtc.known[0])
        return faber_backend_fail("NVRTC %d.%d compiles for sm_%d and later, but the GPU is sm_%d", major,
                                  minor, nvrtc.known[0], target.capability);
    return 1000 * major + (knows(target.capability) ? 0 : 10 * minor) <= target.driver ||
           faber_backend_fail("NVRTC %d.%d is too new for the driver, which supports CUDA %d.%d", major,
                              minor, target.driver / 1000, target.driver % 1000 / 10);
}

static bool accept(void *library, FaberCudaTarget target)
{
    int major = 0;
    int minor = 0;
#define FIND(result, name, parameters) &&faber_library_find(library, #name, (void *)&nvrtc.name)
    if (!(library NVRTC_FUNCTIONS(FIND)) || !CALL(nvrtcVersion, &major, &minor) ||
        !CALL(nvrtcGetNumSupportedArchs, &nvrtc.known_count))
        return false;
    if (nvrtc.known_count < 1 || nvrtc.known_count > MOST_ARCHITECTURES)
        return faber_backend_fail("NVRTC lists %d architectures", nvrtc.known_count);
    if (!CALL(nvrtcGetSupportedArchs, nvrtc.known) || !suits(target, major, minor))
        return false;
    load_builtins_beside(major, minor);
    /* An installation that lacks a part shows it only when it compiles. */
    char *trial = faber_nvrtc_compile("extern \"C\" __global__ void trial() {}\n", 0, &(size_t){0});
    bool works = trial != NULL;
    free(trial);
    return works ||
           faber_backend_fail("NVRTC %d.%d cannot compile: %s", major, minor, faber_backend_problem());
}

bool faber_nvrtc_open(FaberCudaTarget target)
{
    static const char *const usual[] = {"libnvrtc.so",
                                        "libnvrtc.so.13",
                                        "libnvrtc.so.12",
                                        "libnvrtc.so.11.2",
                                        "/usr/local/cuda/lib64/libnvrtc.so",
                                        "/usr/local/cuda-12/lib64/libnvrtc.so",
                                        "/usr/local/cuda-11/lib64/libnvrtc.so",
                                        NULL};
    const char *named[] = {getenv("FABER_NVRTC_LIBRARY"), NULL};
    const char *const *names = named[0] && *named[0] ? named : usual;
    /* Why one that is there was refused says more than that another is absent. */
    for (const char *const *name = names; *name; name++) {
        void *library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
        if (!library && name == names)
            faber_backend_fail("%s", dlerror());
        if (library && accept(library, target))
            return true;
    }
    return false;
}

const char *faber_nvrtc_remedy(FaberCudaTarget target)
{
#define REMEDY(toolkit, package) \
    "install " toolkit ", or `pip install " package "` and set FABER_NVRTC_LIBRARY to its libnvrtc"
    if (!target.driver || (target.driver >= 13000 && target.capability >= OLDEST_FOR_13))
        return REMEDY("the CUDA toolkit", "nvidia-cuda-nvrtc");
    return target.driver >= 12000 ? REMEDY("version 12 of the CUDA toolkit", "nvidia-cuda-nvrtc-cu12")
                                  : REMEDY("version 11 of the CUDA toolkit", "nvidia-cuda-nvrtc-cu11");
}

static char *take(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *), size_t *size)
{
    if (!check(get_size(program, size), "NVRTC"))
        return NULL;
    char *bytes = calloc(*size + 1, 1);
    if (bytes ? check(get(program, bytes), "NVRTC") : faber_backend_fail("out of memory"))
        return bytes;
    free(bytes);
    return NULL;
}

/* The oldest that is no older than `capability`, or else the newest. */
static int nearest_known(int capability)
{
    int i = 0;
    while (i + 1 < nvrtc.known_count && nvrtc.known[i] < capability)
        i++;
    return nvrtc.known[i];
}

static char *compile(const char *source, int architecture, bool is_native, size_t *size)
{
    void *program = NULL;
    if (!CALL(nvrtcCreateProgram, &program, source, "kernels.cu", 0, NULL, NULL))
        return NULL;
    char option[64];
    snprintf(option, sizeof option, "--gpu-architecture=%s_%d", is_native ? "sm" : "compute", architecture);
    const char *options[] = {option, "--disable-warnings"};
    char *code = NULL;
    if (!CALL(nvrtcCompileProgram, program, 2, options)) {
        char *log = take(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, size);
        faber_backend_fail("%s\n%s", faber_backend_problem(), log ? log : "");
        free(log);
    } else if (is_native) {
        code = take(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, size);
    } else {
        code = take(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, size);
    }
    nvrtc.nvrtcDestroyProgram(&program);
    return code;
}

char *faber_nvrtc_compile(const char *source, int capability, size_t *size)
{
    int architecture = nvrtc.known[0];
    for (int i = 0; i < nvrtc.known_count && nvrtc.known[i] <= capability; i++)
        architecture = nvrtc.known[i];
    return compile(source, architecture, architecture == capability, size);
}

char *faber_nvrtc_compile_ptx(const char *source, int capability)
{
    return compile(source, nearest_known(capability), false, &(size_t){0});
}
