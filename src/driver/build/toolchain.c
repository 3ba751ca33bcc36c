#include "driver/build/toolchain.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "driver/build/embedded.h"
#include "driver/system/cpu.h"
#include "driver/system/digest.h"
#include "driver/system/environment.h"
#include "driver/system/temporary.h"
#include "process/processors.h"

#define RUNTIME_PREFIX "runtime/"

/* gcc and clang both take all of these. */
static const char *const flags[] = {
    "-std=gnu11",
    "-O2",
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fopenmp-simd",
    "-ftree-vectorize",
    "-fno-strict-aliasing",
    "-w",
    "-pipe",
    "-pthread",
#ifdef __x86_64__
    "-mprefer-vector-width=512", /* the widest that the processor has, up to this */
#endif
#ifdef __APPLE__
    "-Wl,-dead_strip",
#else
    "-Wl,--gc-sections",
#endif
#ifdef FABER_SANITIZE
    "-O0", /* a third of the time of -O1, which is most of the time of the tests */
    "-g1",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    "-fno-omit-frame-pointer",
#endif
};

static const char *const module_flags[] = {
    "-shared",
    "-fPIC",
#ifdef __APPLE__
    "-Wl,-undefined,dynamic_lookup",
#endif
};

static TextList split_words(Arena *arena, const char *text)
{
    TextList words = {0};
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t")) {
        VECTOR_PUSH(arena, &words, arena_text(arena, text, strcspn(text, " \t")));
        text += strcspn(text, " \t");
    }
    return words;
}

bool toolchain_find(Arena *arena, ToolchainOptions options, Toolchain *toolchain)
{
    static const char *const usual[] = {"cc", "gcc", "clang"};
    const char *setting = options.uses_mpi ? environment_or("MPICC", "mpicc") : environment_or("CC", "");
    TextList words = split_words(arena, setting);
    const char *path = NULL;
    for (size_t i = 0; !words.count && !path && i < COUNT_OF(usual); i++)
        path = process_find(arena, usual[i]);
    if (words.count && (path = process_find(arena, setting)))
        words.count = 1; /* one path, perhaps with spaces in it */
    else if (words.count)
        path = process_find(arena, words.items[0]);

    *toolchain = (Toolchain){.arena = arena, .options = options};
    for (size_t i = 0; i == 0 || i < words.count; i++)
        VECTOR_PUSH(arena, &toolchain->command, i ? words.items[i] : path);
    return path != NULL;
}

static TextList copy_command(const Toolchain *toolchain)
{
    TextList arguments = {0};
    for (size_t i = 0; i < toolchain->command.count; i++)
        VECTOR_PUSH(toolchain->arena, &arguments, toolchain->command.items[i]);
    return arguments;
}

static TextList command_with_flags(const Toolchain *toolchain)
{
    Arena *arena = toolchain->arena;
    TextList arguments = copy_command(toolchain);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        VECTOR_PUSH(arena, &arguments, flags[i]);
    /* A level in CC comes again after ours, since the last one counts. */
    for (size_t i = 1; i < toolchain->command.count; i++)
        if (!strncmp(toolchain->command.items[i], "-O", strlen("-O")))
            VECTOR_PUSH(arena, &arguments, toolchain->command.items[i]);
    for (size_t i = 0; toolchain->options.is_module && i < COUNT_OF(module_flags); i++)
        VECTOR_PUSH(arena, &arguments, module_flags[i]);
#ifdef __x86_64__
    const char *option = "-march";
#else
    const char *option = "-mcpu";
#endif
    VECTOR_PUSH(
        arena, &arguments,
        arena_format(arena, "%s=%s", option, toolchain->options.cpu ? toolchain->options.cpu : "native"));
    return arguments;
}

static const char *first_line(Arena *arena, const char *text)
{
    return arena_text(arena, text, strcspn(text, "\n"));
}

const char *toolchain_version(const Toolchain *toolchain)
{
    ProcessRequest request = {.arguments = copy_command(toolchain)};
    VECTOR_PUSH(toolchain->arena, &request.arguments, "--version");
    return first_line(toolchain->arena, process_run(toolchain->arena, request).output);
}

