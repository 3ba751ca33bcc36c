/* session.c: choosing a back end when a program starts, and closing it. */
#include "devices/session.h"

#include "process/program.h"
#include "process/trap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FaberSession faber_session;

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

static void open_named(const FaberDeviceProgram *program, const char *name)
{
    const FaberBackend *backend = NULL;
    for (int i = 0; (backend = faber_backend_at(i)) && strcmp(backend->name, name) != 0; i++)
        ;
    if (!backend)
        faber_trap(NULL, "FABER_BACKEND is `%s`, not `auto`, `cpu`, `cuda`, `metal` or `opencl`", name);
    if (!backend->open(&faber_session.facts))
        faber_trap(NULL, "the `%s` back end is not available: %s\nhelp: %s, or use `--backend cpu`", name,
                   faber_backend_problem(), backend->remedy);
    if (lacks_f64(program))
        faber_trap(*program->f64_site ? program->f64_site : NULL,
                   "%s (`%s`) has no `f64`; use `f32` tensors, or `--backend cpu`", faber_session.facts.name,
                   name);
    faber_session.backend = backend;
    faber_device_require(backend->load(program));
}

/* An OpenCL device that is the CPU is passed over: the program's own CPU code is quicker. */
static void open_any_gpu(const FaberDeviceProgram *program)
{
    const FaberBackend *backend = NULL;
    for (int i = 0; (backend = faber_backend_at(i)); i++) {
        if (backend->open(&faber_session.facts) && faber_session.facts.is_gpu) {
            if (!lacks_f64(program) && backend->load(program)) {
                faber_session.backend = backend;
                return;
            }
            fprintf(stderr, "note: %s (`%s`) cannot run this program: %s\n", faber_session.facts.name,
                    backend->name, lacks_f64(program) ? "it has no `f64`" : faber_backend_problem());
        }
        backend->close();
    }
    fputs("note: no usable GPU was found, so `auto` runs on the CPU\n", stderr);
}

bool faber_device_start(const FaberDeviceProgram *program)
{
    const char *name = program->has_cpu_code ? getenv("FABER_BACKEND") : NULL;
    if (!name || !*name)
        name = program->backend;
    if (strcmp(name, "auto") == 0)
        open_any_gpu(program);
    else if (strcmp(name, "cpu") != 0)
        open_named(program, name);
    if (!faber_session.backend)
        return false;
    if (program->names_device || strcmp(name, "auto") == 0)
        fprintf(stderr, "device: %s (%s)\n", faber_session.facts.name, faber_session.backend->name);
    faber_mirrors_start();
    return true;
}

void faber_device_finish(void)
{
    faber_device_require(faber_session.backend->finish());
}

void faber_device_stop(void)
{
    faber_device_finish();
    faber_mirrors_stop();
    faber_buffers_free_idle();
    faber_session.backend->close();
    if (faber_is_switched_on("FABER_STATS"))
        fprintf(stderr,
                "launches=%" PRId64 " buffers=%" PRId64 " uploaded=%" PRId64 " downloaded=%" PRId64 "\n",
                faber_session.launches, faber_session.allocations, faber_session.uploaded_bytes,
                faber_session.downloaded_bytes);
}
