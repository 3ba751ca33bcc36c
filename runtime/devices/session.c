/* session.c: choosing a back end when a program starts, and closing it. */
#include "devices/session.h"

#include "process/program.h"
#include "process/trap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FaberSession faber_session;
static bool finds_no_gpu;

void faber_device_require(bool succeeded)
{
    if (!succeeded)
        faber_trap(faber_site, "the `%s` back end failed: %s", faber_session.backend->name,
                   faber_backend_problem());
}

static bool lacks_f64(const FaberDeviceProgram *program)
{
    return program->f64_site && !faber_session.facts.has_f64;
}

static bool load(const FaberBackend *backend, FaberDeviceProgram *program)
{
    if (!backend->attach())
        return false;
    if (*program->kernels && !program->module)
        program->module = backend->load(program);
    if (program->module)
        faber_session.module = program->module;
    return program->module || !*program->kernels;
}

static void adopt(const FaberBackend *backend)
{
    faber_session.backend = backend;
    faber_mirrors_start();
}

static void open_named(FaberDeviceProgram *program, const char *name)
{
    const FaberBackend *backend = NULL;
    for (int i = 0; (backend = faber_backend_at(i)) && strcmp(backend->name, name) != 0; i++)
        ;
    if (!backend)
        faber_trap(NULL, "FABER_BACKEND is `%s`, not `auto`, `cpu`, `cuda`, `metal` or `opencl`", name);
    if (faber_session.backend && faber_session.backend != backend)
        faber_trap(NULL, "this process already uses the `%s` back end, and cannot use `%s` as well",
                   faber_session.backend->name, name);
    if (!faber_session.backend && !backend->open(&faber_session.facts))
        faber_trap(NULL, "the `%s` back end is not available: %s\nhelp: %s, or use `--backend cpu`", name,
                   faber_backend_problem(), backend->remedy);
    adopt(backend);
    if (lacks_f64(program))
        faber_trap(*program->f64_site ? program->f64_site : NULL,
                   "%s (`%s`) has no `f64`; use `f32` tensors, or `--backend cpu`", faber_session.facts.name,
                   name);
    faber_device_require(load(backend, program));
}

/* An OpenCL device that is the CPU is passed over: the program's own CPU code is quicker. */
static void open_any_gpu(FaberDeviceProgram *program)
{
    const FaberBackend *backend = NULL;
    for (int i = 0; (backend = faber_backend_at(i)); i++) {
        bool is_open = backend->open(&faber_session.facts);
        if (is_open && faber_session.facts.is_gpu) {
            if (!lacks_f64(program) && load(backend, program)) {
                adopt(backend);
                return;
            }
            fprintf(stderr, "note: %s (`%s`) cannot run this program: %s\n", faber_session.facts.name,
                    backend->name, lacks_f64(program) ? "it has no `f64`" : faber_backend_problem());
        } else if (!is_open && strstr(faber_backend_problem(), "FABER_GPU")) {
            fprintf(stderr, "note: `%s` is passed over: %s\n", backend->name, faber_backend_problem());
        }
        backend->close();
    }
    finds_no_gpu = true;
    fputs("note: no usable GPU was found, so `auto` runs on the CPU\n", stderr);
}

/* Once a host has a device, `auto` means that one, since its programs share tensors. */
static bool open_for(FaberDeviceProgram *program, const char *name)
{
    if (strcmp(name, "auto") != 0)
        open_named(program, name);
    else if (finds_no_gpu)
        return false;
    else if (faber_session.backend)
        open_named(program, faber_session.backend->name);
    else
        open_any_gpu(program);
    return faber_session.backend;
}

bool faber_device_start(FaberDeviceProgram *program)
{
    const char *name = program->has_cpu_code ? getenv("FABER_BACKEND") : NULL;
    if (!name || !*name)
        name = program->backend;
    if (strcmp(name, "cpu") == 0 || !open_for(program, name))
        return false;
    if (program->names_device || strcmp(name, "auto") == 0)
        fprintf(stderr, "device: %s (%s)\n", faber_session.facts.name, faber_session.backend->name);
    faber_session.is_profiled = program->is_profiled;
    return true;
}

bool faber_device_enter(FaberDeviceProgram *program)
{
    return open_for(program, program->backend);
}

void faber_device_leave(void)
{
    faber_device_settle();
    faber_device_require(!faber_session.backend->flush || faber_session.backend->flush());
}

void faber_device_end_step(void)
{
    static int64_t launches_before;
    if (faber_session.launches == launches_before)
        return;
    launches_before = faber_session.launches;
    faber_device_require(!faber_session.backend->end_step || faber_session.backend->end_step());
}

void faber_device_finish(void)
{
    faber_device_require(faber_session.backend->finish());
    faber_session.waits++;
}

void faber_device_stop(void)
{
    faber_device_settle();
    faber_device_finish();
    faber_checks_stop();
    faber_mirrors_stop();
    faber_buffers_free_idle();
    if (faber_session.module)
        faber_session.backend->unload(faber_session.module);
    faber_session.backend->close();
    if (faber_is_switched_on("FABER_STATS"))
        fprintf(stderr,
                "launches=%" PRId64 " buffers=%" PRId64 " uploaded=%" PRId64 " downloaded=%" PRId64
                " waits=%" PRId64 " peak=%" PRId64 "\n",
                faber_session.launches, faber_session.allocations, faber_session.uploaded_bytes,
                faber_session.downloaded_bytes, faber_session.waits, faber_session.most_bytes);
}