/* A script or a launcher stays the same when the compiler behind it changes. */
static bool is_wrapper(const char *path)
{
    char start[3] = {0};
    FILE *file = fopen(path, "rb");
    if (file) {
        start[fread(start, 1, 2, file)] = 0;
        fclose(file);
    }
    return !strcmp(start, "#!") || text_ends_with(path, "ccache") || text_ends_with(path, "distcc");
}

const char *toolchain_identity(const Toolchain *toolchain)
{
    Arena *arena = toolchain->arena;
    TextList parts = command_with_flags(toolchain);
    for (size_t i = 0; i < toolchain->command.count; i++) {
        const char *found = process_find(arena, toolchain->command.items[i]);
        const char *path = found ? path_real(arena, found) : NULL;
        struct stat status;
        if (!path || stat(path, &status))
            continue;
        VECTOR_PUSH(arena, &parts,
                    arena_format(
                        arena, "%s %lld %lld %lld %s", path, (long long)status.st_size,
                        (long long)status.st_mtime, (long long)status.st_ctime,
                        toolchain->options.uses_mpi || is_wrapper(path) ? toolchain_version(toolchain) : ""));
    }
    VECTOR_PUSH(arena, &parts, embedded_runtime_id);
    VECTOR_PUSH(arena, &parts, cpu_identity(arena));
    VECTOR_PUSH(arena, &parts, toolchain->options.is_standalone ? "standalone" : "cached");
    VECTOR_PUSH(arena, &parts, toolchain->options.uses_mpi ? "mpi" : "alone");
    return digest_texts(arena, parts.items, parts.count);
}

bool toolchain_write_runtime(Arena *arena, const char *folder)
{
    for (const EmbeddedFile *file = NULL; (file = embedded_next(RUNTIME_PREFIX, file));) {
        const char *path = path_join(arena, folder, file->name + strlen(RUNTIME_PREFIX));
        if (!folder_make(arena, path_folder(arena, path), 0700) ||
            !file_create(path, (Bytes){file->bytes, file->size}, 0600))
            return false;
    }
    return true;
}

bool toolchain_takes_data(const Toolchain *toolchain)
{
    return !text_ends_with(toolchain->command.items[0], "tcc");
}

#ifdef __APPLE__
#define DATA_SECTION "__TEXT,__const"
#define DATA_LINKAGE ".private_extern faber_data"
#else
#define DATA_SECTION ".rodata"
#define DATA_LINKAGE ".globl faber_data\\n.hidden faber_data"
#endif

/* The assembler copies the file as it is. Its path is in octal, so that nothing in it can end the string. */
static const char *data_definition(Arena *arena, const char *path)
{
    Buffer out = {.arena = arena};
    buffer_append_text(&out, "__asm__(\".pushsection " DATA_SECTION "\\n" DATA_LINKAGE
                             "\\n.p2align 6\\nfaber_data: .incbin \\\"");
    for (; *path; path++)
        buffer_format(&out, "\\\\%03o", (unsigned char)*path);
    buffer_append_text(&out, "\\\"\\n.popsection\");\n");
    return buffer_text(&out);
}

/* Not by `-include`: clang pastes that option's path into C as it is. */
static const char *main_preface(const Toolchain *toolchain)
{
    return arena_format(toolchain->arena,
                        "%s%sextern const char faber_data[] __asm__(\"faber_data\") "
                        "__attribute__((visibility(\"hidden\")));\n",
                        toolchain->options.is_standalone ? "#include <process/cpu_guard.h>\n" : "",
                        toolchain->options.uses_mpi ? "#include <dist/over_mpi.h>\n" : "");
}

/* Writes `stem.c`, with its data beside it. Gives its path, or NULL. */
static const char *write_source(const Toolchain *toolchain, Code code, const char *stem)
{
    Arena *arena = toolchain->arena;
    const char *source = arena_format(arena, "%s.c", stem);
    const char *data = code.data.count ? arena_format(arena, "%s.data", stem) : NULL;
    const char *text = arena_format(arena, "%s%s%s", code.is_main ? main_preface(toolchain) : "",
                                    data ? data_definition(arena, data) : "", code.text);
    return file_create(source, bytes_of_text(text), 0600) &&
                   (!data || file_create_from(data, code.data, 0600))
               ? source
               : NULL;
}

