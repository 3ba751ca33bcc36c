/* cuda.c: CUDA's driver API, on one GPU and its default stream. */
#include "devices/cuda_driver.h"

#include <stdio.h>
#include <stdlib.h>

#define CONSTANT(name, value) name = (value),
enum { CUDA_CONSTANTS(CONSTANT) };

FaberCudaDriver faber_cuda_driver;

static struct {
    int device;
    void *context, *events[2];
} cuda;

bool faber_cuda_check(int status, const char *call)
{
    const char *name = NULL;
    if (status && faber_cuda_driver.cuGetErrorName(status, &name))
        name = "an unknown error";
    return !status || faber_backend_fail("%s gave %s (%d)", call, name, status);
}

FaberCudaTarget faber_cuda_target(void)
{
    return faber_cuda_driver.target;
}

static bool open_device(FaberDeviceFacts *facts)
{
    static const char *const names[] = {"libcuda.so.1", "libcuda.so", NULL};
    void *library = faber_library_open("FABER_CUDA_LIBRARY", names);
#define FIND(result, name, parameters) &&faber_library_find(library, #name, (void *)&faber_cuda_driver.name)
    if (!(library CUDA_FUNCTIONS(FIND)))
        return false;
    size_t memory = 0;
    int driver = 0, count = 0, major = 0, minor = 0, is_integrated = 0;
    *facts = (FaberDeviceFacts){.is_gpu = true, .has_f64 = true};
    if (!CUDA_CALL(cuInit, 0) || !CUDA_CALL(cuDriverGetVersion, &driver) ||
        !CUDA_CALL(cuDeviceGetCount, &count) || !faber_backend_choose_device(facts, count) ||
        !CUDA_CALL(cuDeviceGet, &cuda.device, facts->index) ||
        !CUDA_CALL(cuDeviceGetName, facts->name, (int)sizeof facts->name, cuda.device) ||
        !CUDA_CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, cuda.device) ||
        !CUDA_CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, cuda.device) ||
        !CUDA_CALL(cuDeviceGetAttribute, &is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, cuda.device) ||
        !CUDA_CALL(cuDeviceTotalMem_v2, &memory, cuda.device))
        return false;
    faber_cuda_driver.target = (FaberCudaTarget){driver, 10 * major + minor};
    facts->memory = facts->largest_buffer = (int64_t)memory;
    facts->shares_memory = is_integrated;
    return true;
}

static void close_device(void)
{
    if (!cuda.context)
        return;
    faber_cuda_forget_graphs();
    faber_cublas_close();
    for (int i = 0; i < 2 && cuda.events[i]; i++)
        faber_cuda_driver.cuEventDestroy_v2(cuda.events[i]);
    faber_cuda_driver.cuDevicePrimaryCtxRelease_v2(cuda.device);
    cuda.context = cuda.events[0] = cuda.events[1] = NULL;
}

static bool attach(void)
{
    return (cuda.context || CUDA_CALL(cuDevicePrimaryCtxRetain, &cuda.context, cuda.device)) &&
           CUDA_CALL(cuCtxSetCurrent, cuda.context);
}

static void *load_code(const char *code)
{
    void *module = NULL;
    return code && CUDA_CALL(cuModuleLoadData, &module, code) ? module : NULL;
}

static void *compile_and_keep(const char *source, bool had_ptx)
{
    FaberCudaTarget target = faber_cuda_driver.target;
    if (!faber_nvrtc_open(target)) {
        faber_backend_fail("%sits kernels need NVRTC: %s\nhelp: %s%s",
                           had_ptx ? "the program's PTX is too new for this driver or GPU, so " : "",
                           faber_backend_problem(), had_ptx ? "update NVIDIA's driver, or " : "",
                           faber_nvrtc_remedy(target));
        return NULL;
    }
    size_t size = 0;
    char *code = faber_nvrtc_compile(source, target.capability, &size);
    void *module = load_code(code);
    if (module)
        faber_cuda_cache_store(source, code, size);
    free(code);
    return module;
}

/* A driver refuses PTX from a later toolkit, but takes machine code from any of the same major version. */
static void *load(const FaberDeviceProgram *program)
{
    void *module = load_code(program->tensor_core_ptx);
    module = module ? module : load_code(program->ptx);
    char *source = NULL;
    if (module)
        return module;
    /* The first line makes the source a key to the cache as well. */
    if (asprintf(&source, "/* sm_%d, CUDA %d */\n%s%s", faber_cuda_driver.target.capability,
                 faber_cuda_driver.target.driver, program->cuda, program->kernels) < 0) {
        faber_backend_fail("out of memory");
        return NULL;
    }
    char *kept = faber_cuda_cache_find(source);
    module = load_code(kept);
    if (!module)
        module = compile_and_keep(source, program->ptx);
    free(kept);
    free(source);
    return module;
}

static void unload(void *module)
{
    faber_cuda_forget_graphs();
    faber_cuda_driver.cuModuleUnload(module);
}

static void *find_kernel(void *module, const char *name, int *most_lanes)
{
    void *kernel = NULL;
    bool is_found =
        CUDA_CALL(cuModuleGetFunction, &kernel, module, name) &&
        CUDA_CALL(cuFuncGetAttribute, most_lanes, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel);
    return is_found ? kernel : NULL;
}

static bool allocate(int64_t bytes, void **buffer)
{
    uint64_t address = 0;
    int status = faber_cuda_driver.cuMemAlloc_v2(&address, (size_t)bytes);
    *buffer = status ? NULL : (void *)(uintptr_t)address;
    return status == CUDA_ERROR_OUT_OF_MEMORY || faber_cuda_check(status, "cuMemAlloc_v2");
}

static void release(void *buffer)
{
    faber_cuda_driver.cuMemFree_v2((uintptr_t)buffer);
}

static bool upload(void *buffer, const void *host, int64_t bytes)
{
    return faber_cuda_flush() && CUDA_CALL(cuMemcpyHtoD_v2, (uintptr_t)buffer, host, (size_t)bytes);
}

static bool download(void *buffer, void *host, int64_t bytes)
{
    return faber_cuda_flush() && CUDA_CALL(cuMemcpyDtoH_v2, host, (uintptr_t)buffer, (size_t)bytes);
}

static bool finish(void)
{
    return faber_cuda_flush() && faber_cuda_check(faber_cuda_driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

static bool time_launch(FaberLaunch *launch, double *seconds)
{
    for (int i = 0; i < 2; i++)
        if (!cuda.events[i] && !CUDA_CALL(cuEventCreate, &cuda.events[i], 0))
            return false;
    float milliseconds = 0;
    bool has_run = faber_cuda_flush() && CUDA_CALL(cuEventRecord, cuda.events[0], NULL) &&
                   faber_cuda_launch_now(launch) && CUDA_CALL(cuEventRecord, cuda.events[1], NULL) &&
                   finish() && CUDA_CALL(cuEventElapsedTime, &milliseconds, cuda.events[0], cuda.events[1]);
    *seconds = 1e-3 * milliseconds;
    return has_run;
}

const FaberBackend faber_cuda = {
    .name = "cuda",
    .remedy = "install NVIDIA's driver, 470 or later, on a machine with an NVIDIA GPU",
    .open = open_device,
    .close = close_device,
    .attach = attach,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .launch = faber_cuda_enqueue,
    .time = time_launch,
    .finish = finish,
    .end_step = faber_cuda_end_step,
    .flush = faber_cuda_flush,
    .multiply = faber_cublas_multiply,
};
