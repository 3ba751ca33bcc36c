/* Says why C could not be built, in terms of what the user can do about it. */
#ifndef FABER_DRIVER_BUILD_BUILD_ERRORS_H
#define FABER_DRIVER_BUILD_BUILD_ERRORS_H

#include "driver/build/compilation.h"
#include "driver/build/objects.h"

/* After `toolchain_find` has failed. */
void build_error_no_compiler(Compilation *compilation, const Toolchain *toolchain);
/* Builds an empty program, and then perhaps the whole runtime. True after reporting a failure. */
bool build_error_of_toolchain(Compilation *compilation, const Toolchain *toolchain, bool with_runtime);
/* After `toolchain_build` has. If `code` itself is at fault, it is kept for a bug report. */
void build_error_of_program(Compilation *compilation, const Toolchain *toolchain, BuildResult result,
                            ObjectList objects);

#endif
