/* From a checked program to its C, for whichever back end was chosen, and to its kernels' source. */
#ifndef FABER_DRIVER_BUILD_DEVICES_H
#define FABER_DRIVER_BUILD_DEVICES_H

#include "driver/build/compilation.h"

typedef struct Backend {
    const char *name;
    bool is_portable; /* for an executable that is kept: it carries every dialect, and the CPU's code */
    bool lacks_ptx;   /* set if PTX was wanted and NVRTC was absent, so that a later build may differ */
} Backend;

/* `option` first, then FABER_BACKEND, then the manifest. Both `option` and `package` may be NULL. */
Backend backend_choose(Compilation *compilation, const char *option, const Package *package);
/* What the environment adds to the identity of a program's C. */
const char *backend_settings(Arena *arena);

/* These give NULL after an error. `target` is `cuda`, `ptx`, `metal` or `opencl`. */
IrModule *backend_lower_for_device(Compilation *compilation, const Program *program, LowerOptions lower,
                                   PassOptions passes);
const char *backend_emit(Compilation *compilation, const Program *program, LowerOptions lower,
                         PassOptions passes, Backend *backend);
const char *backend_emit_kernels(Compilation *compilation, const Program *program, PassOptions passes,
                                 const char *target);

/* Gives `report` a line on each back end, and one on NVRTC. */
void backend_survey(Arena *arena, void (*report)(const char *title, const char *text));

#endif