/* The linker keeps all of the archives between the two, and so looks for every symbol that they need. */
#ifdef __APPLE__
#define KEEP_ALL "-Wl,-all_load"
#define KEEP_ALL_END "-Wl,-export_dynamic"
#else
#define KEEP_ALL "-Wl,--no-gc-sections,--whole-archive"
#define KEEP_ALL_END "-Wl,--no-whole-archive"
#endif

static void add_runtime(const Toolchain *toolchain, const char *runtime, TextList *arguments)
{
    Arena *arena = toolchain->arena;
    VECTOR_PUSH(arena, arguments, arena_format(arena, "-I%s", runtime));
    if (toolchain->options.keeps_whole_runtime)
        VECTOR_PUSH(arena, arguments, KEEP_ALL);
    /* The table lists the runtime's archive before those that it needs. */
    for (const EmbeddedFile *file = NULL; (file = embedded_next(RUNTIME_PREFIX, file));)
        if (!toolchain->options.is_module && text_ends_with(file->name, ".a"))
            VECTOR_PUSH(arena, arguments, path_join(arena, runtime, path_name(file->name)));
    if (toolchain->options.keeps_whole_runtime)
        VECTOR_PUSH(arena, arguments, KEEP_ALL_END);
#ifdef __APPLE__
    VECTOR_PUSH(arena, arguments, "-lz"); /* the system's, of which there is no archive to embed */
#endif
}

static BuildResult disk_failure(int cause)
{
    return (BuildResult){BUILD_DISK_FAILED, strerror(cause)};
}

static BuildResult ended_by(Arena *arena, int number)
{
    return (BuildResult){BUILD_KILLED, arena_format(arena, "%s", strsignal(number))};
}

/* Whichever stage of the compiler failed, we learn why only from what its driver says. */
static BuildResult diagnose(Arena *arena, ProcessResult process)
{
    static const int disk_errors[] = {ENOSPC, EDQUOT, EFBIG, EROFS};
    static const int signals[] = {SIGKILL, SIGTERM, SIGINT, SIGXCPU};
    static const char *const memory_phrases[] = {"out of memory", "memory exhausted", "cannot allocate",
                                                 "bad_alloc", "failed to map segment"};
    for (size_t i = 0; i < COUNT_OF(disk_errors); i++)
        if (strstr(process.output, strerror(disk_errors[i])))
            return disk_failure(disk_errors[i]);
    if (process.signal == SIGXFSZ || strstr(process.output, strsignal(SIGXFSZ)))
        return disk_failure(EFBIG);
    for (size_t i = 0; i < COUNT_OF(memory_phrases); i++)
        if (strcasestr(process.output, memory_phrases[i]))
            return (BuildResult){BUILD_OUT_OF_MEMORY, process.output};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (process.signal == signals[i] || strstr(process.output, strsignal(signals[i])))
            return ended_by(arena, signals[i]);
    if (*process.output)
        return (BuildResult){BUILD_REFUSED, process.output};
    return (BuildResult){
        BUILD_REFUSED, process.signal ? arena_format(arena, "%s", strsignal(process.signal))
                                      : arena_format(arena, "no executable, exit status %d", process.status)};
}

static ProcessRequest compiler_request(Arena *arena, TextList arguments, const char *output)
{
    ProcessRequest request = {.arguments = arguments};
    VECTOR_PUSH(arena, &request.arguments, "-o");
    VECTOR_PUSH(arena, &request.arguments, output);
    /* clang puts a random digit in place of each `%` in the path of a temporary file. */
    const char *scratch = path_folder(arena, output);
    VECTOR_PUSH(arena, &request.settings,
                arena_format(arena, "TMPDIR=%s", strchr(scratch, '%') ? "/tmp" : scratch));
    VECTOR_PUSH(arena, &request.settings, "LC_ALL=C");
    return request;
}

