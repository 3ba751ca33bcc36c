// A stand-in for libcuda, libnvrtc and libcublas, which stops at any call that CUDA's documentation forbids.
// Its "PTX" and its "machine code" are the source itself, after a line that says which it is.
#include <cstdint>
#include <list>
#include <vector>

#include "machine.hpp"

enum { SUCCESS, OUT_OF_MEMORY = 2, BUILTIN_OPERATION_FAILURE = 7, NO_DEVICE = 100, UNSUPPORTED_PTX_VERSION = 222, NOT_FOUND = 500 };

static bool is_initialised;
static int context_count;
static thread_local void *current;
static std::list<Kernels> modules;
static int graph_count;

static int setting(const char *name, int usual)
{
    return getenv(name) ? atoi(getenv(name)) : usual;
}

static int capability()
{
    return setting("STAND_IN_CAPABILITY", 86);
}

// Device number n has the handle n + 7.
static bool is_device(int device)
{
    return device >= 7 && device < 7 + setting("STAND_IN_DEVICES", 1);
}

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

struct NodeParameters {
    Kernel *kernel;
    unsigned grid[3], block[3], shared_bytes;
    void **parameters, **extra;
};

// A launch with its own copy of the parameters, as the driver keeps one.
struct Node {
    const Kernel *kernel;
    unsigned groups, width;
    std::vector<uint64_t> parameters;
};

using Graph = std::vector<Node>;

static Node node_of(const NodeParameters &given)
{
    const Kernel *kernel = given.kernel;
    REQUIRE(given.grid[0] >= 1 && given.grid[0] <= INT32_MAX && given.grid[1] * given.grid[2] == 1);
    REQUIRE(given.block[0] >= 1 && given.block[0] <= static_cast<unsigned>(setting("STAND_IN_LANES", 256)));
    REQUIRE(given.block[1] * given.block[2] == 1 && !given.shared_bytes && !given.extra);
    REQUIRE(8 * kernel->buffer_count + kernel->word_bytes <= 4096);
    Node node{kernel, given.grid[0], given.block[0]};
    for (int i = 0; i < kernel->buffer_count; i++)
        node.parameters.push_back(*static_cast<uint64_t *>(given.parameters[i]));
    const uint64_t *words = static_cast<uint64_t *>(given.parameters[kernel->buffer_count]);
    node.parameters.insert(node.parameters.end(), words, words + kernel->word_bytes / 8);
    return node;
}

static void run(Node node)
{
    std::vector<void *> parameters;
    for (int i = 0; i <= node.kernel->buffer_count; i++)
        parameters.push_back(&node.parameters[i]);
    for (int i = 0; i < node.kernel->buffer_count; i++)
        inside(node.parameters[i], 1);
    note("groups " + std::to_string(node.groups) + (node.kernel->is_product ? " of a product" : ""));
    if (node.kernel->entry)
        node.kernel->entry(parameters.data(), parameters.size(), node.groups, node.width);
}

// asm("text" : "=r"(a) : "r"(b) : "memory") becomes ptx("text", (a), (b)): see ptx.hpp.
static std::string with_calls_for_asm(std::string source)
{
    for (size_t at = 0; (at = source.find(" asm", at)) != std::string::npos; at++) {
        size_t length = source.find(");\n", at) - at;
        size_t operands = std::min(source.find(':', at), at + length);
        std::string call = "ptx" + source.substr(source.find('(', at), operands - source.find('(', at));
        for (size_t open = source.find("\"(", operands); open < at + length; open = source.find("\"(", open + 1)) {
            size_t end = open + 1;
            for (int depth = 1; depth; depth += (source[end] == '(') - (source[end] == ')'))
                end++;
            call += ", " + source.substr(open + 1, end - open);
        }
        source.replace(at + 1, length - 1, call);
    }
    return source;
}

