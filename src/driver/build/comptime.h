/* Computes the values of `comptime(…)`, by the path of any program: one that writes all the values that are
 * missing is lowered, compiled for this processor and run. What it writes is cached, keyed by its code
 * without the line numbers, so that an edit elsewhere neither builds nor runs it again. */
#ifndef FABER_DRIVER_BUILD_COMPTIME_H
#define FABER_DRIVER_BUILD_COMPTIME_H

#include "driver/build/compilation.h"

/* As `lower_program`, with each such value as data. */
IrModule *comptime_lower_program(Compilation *compilation, const Program *program, LowerOptions options);

/* The `run` of an Evaluator, whose context is a Compilation. What it cannot compute is left for run time, so
 * it reports nothing, unless the IR is being verified. */
const char *comptime_evaluate(void *context, IrModule *module, Span span);

#endif
