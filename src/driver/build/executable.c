#include "driver/build/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "driver/build/build_errors.h"
#include "driver/build/embedded.h"
#include "driver/build/libraries.h"
#include "driver/build/outputs.h"
#include "driver/system/digest.h"
#include "driver/system/interrupts.h"

#define RECORD_SIZE_LIMIT ((size_t)1 << 26)
#define EXECUTABLE_SIZE_LIMIT ((size_t)1 << 36)

Executable *executable_open(Compilation *compilation, const char *target, ToolchainOptions options)
{
    Arena *arena = compilation->arena;
    Executable *executable = ARENA_NEW(arena, Executable);
    executable->compilation = compilation;
    compilation->pieces = ARENA_NEW(arena, CPieces);
    /* The name is what `top` and a profiler show. */
    const char *stem = path_stem(arena, target);
    executable->name = *stem && *stem != '.' ? stem : "program";
    if (toolchain_find(arena, options, &executable->toolchain)) {
        executable->toolchain_identity = toolchain_identity(&executable->toolchain);
        executable->has_cache = cache_open(arena, &executable->cache);
        compilation->pieces->takes_data = toolchain_takes_data(&executable->toolchain);
    }
    return executable;
}

void executable_close(Executable *executable)
{
    if (executable->has_cache)
        cache_close(&executable->cache);
    executable->has_cache = false;
}

static const char *shortcut_key(const Executable *executable, const char *command)
{
    Arena *arena = executable->compilation->arena;
    const char *here = path_real(arena, ".");
    return DIGEST_TEXTS(arena, "shortcut", command, here ? here : "", embedded_build_id,
                        executable->toolchain_identity);
}

bool executable_recall(Executable *executable, const char *command)
{
    Arena *arena = executable->compilation->arena;
    const char *shortcut =
        executable->has_cache ? cache_find(&executable->cache, shortcut_key(executable, command)) : NULL;
    /* One file, so that a shortcut being replaced cannot pair old inputs with a new key. */
    Bytes record;
    if (!shortcut || !file_read(arena, path_join(arena, shortcut, "record"), RECORD_SIZE_LIMIT, &record) ||
        record.size < DIGEST_LENGTH)
        return false;
    Bytes inputs = {record.data + DIGEST_LENGTH, record.size - DIGEST_LENGTH};
    if (!inputs_match(&executable->compilation->inputs, inputs))
        return false;
    executable->key = arena_text(arena, record.data, DIGEST_LENGTH);
    const char *folder = cache_find(&executable->cache, executable->key);
    executable->path = folder ? path_join(arena, folder, executable->name) : NULL;
    return folder != NULL;
}

static bool fill_shortcut(void *context, const char *folder)
{
    Executable *executable = context;
    Buffer record = {.arena = executable->compilation->arena};
    Bytes inputs = inputs_record(&executable->compilation->inputs);
    buffer_append_text(&record, executable->key);
    buffer_append(&record, inputs.data, inputs.size);
    return file_create(path_join(record.arena, folder, "record"), (Bytes){record.bytes, record.length}, 0600);
}

void executable_remember(Executable *executable, const char *command)
{
    /* A shortcut knows only files that were read, and not which library a search would find now. */
    const Constants *constants = executable->compilation->constants;
    if (!executable->cache.is_temporary && !(constants && constants->calls_libraries))
        cache_replace(&executable->cache, shortcut_key(executable, command), fill_shortcut, executable);
}

typedef struct Build {
    Executable *executable;
    const char *runtime;
    BuildResult result;
} Build;

static bool fill_runtime(void *context, const char *folder)
{
    return toolchain_write_runtime(context, folder);
}

static bool fill_executable(void *context, const char *folder)
{
    Build *build = context;
    Executable *executable = build->executable;
    const Toolchain *toolchain = &executable->toolchain;
    /* One file is compiled and linked by one command, which is quicker. */
    build->result = executable->objects.count == 1
                        ? toolchain_build(toolchain, executable->objects.items[0].code, (TextList){0},
                                          build->runtime, folder, executable->name)
                        : objects_link(toolchain, &executable->cache, executable->objects, build->runtime,
                                       folder, executable->name);
    return build->result.outcome == BUILD_DONE;
}

/* Leaves the outcome in `build->result`. */
static void build_in_cache(Build *build)
{
    Executable *executable = build->executable;
    Arena *arena = executable->compilation->arena;
    build->result = (BuildResult){BUILD_DONE, ""};
    const char *folder = executable->has_cache ? cache_find(&executable->cache, executable->key) : NULL;
    if (!folder && executable->has_cache) {
        const char *runtime_key = DIGEST_TEXTS(arena, "runtime", embedded_runtime_id);
        build->runtime = cache_obtain(&executable->cache, runtime_key, fill_runtime, arena);
        folder =
            build->runtime ? cache_obtain(&executable->cache, executable->key, fill_executable, build) : NULL;
    }
    if (!folder && build->result.outcome == BUILD_DONE)
        build->result = (BuildResult){BUILD_DISK_FAILED, strerror(errno)};
    executable->path = folder ? path_join(arena, folder, executable->name) : NULL;
}

