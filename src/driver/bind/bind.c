/* `bind`: the compiler's half of the Python package. A JSON request comes on stdin:
 *
 *   path      the program
 *   sources   {path: text, or null for absent}: what to read in place of the disk
 *   inputs    a digest of all the files as they were loaded, embedded data included
 *   function  the public function to compile; without it, the start (lower/hosted.h)
 *   omitted   the positions of its parameters that are left to their defaults
 *   selected  those whose gradients it returns, given the gradient of its result as a last argument
 *   backend   where the module is to run; without it, on the CPU
 *   sizes     a constant for each of its size parameters; without it, they are left to run time
 *
 * With `-o` the module is written there. Without, the program's interface goes to stdout, with the signature
 * of that `call`, and the `sources` that it was read from: passing them back keeps later modules true to it,
 * whatever is edited meanwhile. */
#include <string.h>

#include "driver/bind/interface.h"
#include "driver/build/devices.h"
#include "driver/build/executable.h"
#include "driver/build/processors.h"
#include "driver/commands/report.h"
#include "driver/project/targets.h"
#include "driver/system/digest.h"
#include "lower/hosted.h"

static void provide_sources(Compilation *compilation, json_t *sources)
{
    const char *path;
    json_t *text;
    json_object_foreach (sources, path, text)
        inputs_provide(&compilation->inputs, path,
                       (Bytes){json_string_value(text), json_string_length(text)});
}

static json_t *sources_read(Compilation *compilation, const char *root)
{
    json_t *sources = json_object();
    TextList paths = inputs_used(&compilation->inputs);
    for (size_t i = 0; i < paths.count; i++) {
        if (!text_ends_with(paths.items[i], ".fab") && !text_ends_with(paths.items[i], MANIFEST_NAME) &&
            strcmp(paths.items[i], root))
            continue;
        Bytes text;
        bool is_there = inputs_read(&compilation->inputs, paths.items[i], &text);
        json_object_set_new(sources, paths.items[i],
                            is_there ? json_stringn(text.data, text.size) : json_null());
    }
    return sources;
}

static const char *inputs_digest(Compilation *compilation)
{
    return digest_bytes(compilation->arena, inputs_record(&compilation->inputs));
}

static void print_interface(Compilation *compilation, const char *root, json_t *description)
{
    json_object_set_new(description, "sources", sources_read(compilation, root));
    json_object_set_new(description, "inputs", json_string(inputs_digest(compilation)));
    json_dumpf(description, stdout, JSON_COMPACT);
}

static Integers integers_in(Arena *arena, json_t *request, const char *key)
{
    const json_t *array = json_object_get(request, key);
    Integers integers = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        VECTOR_PUSH(arena, &integers, json_integer_value(json_array_get(array, i)));
    return integers;
}

/* NULL if the request names no function. */
static const HostedCall *requested_call(Arena *arena, json_t *request)
{
    const char *name = json_string_value(json_object_get(request, "function"));
    if (!name)
        return NULL;
    HostedCall *call = ARENA_NEW(arena, HostedCall);
    *call = (HostedCall){name, integers_in(arena, request, "omitted"),
                         integers_in(arena, request, "selected"), integers_in(arena, request, "sizes")};
    return call;
}

static void write_module(Compilation *compilation, const Program *program, const HostedEntry *hosted,
                         const char *backend, const char *output)
{
    Executable *module = executable_open(compilation, "module", (ToolchainOptions){.is_module = true});
    const char *code =
        backend_emit(compilation, program, (LowerOptions){processor_target(NULL), .hosted = hosted},
                     (PassOptions){0}, &(Backend){.name = backend ? backend : "cpu"});
    if (code && executable_build(module, code))
        executable_save(module, output);
    executable_close(module);
}

static void serve(const Invocation *invocation, Compilation *compilation, json_t *request, const char *target)
{
    provide_sources(compilation, json_object_get(request, "sources"));
    compilation->hosted = requested_call(invocation->arena, request);
    const char *path = folder_exists(target) ? target_entry(compilation, target) : target;
    const Program *program = path ? compilation_check(compilation, path) : NULL;
    if (!program)
        return;
    const Locale *locale = modules_load_root(&compilation->modules, path).file->locale;
    Interface interface = interface_describe(invocation->arena, locale, program);
    const HostedCall *call = compilation->hosted;
    const char *loaded = json_string_value(json_object_get(request, "inputs"));
    if (loaded && strcmp(loaded, inputs_digest(compilation))) {
        compilation_error(compilation, MESSAGE(MESSAGE_BIND_STALE, target));
    } else if (call && (!program->hosted || (invocation->options[OPTION_OUTPUT] && !interface.can_call))) {
        compilation_error(compilation, MESSAGE(MESSAGE_BIND_REQUEST));
    } else if (invocation->options[OPTION_OUTPUT]) {
        HostedEntry hosted = {program->hosted, call ? call->sizes.items : NULL, interface.state};
        write_module(compilation, program, &hosted, json_string_value(json_object_get(request, "backend")),
                     invocation->options[OPTION_OUTPUT]);
    } else if (call || compilation_find_late_errors(compilation, program)) {
        print_interface(compilation, path, interface.description);
    }
    json_decref(interface.description);
}

ExitStatus command_bind(const Invocation *invocation)
{
    Compilation *compilation = compilation_create(invocation->arena, NULL);
    json_t *request = json_loadf(stdin, JSON_ALLOW_NUL, NULL);
    const char *target = json_string_value(json_object_get(request, "path"));
    if (target)
        serve(invocation, compilation, request, target);
    else
        compilation_error(compilation, MESSAGE(MESSAGE_BIND_REQUEST));
    ExitStatus status = report_errors(&compilation->diagnostics);
    json_decref(request);
    return status;
}