template <class Real>
static int multiply(void *handle, int a_is_transposed, int b_is_transposed, int m, int n, int k, const Real *alpha, const Real *a,
                    int lda, long long a_stride, const Real *b, int ldb, long long b_stride, const Real *beta, Real *c, int ldc,
                    long long c_stride, int count)
{
    REQUIRE(handle && *alpha == 1 && *beta == 0 && lda >= (a_is_transposed ? k : m) && ldb >= (b_is_transposed ? n : k) && ldc >= m);
    note("cublas");
    inside(reinterpret_cast<uint64_t>(c), sizeof(Real) * c_stride * count);
    for (; count--; a += a_stride, b += b_stride, c += c_stride) {
        for (long j = 0; j < n; j++) {
            for (long i = 0; i < m; i++) {
                Real sum = 0;
                for (long p = 0; p < k; p++)
                    sum += a[a_is_transposed ? p + i * lda : i + p * lda] * b[b_is_transposed ? j + p * ldb : p + j * ldb];
                c[i + j * ldc] = sum;
            }
        }
    }
    return SUCCESS;
}

extern "C" {

int cuDriverGetVersion(int *version)
{
    *version = setting("STAND_IN_DRIVER", 13000);
    return SUCCESS;
}

int cuDeviceGetCount(int *count)
{
    *count = setting("STAND_IN_DEVICES", 1);
    return answer(is_initialised);
}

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
    *device = 7 + ordinal;
    return answer(is_initialised && is_device(*device));
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, size, device == 7 ? "Stand-in GPU" : "Stand-in GPU %d", device - 7);
    return answer(is_device(device));
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == 75 ? capability() / 10 : attribute == 76 ? capability() % 10 : 0;
    return answer(is_device(device) && (attribute == 18 || attribute == 75 || attribute == 76));
}

// It claims more than it can give, as a GPU that others share does.
int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    *bytes = 2 * MEMORY_BYTES;
    return answer(is_device(device));
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &++context_count;
    return answer(is_device(device));
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    return answer(is_device(device) && context_count-- > 0 && allocations.empty() && modules.empty() && !graph_count);
}

int cuCtxSetCurrent(void *context)
{
    current = context;
    return answer(context == &context_count);
}

int cuCtxSynchronize()
{
    note("wait");
    return answer(current && context_count);
}

int cuModuleLoadData(void **handle, const void *image)
{
    const char *text = static_cast<const char *>(image);
    bool is_ptx = !strncmp(text, "//compute_", 10);
    REQUIRE(current && (is_ptx || !strncmp(text, "//sm_", 5)));
    int architecture = atoi(strchr(text, '_') + 1);
    REQUIRE(is_ptx || architecture == capability());
    if (is_ptx && (getenv("STAND_IN_OLD_DRIVER") || architecture > capability()))
        return UNSUPPORTED_PTX_VERSION;
    // A GPU faults on a wide access that is not aligned.
    *handle = &modules.emplace_back(
        compile(with_calls_for_asm(text), "-D__CUDA_ARCH__=" + std::to_string(10 * architecture) +
                                              " -include cuda_language.hpp -fsanitize=alignment -fsanitize-undefined-trap-on-error"));
    return SUCCESS;
}

int cuModuleUnload(void *handle)
{
    return answer(current && !graph_count && modules.remove_if([=](const Kernels &module) { return &module == handle; }));
}

int cuModuleGetFunction(void **function, Kernels *module, const char *name)
{
    *function = &module->at(name);
    return SUCCESS;
}

int cuFuncGetAttribute(int *value, int attribute, void *function)
{
    *value = setting("STAND_IN_LANES", 256);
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
    note("wait");
    return answer(memcpy(inside(to, bytes), from, bytes));
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes)
{
    note("wait");
    return answer(memcpy(to, inside(from, bytes), bytes));
}

int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t bytes)
{
    return answer(memcpy(inside(to, bytes), inside(from, bytes), bytes));
}

