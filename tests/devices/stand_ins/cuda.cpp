// A stand-in for both libcuda and libnvrtc, which stops at any call that CUDA's documentation forbids.
// Its "PTX" and its "machine code" are the source itself, after a line that says which it is.
#include <cstdint>

#include "machine.hpp"

enum { SUCCESS, OUT_OF_MEMORY = 2, NO_DEVICE = 100, UNSUPPORTED_PTX_VERSION = 222, NOT_FOUND = 500 };

static bool is_initialised;
static int context_count;
static thread_local void *current;
static Kernels module;

static char *inside(uint64_t address, size_t bytes)
{
    char *start = reinterpret_cast<char *>(address);
    auto block = allocations.upper_bound(start);
    REQUIRE(current && context_count && bytes > 0 && block != allocations.begin());
    --block;
    REQUIRE(start + bytes <= block->first + block->second);
    return start;
}

static int answer(bool is_allowed)
{
    REQUIRE(is_allowed);
    return SUCCESS;
}

extern "C" {

int cuInit(unsigned flags)
{
    is_initialised = !getenv("STAND_IN_NO_DEVICE");
    return is_initialised ? answer(flags == 0) : NO_DEVICE;
}

int cuGetErrorName(int status, const char **name)
{
    *name = status == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
    return answer(status == NO_DEVICE || status == UNSUPPORTED_PTX_VERSION);
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = 7;
    return answer(is_initialised && ordinal == 0);
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, size, "Stand-in GPU");
    return answer(device == 7);
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == 75 ? 8 : 6;
    return answer(device == 7 && (attribute == 75 || attribute == 76));
}

// It claims more than it can give, as a GPU that others share does.
int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    *bytes = 2 * MEMORY_BYTES;
    return answer(device == 7);
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &++context_count;
    return answer(device == 7);
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    return answer(device == 7 && context_count-- > 0 && allocations.empty() && module.empty());
}

int cuCtxSetCurrent(void *context)
{
    current = context;
    return answer(context == &context_count);
}

int cuCtxSynchronize()
{
    return answer(current && context_count);
}

int cuModuleLoadData(void **handle, const void *image)
{
    const char *text = static_cast<const char *>(image);
    bool is_ptx = !strncmp(text, "//compute_75\n", 13);
    REQUIRE(current && (is_ptx || !strncmp(text, "//sm_86\n", 8)));
    if (is_ptx && getenv("STAND_IN_OLD_DRIVER"))
        return UNSUPPORTED_PTX_VERSION;
    module = compile(text, "-include cuda_language.hpp");
    *handle = &module;
    return SUCCESS;
}

int cuModuleUnload(void *handle)
{
    module.clear();
    return answer(current && handle == &module);
}

int cuModuleGetFunction(void **function, void *handle, const char *name)
{
    REQUIRE(handle == &module && module.count(name));
    *function = &module[name];
    return SUCCESS;
}

int cuFuncGetAttribute(int *value, int attribute, void *function)
{
    *value = getenv("STAND_IN_LANES") ? atoi(getenv("STAND_IN_LANES")) : 256;
    return answer(attribute == 0 && function);
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    *address = reinterpret_cast<uint64_t>(allocate(bytes));
    return *address ? answer(current) : OUT_OF_MEMORY;
}

int cuMemFree_v2(uint64_t address)
{
    deallocate(inside(address, 1));
    return SUCCESS;
}

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t bytes)
{
    return answer(memcpy(inside(to, bytes), from, bytes));
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes)
{
    return answer(memcpy(to, inside(from, bytes), bytes));
}

int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t bytes)
{
    return answer(memcpy(inside(to, bytes), inside(from, bytes), bytes));
}

int cuLaunchKernel(void *function, unsigned groups, unsigned groups_y, unsigned groups_z, unsigned width,
                   unsigned height, unsigned depth, unsigned shared_bytes, void *stream, void **parameters, void **extra)
{
    const Kernel *kernel = static_cast<Kernel *>(function);
    int most = 0;
    cuFuncGetAttribute(&most, 0, function);
    REQUIRE(groups >= 1 && groups <= INT32_MAX && width >= 1 && width <= static_cast<unsigned>(most));
    REQUIRE(groups_y == 1 && groups_z == 1 && height == 1 && depth == 1 && !shared_bytes && !stream && !extra);
    REQUIRE(8 * kernel->buffer_count + kernel->word_bytes <= 4096);
    for (int i = 0; i < kernel->buffer_count; i++)
        inside(*static_cast<uint64_t *>(parameters[i]), 1);
    kernel->entry(parameters, kernel->buffer_count + 1, groups, width);
    return SUCCESS;
}

const char *nvrtcGetErrorString(int)
{
    return "NVRTC_ERROR";
}

int nvrtcGetNumSupportedArchs(int *count)
{
    *count = 2;
    return SUCCESS;
}

int nvrtcGetSupportedArchs(int *known)
{
    known[0] = 75;
    known[1] = 86;
    return SUCCESS;
}

int nvrtcCreateProgram(void **program, const char *source, const char *, int headers, const void *, const void *)
{
    *program = new std::string(source);
    return answer(headers == 0);
}

int nvrtcCompileProgram(void *program, int count, const char *const *options)
{
    REQUIRE(count > 0 && !strncmp(options[0], "--gpu-architecture=", 19));
    static_cast<std::string *>(program)->insert(0, std::string("//") + (options[0] + 19) + "\n");
    return SUCCESS;
}

int nvrtcGetPTXSize(void *program, size_t *size)
{
    *size = static_cast<std::string *>(program)->size() + 1;
    return SUCCESS;
}

int nvrtcGetPTX(void *program, char *text)
{
    return answer(strcpy(text, static_cast<std::string *>(program)->c_str()));
}

int nvrtcGetCUBINSize(void *program, size_t *size)
{
    REQUIRE(static_cast<std::string *>(program)->starts_with("//sm_"));
    return nvrtcGetPTXSize(program, size);
}

int nvrtcGetCUBIN(void *program, char *code)
{
    return nvrtcGetPTX(program, code);
}

// Nothing fails to compile here, so the log is never wanted.
int nvrtcGetProgramLogSize(void *, size_t *)
{
    return answer(false);
}

int nvrtcGetProgramLog(void *, char *)
{
    return answer(false);
}

int nvrtcDestroyProgram(void **program)
{
    delete static_cast<std::string *>(*program);
    return SUCCESS;
}
}
