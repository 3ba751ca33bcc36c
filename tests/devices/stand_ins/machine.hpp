// The GPU behind both stand-in drivers: memory that notices bad accesses, and a compiler of kernel source.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <map>
#include <string>
#include <unistd.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "stand-in: line %d requires %s\n", __LINE__, #condition), abort()))

static const size_t MEMORY_BYTES = (getenv("STAND_IN_ROOMY") ? 256 : 64) << 20, GUARD_BYTES = 256;
constexpr unsigned char POISON = 0xff; // a NaN, in every float

// With STAND_IN_LOG, each call that a test may count adds a line to that file.
static void note(const std::string &line)
{
    if (getenv("STAND_IN_LOG"))
        std::ofstream(getenv("STAND_IN_LOG"), std::ios::app) << line << "\n";
}

static std::map<char *, size_t> allocations;
static size_t allocated_bytes;

static char *allocate(size_t bytes)
{
    REQUIRE(bytes > 0);
    if (allocated_bytes + bytes > MEMORY_BYTES)
        return nullptr;
    char *block = static_cast<char *>(memset(malloc(bytes + GUARD_BYTES), POISON, bytes + GUARD_BYTES));
    if (getenv("STAND_IN_RUNS_NOTHING"))
        memset(block, true, bytes);
    allocated_bytes += allocations[block] = bytes;
    return block;
}

static void deallocate(char *block)
{
    REQUIRE(allocations.count(block));
    for (size_t i = 0; i < GUARD_BYTES; i++)
        REQUIRE(static_cast<unsigned char>(block[allocations[block] + i]) == POISON);
    allocated_bytes -= allocations[block];
    allocations.erase(block);
    free(block);
}

struct Kernel {
    void (*entry)(void **arguments, int count, unsigned groups, unsigned width);
    int buffer_count;
    size_t word_bytes;
    bool is_product;
};

using Kernels = std::map<std::string, Kernel>;

static Kernels compile(const std::string &source, const std::string &flags)
{
    Kernels kernels;
    std::string entries;
    const std::string mark = "KERNEL void ";
    for (size_t at = source.find(mark); at != std::string::npos;) {
        size_t next = source.find(mark, at + 1);
        std::string text = source.substr(at + mark.size(), next - at - mark.size());
        std::string name = text.substr(0, text.find('('));
        int tensors = 0, scalars = 0;
        REQUIRE(sscanf(text.c_str() + text.find("Words_"), "Words_%d_%d", &tensors, &scalars) == 2);
        kernels[name] = {nullptr, tensors, 8 * static_cast<size_t>(tensors + scalars), source[at - 1] == '_'}; // PAIRED_KERNEL
        entries += "STAND_IN_ENTRY(" + name + (text.find("BARRIER") == std::string::npos ? ", 0)\n" : ", 1)\n");
        at = next;
    }
    // For a test that only counts. Every condition then holds, and only the runtime's own uploads arrive.
    if (getenv("STAND_IN_RUNS_NOTHING")) {
        kernels.at("put_words").entry = [](void **arguments, int, unsigned, unsigned) {
            memcpy(*static_cast<void **>(arguments[0]), static_cast<char *>(arguments[1]) + 8, 512);
        };
        return kernels;
    }
    static int count;
    std::string stem = "./kernels-" + std::to_string(getpid()) + "-" + std::to_string(++count);
    std::ofstream(stem + ".cpp") << source << entries;
    std::string command = "c++ -std=c++20 -w -shared -fPIC -I'" STAND_INS "' " + flags + " " + stem + ".cpp -o " + stem;
    REQUIRE(system(command.c_str()) == 0);
    void *library = dlopen(stem.c_str(), RTLD_NOW);
    REQUIRE(library);
    for (auto &[name, kernel] : kernels)
        kernel.entry = reinterpret_cast<decltype(kernel.entry)>(dlsym(library, (name + "_entry").c_str()));
    return kernels;
}