int cuLaunchKernel(void *function, unsigned groups, unsigned groups_y, unsigned groups_z, unsigned width,
                   unsigned height, unsigned depth, unsigned shared_bytes, void *stream, void **parameters, void **extra)
{
    note("launch");
    run(node_of({static_cast<Kernel *>(function), {groups, groups_y, groups_z}, {width, height, depth}, shared_bytes, parameters, extra}));
    return answer(!stream);
}

int cuGraphCreate(Graph **graph, unsigned flags)
{
    *graph = new Graph;
    graph_count++;
    return answer(!flags);
}

// A node's handle is its position, from 1. Each must follow the one before.
int cuGraphAddKernelNode(size_t *node, Graph *graph, const size_t *dependencies, size_t count, const NodeParameters *given)
{
    REQUIRE(graph->empty() ? !count : count == 1 && *dependencies == graph->size());
    graph->push_back(node_of(*given));
    *node = graph->size();
    return SUCCESS;
}

int cuGraphInstantiateWithFlags(Graph **executable, const Graph *graph, unsigned long long flags)
{
    *executable = new Graph(*graph);
    graph_count++;
    return answer(!flags);
}

int cuGraphExecKernelNodeSetParams(Graph *executable, size_t node, const NodeParameters *given)
{
    note("update");
    executable->at(node - 1) = node_of(*given);
    return SUCCESS;
}

int cuGraphLaunch(const Graph *executable, void *stream)
{
    note("graph");
    for (const Node &node : *executable)
        run(node);
    return answer(!stream);
}

int cuGraphDestroy(Graph *graph)
{
    delete graph;
    return answer(graph_count-- > 0);
}

int cuGraphExecDestroy(Graph *executable)
{
    return cuGraphDestroy(executable);
}

int cuEventCreate(bool **is_recorded, unsigned flags)
{
    *is_recorded = new bool();
    return answer(current && !flags);
}

int cuEventRecord(bool *is_recorded, void *stream)
{
    *is_recorded = true;
    return answer(!stream);
}

// Every kernel takes a quarter of a millisecond.
int cuEventElapsedTime(float *milliseconds, const bool *start, const bool *end)
{
    *milliseconds = 0.25f;
    return answer(*start && *end && start != end);
}

int cuEventDestroy_v2(bool *is_recorded)
{
    delete is_recorded;
    return SUCCESS;
}

int cublasCreate_v2(void **handle)
{
    *handle = &context_count;
    return answer(current);
}

int cublasDestroy_v2(void *handle)
{
    return answer(handle && context_count);
}

#define PRODUCT(name, Real) \
    int name(void *handle, int a_op, int b_op, int m, int n, int k, const Real *alpha, const Real *a, int lda, long long a_stride, \
             const Real *b, int ldb, long long b_stride, const Real *beta, Real *c, int ldc, long long c_stride, int count) \
    { \
        return multiply(handle, a_op, b_op, m, n, k, alpha, a, lda, a_stride, b, ldb, b_stride, beta, c, ldc, c_stride, count); \
    }
PRODUCT(cublasSgemmStridedBatched, float)
PRODUCT(cublasDgemmStridedBatched, double)

int nvrtcVersion(int *major, int *minor)
{
    *major = 13;
    *minor = 0;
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
    if (getenv("STAND_IN_NO_BUILTINS"))
        return BUILTIN_OPERATION_FAILURE;
    if (static_cast<std::string *>(program)->find("KERNEL void") != std::string::npos)
        note("compile");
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

static const char only_log[] = "nvrtc: error: failed to open libnvrtc-builtins.so.13.0.";

int nvrtcGetProgramLogSize(void *, size_t *size)
{
    *size = sizeof only_log;
    return SUCCESS;
}

int nvrtcGetProgramLog(void *, char *log)
{
    return answer(strcpy(log, only_log));
}

int nvrtcDestroyProgram(void **program)
{
    delete static_cast<std::string *>(*program);
    return SUCCESS;
}
}
