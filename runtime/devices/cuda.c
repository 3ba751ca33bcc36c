/* cuda.c: CUDA's driver API, on the first visible GPU and its default stream. */
#include "devices/backend.h"
#include "devices/cuda_api.h"
#include "devices/nvrtc.h"

#include <stdlib.h>

#define CONSTANT(name, value) name = (value),
enum { CUDA_CONSTANTS(CONSTANT) };

#define POINTER(result, name, parameters) result(*name) parameters;
static struct {
    CUDA_FUNCTIONS(POINTER)
    int device;
    void *context, *module;
} cuda;

static bool check(int status, const char *call)
{
    const char *name = NULL;
    if (status && cuda.cuGetErrorName(status, &name))
        name = "an unknown error";
    return !status || faber_backend_fail("%s gave %s (%d)", call, name, status);
}

#define CALL(name, ...) check(cuda.name(__VA_ARGS__), #name)

static bool open_device(FaberDeviceFacts *facts)
{
    static const char *const names[] = {"libcuda.so.1", "libcuda.so", NULL};
    void *library = faber_library_open("FABER_CUDA_LIBRARY", names);
#define FIND(result, name, parameters) &&faber_library_find(library, #name, (void *)&cuda.name)
    if (!(library CUDA_FUNCTIONS(FIND)))
        return false;
    size_t memory = 0;
    *facts = (FaberDeviceFacts){.is_gpu = true, .has_f64 = true};
    if (!CALL(cuInit, 0) || !CALL(cuDeviceGet, &cuda.device, 0) ||
        !CALL(cuDeviceGetName, facts->name, (int)sizeof facts->name, cuda.device) ||
        !CALL(cuDeviceTotalMem_v2, &memory, cuda.device))
        return false;
    facts->memory = facts->largest_buffer = (int64_t)memory;
    return true;
}

static void close_device(void)
{
    if (cuda.module)
        cuda.cuModuleUnload(cuda.module);
    if (cuda.context)
        cuda.cuDevicePrimaryCtxRelease_v2(cuda.device);
    cuda.module = cuda.context = NULL;
}

static bool compile_here(const FaberDeviceProgram *program)
{
    int major = 0;
    int minor = 0;
    if (!CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, cuda.device) ||
        !CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, cuda.device))
        return false;
    char *source = faber_source_join(program->cuda, program->kernels);
    char *code = source ? faber_nvrtc_compile(source, 10 * major + minor) : NULL;
    bool is_loaded = code && CALL(cuModuleLoadData, &cuda.module, code);
    free(source);
    free(code);
    return is_loaded;
}

static bool load(const FaberDeviceProgram *program)
{
    if (!CALL(cuDevicePrimaryCtxRetain, &cuda.context, cuda.device) || !CALL(cuCtxSetCurrent, cuda.context))
        return false;
    if (!*program->kernels)
        return true;
    /* A driver refuses PTX from a later toolkit, but may take machine code made here. */
    int status = program->ptx ? cuda.cuModuleLoadData(&cuda.module, program->ptx) : 0;
    if (program->ptx && !status)
        return true;
    cuda.module = NULL;
    if (faber_nvrtc_open())
        return compile_here(program);
    if (!check(status, "cuModuleLoadData"))
        return faber_backend_fail("%s\nhelp: update NVIDIA's driver, or " FABER_NVRTC_REMEDY,
                                  faber_backend_problem());
    return faber_backend_fail("its kernels need NVRTC: %s\nhelp: " FABER_NVRTC_REMEDY,
                              faber_backend_problem());
}

static void *find_kernel(const char *name, int *most_lanes)
{
    void *kernel = NULL;
    bool is_found = CALL(cuModuleGetFunction, &kernel, cuda.module, name) &&
                    CALL(cuFuncGetAttribute, most_lanes, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel);
    return is_found ? kernel : NULL;
}

static bool allocate(int64_t bytes, void **buffer)
{
    uint64_t address = 0;
    int status = cuda.cuMemAlloc_v2(&address, (size_t)bytes);
    *buffer = status ? NULL : (void *)(uintptr_t)address;
    return status == CUDA_ERROR_OUT_OF_MEMORY || check(status, "cuMemAlloc_v2");
}

static void release(void *buffer)
{
    cuda.cuMemFree_v2((uintptr_t)buffer);
}

static bool upload(void *buffer, const void *host, int64_t bytes)
{
    return CALL(cuMemcpyHtoD_v2, (uintptr_t)buffer, host, (size_t)bytes);
}

static bool download(void *buffer, void *host, int64_t bytes)
{
    return CALL(cuMemcpyDtoH_v2, host, (uintptr_t)buffer, (size_t)bytes);
}

static bool copy(void *to, void *from, int64_t offset, int64_t bytes)
{
    return CALL(cuMemcpyDtoD_v2, (uintptr_t)to, (uintptr_t)from + (uint64_t)offset, (size_t)bytes);
}

static bool launch(FaberLaunch *run)
{
    void *parameters[FABER_DEVICE_MOST_TENSORS + 1];
    for (int i = 0; i < run->buffer_count; i++)
        parameters[i] = (void *)&run->buffers[i];
    parameters[run->buffer_count] = run->words;
    return CALL(cuLaunchKernel, run->kernel, (unsigned)run->groups, 1, 1, (unsigned)run->lanes, 1, 1, 0, NULL,
                parameters, NULL);
}

static bool finish(void)
{
    return check(cuda.cuCtxSynchronize(), "cuCtxSynchronize");
}

const FaberBackend faber_cuda = {
    .name = "cuda",
    .remedy = "install NVIDIA's driver, on a machine with an NVIDIA GPU",
    .open = open_device,
    .close = close_device,
    .load = load,
    .find_kernel = find_kernel,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch,
    .finish = finish,
};