BuildResult toolchain_compile(const Toolchain *toolchain, const Code *files, size_t count,
                              const char *runtime, const char *folder)
{
    Arena *arena = toolchain->arena;
    ProcessRequest *requests = ARENA_ARRAY(arena, ProcessRequest, count);
    for (size_t i = 0; i < count; i++) {
        const char *stem = path_join(arena, folder, arena_format(arena, "%zu", i));
        const char *source = write_source(toolchain, files[i], stem);
        if (!source)
            return disk_failure(errno);
        TextList arguments = command_with_flags(toolchain);
        VECTOR_PUSH(arena, &arguments, "-c");
        VECTOR_PUSH(arena, &arguments, arena_format(arena, "-I%s", runtime));
        VECTOR_PUSH(arena, &arguments, source);
        requests[i] = compiler_request(arena, arguments, arena_format(arena, "%s.o", stem));
    }
    ProcessResult process = process_run_all(arena, requests, (int)count, faber_processor_count());
    return process.succeeded ? (BuildResult){BUILD_DONE, ""} : diagnose(arena, process);
}

/* No name of the user's program reaches the compiler, which may be a careless script. */
static BuildResult build_in(const Toolchain *toolchain, Code code, TextList objects, const char *runtime,
                            const char *scratch, const char *destination)
{
    Arena *arena = toolchain->arena;
    const char *output = path_join(arena, scratch, "program");
    TextList arguments = command_with_flags(toolchain);
    if (code.text) {
        VECTOR_PUSH(arena, &arguments, write_source(toolchain, code, output));
        if (!VECTOR_LAST(&arguments))
            return disk_failure(errno);
    }
    for (size_t i = 0; i < objects.count; i++)
        VECTOR_PUSH(arena, &arguments, objects.items[i]);
    if (runtime)
        add_runtime(toolchain, runtime, &arguments);
    VECTOR_PUSH(arena, &arguments, "-lm");
    VECTOR_PUSH(arena, &arguments, "-ldl");
#ifdef __APPLE__
    VECTOR_PUSH(arena, &arguments, "-liconv");
#endif
    ProcessResult process = process_run(arena, compiler_request(arena, arguments, output));
    if (!process.succeeded || access(output, X_OK))
        return diagnose(arena, process);
    return rename(output, destination) ? disk_failure(errno) : (BuildResult){BUILD_DONE, ""};
}

BuildResult toolchain_build(const Toolchain *toolchain, Code code, TextList objects, const char *runtime,
                            const char *folder, const char *name)
{
    Arena *arena = toolchain->arena;
    const char *scratch = path_join(arena, folder, ".scratch");
    if (!folder_make(arena, scratch, 0700))
        return disk_failure(errno);
    BuildResult result = build_in(toolchain, code, objects, runtime, scratch, path_join(arena, folder, name));
    folder_remove(arena, scratch);
    return result;
}

BuildResult toolchain_probe(const Toolchain *toolchain)
{
    Arena *arena = toolchain->arena;
    Temporary temporary;
    if (!temporary_open(arena, &temporary))
        return disk_failure(errno);
    const char *runtime = toolchain->options.keeps_whole_runtime ? temporary.folder : NULL;
    BuildResult result = runtime && !toolchain_write_runtime(arena, runtime)
                             ? disk_failure(errno)
                             : toolchain_build(toolchain, (Code){.text = "int main(void) { return 0; }\n"},
                                               (TextList){0}, runtime, temporary.folder, "probe");
    temporary_close(&temporary);
    /* That is how the system ends a stage that is too large to load under a limit on memory. */
    if (result.outcome == BUILD_REFUSED && strstr(result.detail, strsignal(SIGSEGV)))
        return ended_by(arena, SIGSEGV);
    /* A linker first says where it was, and then what it lacks. */
    const char *lack = strstr(result.detail, "undefined ");
    return (BuildResult){result.outcome, first_line(arena, lack ? lack : result.detail)};
}
