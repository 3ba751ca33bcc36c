#include "driver/build/devices.h"

#include <stdlib.h>
#include <string.h>

#include "check/tensors/precision.h"
#include "devices/backend.h"
#include "devices/nvrtc.h"
#include "driver/build/embedded.h"
#include "driver/commands/choices.h"
#include "driver/system/environment.h"
#include "emit/device/device.h"

/* The oldest GPU with all of runtime/devices/dialects/tensor_cores.h. */
enum { TENSOR_CORE_CAPABILITY = 80 };

Backend backend_choose(Compilation *compilation, const char *option, const Package *package)
{
    const char *named = environment_or("FABER_BACKEND", "");
    if (option)
        return (Backend){.name = option};
    if (!*named)
        return (Backend){.name = !package || !package->device ? "cpu"
                                 : package->backend           ? package->backend
                                                              : "auto"};
    TextList choices = choices_of_backend(compilation->arena);
    const char *name = choices_find(choices, named);
    if (!name)
        compilation_error(compilation, MESSAGE(MESSAGE_BACKEND_VARIABLE, named,
                                               choices_describe(compilation->arena, choices)));
    return (Backend){.name = name ? name : "cpu"};
}

const char *backend_settings(Arena *arena)
{
    return arena_format(arena, "%s\n%s\n%s\n%s", environment_or("FABER_BACKEND", ""),
                        environment_or("FABER_ISA", ""), environment_or("FABER_DEVICE_SMALL", ""),
                        environment_or("FABER_NVRTC_LIBRARY", ""));
}

static const char *dialect_source(Arena *arena, const char *name)
{
    const EmbeddedFile *own = embedded_find(arena_format(arena, "runtime/devices/dialects/%s.h", name));
    const EmbeddedFile *common = embedded_find("runtime/devices/dialects/common.h");
    const EmbeddedFile *products = embedded_find("runtime/devices/dialects/products.h");
    const EmbeddedFile *halves = embedded_find(EMBEDDED_HALVES);
    const EmbeddedFile *cores = embedded_find("runtime/devices/dialects/tensor_cores.h");
    return arena_format(arena, "%s\n%s\n%s\n%s\n%s\n", own->bytes, halves->bytes, common->bytes,
                        strcmp(name, "cuda") ? "" : cores->bytes, products->bytes);
}

/* A program that declares kernels means them for the device, however small they are. */
static bool takes_small(const Program *program)
{
    const char *wish = environment_or("FABER_DEVICE_SMALL", "");
    bool has_kernels = program->has_device_section;
    for (size_t i = 0; i < program->functions.count; i++)
        has_kernels |= program->functions.items[i]->is_kernel;
    return *wish ? strcmp(wish, "0") != 0 : has_kernels;
}

IrModule *backend_lower_for_device(Compilation *compilation, const Program *program, LowerOptions lower,
                                   PassOptions passes)
{
    lower.target = ir_target_device();
    passes.device = (GridOptions){takes_small(program), program_has_f64_tensors(compilation->arena, program)};
    return compilation_lower(compilation, program, lower, passes);
}

static bool emit_code(Compilation *compilation, const Program *program, LowerOptions lower,
                      PassOptions passes, bool with_cpu, DeviceProgram *emitted)
{
    IrModule *for_cpu = with_cpu ? compilation_lower(compilation, program, lower, passes) : NULL;
    IrModule *for_device =
        for_cpu || !with_cpu ? backend_lower_for_device(compilation, program, lower, passes) : NULL;
    if (for_device)
        *emitted = emit_device_code(for_device, for_cpu, takes_small(program), compilation->pieces);
    return for_device != NULL;
}

static bool suits(Compilation *compilation, const DeviceProgram *emitted, const char *dialect)
{
    Diagnostics *diagnostics = &compilation->diagnostics;
    if (emitted->uses_f64 && !strcmp(dialect, "metal"))
        diagnostic_help(diagnostics,
                        diagnostic_error(diagnostics, emitted->f64_place, MESSAGE(MESSAGE_METAL_F64)),
                        MESSAGE(MESSAGE_METAL_F64_HELP));
    return !compilation_failed(compilation);
}