static void add_object(Executable *executable, Code code, const char *data_digest, size_t cost)
{
    Arena *arena = executable->compilation->arena;
    const char *key = DIGEST_TEXTS(arena, "object", executable->toolchain_identity,
                                   digest_bytes(arena, bytes_of_text(code.text)), data_digest);
    VECTOR_PUSH(arena, &executable->objects, (Object){code, key, .cost = cost});
}

static void plan_objects(Executable *executable, const char *code, const char *libraries)
{
    enum { LARGE_DATA = 1 << 20, BYTES_PER_COST = 1 << 14 };
    Compilation *compilation = executable->compilation;
    Arena *arena = compilation->arena;
    const CPieces *pieces = compilation->pieces;
    BytesList data = {0};
    for (size_t i = 0; i < pieces->data.count; i++)
        VECTOR_PUSH(arena, &data, (Bytes){pieces->data.items[i].bytes, pieces->data.items[i].size});
    const char *data_digest = digest_parts(arena, data);
    bool is_data_apart = pieces->data_size >= LARGE_DATA;
    Code main_file = {arena_format(arena, "%s%s", pieces->places, code),
                      is_data_apart ? (BytesList){0} : data, true};
    add_object(executable, main_file, is_data_apart ? "" : data_digest, 0);
    if (is_data_apart)
        add_object(executable, (Code){.text = "", .data = data}, data_digest,
                   pieces->data_size / BYTES_PER_COST);
    for (size_t i = 0; i < pieces->list.count; i++)
        add_object(executable, (Code){.text = pieces->list.items[i].text}, "", pieces->list.items[i].cost);

    Buffer others = {.arena = arena};
    for (size_t i = 1; i < executable->objects.count; i++)
        buffer_append_text(&others, executable->objects.items[i].key);
    executable->key = DIGEST_TEXTS(arena, "executable", executable->name, executable->objects.items[0].key,
                                   buffer_text(&others));
    executable->behaviour = DIGEST_TEXTS(arena, executable->toolchain_identity, code, data_digest,
                                         buffer_text(&others), libraries);
}

bool executable_plan(Executable *executable, const char *code)
{
    Compilation *compilation = executable->compilation;
    if (!executable->toolchain_identity) {
        build_error_no_compiler(compilation, &executable->toolchain);
        return false;
    }
    const char *libraries = libraries_find(compilation);
    if (libraries)
        plan_objects(executable, code, libraries);
    return libraries != NULL;
}

bool executable_build(Executable *executable, const char *code)
{
    return executable_plan(executable, code) && executable_build_planned(executable);
}

bool executable_build_planned(Executable *executable)
{
    Compilation *compilation = executable->compilation;
    Build build = {.executable = executable};
    build_in_cache(&build);
    if (build.result.outcome == BUILD_DISK_FAILED) {
        executable_close(executable);
        executable->has_cache = cache_open_temporary(compilation->arena, &executable->cache);
        build_in_cache(&build);
    }
    if (!executable->path)
        build_error_of_program(compilation, &executable->toolchain, build.result, executable->objects);
    return executable->path != NULL;
}

static void start_from_temporary(Executable *executable, char *const *arguments)
{
#ifdef __APPLE__ /* it has no `fexecve`, so the folder stays until a later run sweeps it */
    interrupts_release(executable->cache.temporary.held);
    execv(executable->path, arguments);
#else /* an open file outlives its folder */
    int file = open(executable->path, O_RDONLY | O_CLOEXEC);
    executable_close(executable);
    fexecve(file, arguments, environ);
#endif
}

void executable_start(Executable *executable, TextList arguments)
{
    Compilation *compilation = executable->compilation;
    VECTOR_PUSH(compilation->arena, &arguments, NULL);
    if (executable->cache.is_temporary)
        start_from_temporary(executable, (char *const *)arguments.items);
    else
        execv(executable->path, (char *const *)arguments.items);
    compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_START, strerror(errno)));
}

void executable_save(Executable *executable, const char *path)
{
    Compilation *compilation = executable->compilation;
    OutputFile file = {.path = path, .is_program = true};
    if (!file_read(compilation->arena, executable->path, EXECUTABLE_SIZE_LIMIT, &file.contents))
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_READ, executable->path, strerror(errno)));
    executable_close(executable);
    if (!compilation_failed(compilation))
        outputs_write(compilation, &file, 1);
}
