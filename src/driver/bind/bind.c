/* `bind`: the compiler's half of the Python package. A JSON request comes on stdin:
 *
 *   path      the program
 *   sources   {path: text, or null for absent}: what to read in place of the disk
 *   inputs    a digest of all the files as they were loaded, embedded data included
 *   function  the public function to compile; without it, the start (lower/hosted.h)
 *   backend   where the module is to run; without it, on the CPU
 *   sizes     a constant for each of its size parameters; without it, they are left to run time
 *
 * With `-o` the module is written there. Without, the program's interface goes to stdout, with the `sources`
 * that it was read from: passing them back keeps later modules true to it, whatever is edited meanwhile. */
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

/* NULL if the request names no function. Without `sizes`, they are left to run time. */
static const HostedCall *requested_call(Arena *arena, json_t *request)
{
    const char *name = json_string_value(json_object_get(request, "function"));
    const json_t *sizes = json_object_get(request, "sizes");
    if (!name)
        return NULL;
    int64_t *values = json_is_array(sizes) ? ARENA_ARRAY(arena, int64_t, json_array_size(sizes) + 1) : NULL;
    for (size_t i = 0; values && i < json_array_size(sizes); i++)
        values[i] = json_integer_value(json_array_get(sizes, i));
    HostedCall *call = ARENA_NEW(arena, HostedCall);
    *call = (HostedCall){name, values, json_array_size(sizes)};
    return call;
}

static bool choose_entry(const Interface *interface, const HostedCall *call, HostedEntry *hosted)
{
    *hosted = (HostedEntry){.state = interface->state};
    if (!call)
        return true;
    for (size_t i = 0; i < interface->callable.count; i++)
        if (!strcmp(call->name, interface->callable.items[i]->name))
            hosted->function = interface->callable.items[i];
    hosted->sizes = call->sizes;
    return hosted->function && (!call->sizes || call->size_count == hosted->function->size_parameters.count);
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
    HostedEntry hosted;
    const char *loaded = json_string_value(json_object_get(request, "inputs"));
    if (!invocation->options[OPTION_OUTPUT]) {
        if (compilation_find_late_errors(compilation, program))
            print_interface(compilation, path, interface.description);
    } else if (loaded && strcmp(loaded, inputs_digest(compilation))) {
        compilation_error(compilation, MESSAGE(MESSAGE_BIND_STALE, target));
    } else if (choose_entry(&interface, compilation->hosted, &hosted)) {
        write_module(compilation, program, &hosted, json_string_value(json_object_get(request, "backend")),
                     invocation->options[OPTION_OUTPUT]);
    } else {
        compilation_error(compilation, MESSAGE(MESSAGE_BIND_REQUEST));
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