static const char *compile_ptx(Compilation *compilation, const char *kernels, int capability)
{
    Arena *arena = compilation->arena;
    char *made = faber_nvrtc_compile_ptx(arena_format(arena, "%s%s", dialect_source(arena, "cuda"), kernels),
                                         capability);
    const char *ptx = made ? arena_text(arena, made, strlen(made)) : NULL;
    free(made);
    if (!ptx)
        compilation_error(compilation, MESSAGE(MESSAGE_NVRTC_FAILED, faber_backend_problem()));
    return ptx;
}

/* PTX made now is cached with the executable, so that no run has to compile it again. */
static bool wants_ptx(const Backend *backend, FaberCudaTarget *target)
{
    FaberDeviceFacts facts;
    bool may_use_cuda = !strcmp(backend->name, "cuda") || !strcmp(backend->name, "auto");
    bool has_gpu = !backend->is_portable && may_use_cuda && faber_cuda.open(&facts);
    *target = has_gpu ? faber_cuda_target() : (FaberCudaTarget){0};
    return backend->is_portable || has_gpu;
}

const char *backend_emit(Compilation *compilation, const Program *program, LowerOptions lower,
                         PassOptions passes, Backend *backend)
{
    Arena *arena = compilation->arena;
    if (compilation_failed(compilation))
        return NULL;
    if (!strcmp(backend->name, "cpu"))
        return compilation_emit(compilation, program, lower, passes);
    DeviceProgram emitted;
    bool with_cpu = backend->is_portable || !strcmp(backend->name, "auto");
    if (!emit_code(compilation, program, lower, passes, with_cpu, &emitted) ||
        !suits(compilation, &emitted, backend->name))
        return NULL;
    emitted.backend = backend->name;
    emitted.names_device = program->has_device_section && !program->has_entry;
    emitted.cuda = dialect_source(arena, "cuda");
    emitted.metal = dialect_source(arena, "metal");
    emitted.opencl = dialect_source(arena, "opencl");
    FaberCudaTarget target;
    if (*emitted.kernels && wants_ptx(backend, &target)) {
        backend->lacks_ptx = !faber_nvrtc_open(target);
        emitted.ptx = backend->lacks_ptx ? NULL : compile_ptx(compilation, emitted.kernels, 0);
        if (emitted.ptx && emitted.has_half_tiles)
            emitted.tensor_core_ptx = compile_ptx(compilation, emitted.kernels, TENSOR_CORE_CAPABILITY);
    }
    Buffer code = {.arena = arena};
    emit_device_program(&code, &emitted);
    return compilation_failed(compilation) ? NULL : buffer_text(&code);
}

const char *backend_emit_kernels(Compilation *compilation, const Program *program, PassOptions passes,
                                 const char *target)
{
    DeviceProgram emitted;
    if (!emit_code(compilation, program, (LowerOptions){0}, passes, false, &emitted) ||
        !suits(compilation, &emitted, target))
        return NULL;
    if (strcmp(target, "ptx") != 0)
        return arena_format(compilation->arena, "%s%s", dialect_source(compilation->arena, target),
                            emitted.kernels);
    if (faber_nvrtc_open((FaberCudaTarget){0}))
        return compile_ptx(compilation, emitted.kernels, emitted.has_half_tiles ? TENSOR_CORE_CAPABILITY : 0);
    compilation_error_with_help(compilation, MESSAGE(MESSAGE_NO_NVRTC, faber_backend_problem()),
                                MESSAGE(MESSAGE_NO_NVRTC_HELP, faber_nvrtc_remedy((FaberCudaTarget){0})));
    return NULL;
}

void backend_survey(Arena *arena, void (*report)(const char *title, const char *text))
{
    const FaberBackend *backend = NULL;
    FaberCudaTarget target = {0};
    for (int i = 0; (backend = faber_backend_at(i)); i++) {
        FaberDeviceFacts facts;
        bool is_open = backend->open(&facts);
        if (is_open && backend == &faber_cuda)
            target = faber_cuda_target();
        if (is_open)
            report(backend->name,
                   arena_format(arena, "%s (%s, %lld MiB%s)%s", facts.name, facts.is_gpu ? "GPU" : "CPU",
                                (long long)facts.memory >> 20, facts.has_f64 ? "" : ", no f64",
                                facts.count > 1 ? arena_format(arena, ", number %d of 0 to %d", facts.index,
                                                               facts.count - 1)
                                                : ""));
        else
            report(backend->name, arena_format(arena, "none: %s", faber_backend_problem()));
        backend->close();
    }
    report("nvrtc",
           faber_nvrtc_open(target) ? "found" : arena_format(arena, "none: %s", faber_backend_problem()));
}
