/* Prints a module that was scheduled for a device as one C file: host code that launches kernels, and
 * the kernels' source. That source is the same for CUDA, Metal and OpenCL; each dialect's spelling is a few
 * macros in front of it (`runtime/devices/dialects`). */
#ifndef FABER_EMIT_DEVICE_DEVICE_H
#define FABER_EMIT_DEVICE_DEVICE_H

#include "emit/c/emit.h"

typedef struct DeviceOptions {
    bool takes_small; /* tiny kernels go to the device too, though the host would be quicker */
    bool takes_f64;   /* otherwise the host runs each kernel that uses `f64` */
} DeviceOptions;

typedef struct DeviceProgram {
    /* From `emit_device_code`. */
    const char *host;
    const char *kernels; /* empty if there is none */
    bool has_cpu_code, uses_f64, is_hosted, is_profiled;
    Span f64_place;
    /* From the caller, for `emit_device_program`. */
    const char *backend;
    const char *cuda, *metal, *opencl;
    const char *ptx; /* or NULL */
    bool names_device;
} DeviceProgram;

/* `for_cpu`, the same program scheduled for the CPU, is what runs where there is no device. It may be NULL,
 * and so may `pieces`, as for `emit_c`. */
DeviceProgram emit_device_code(IrModule *for_device, IrModule *for_cpu, DeviceOptions options,
                               CPieces *pieces);
void emit_device_program(Buffer *out, const DeviceProgram *program);

#endif
