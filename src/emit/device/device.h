/* Prints a module that was scheduled for a device as one C file: host code that launches kernels, and
 * the kernels' source. That source is the same for CUDA, Metal and OpenCL; each dialect's spelling is a few
 * macros in front of it (`runtime/devices/dialects`). */
#ifndef FABER_EMIT_DEVICE_DEVICE_H
#define FABER_EMIT_DEVICE_DEVICE_H

#include "emit/c/emit.h"

typedef struct DeviceProgram {
    /* From `emit_device_code`. */
    const char *host;
    const char *kernels; /* empty if there is none */
    bool has_cpu_code, uses_f64, has_half_tiles, is_hosted, is_profiled;
    Span f64_place;
    /* From the caller, for `emit_device_program`. */
    const char *backend;
    const char *cuda, *metal, *opencl;
    const char *ptx, *tensor_core_ptx; /* or NULL */
    bool names_device;
} DeviceProgram;

/* `for_cpu`, the same program scheduled for the CPU, is what runs where there is no device. It may be NULL,
 * and so may `pieces`, as for `emit_c`. `takes_small` is as in GridOptions. */
DeviceProgram emit_device_code(IrModule *for_device, IrModule *for_cpu, bool takes_small, CPieces *pieces);
void emit_device_program(Buffer *out, const DeviceProgram *program);

#endif
