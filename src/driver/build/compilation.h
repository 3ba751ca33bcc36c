/* One program's way through the compiler's stages, from a file's name to C. */
#ifndef FABER_DRIVER_BUILD_COMPILATION_H
#define FABER_DRIVER_BUILD_COMPILATION_H

#include "driver/project/modules.h"
#include "emit/c/emit.h"
#include "lower/lower.h"
#include "passes/pipeline.h"

typedef struct Compilation {
    Arena *arena;
    Diagnostics diagnostics;
    Inputs inputs;
    Packages packages;
    Modules modules;
    Notes *notes;             /* optional: filled by the check, for an editor */
    CPieces *pieces;          /* of the C that was last emitted; NULL unless it is being built */
    const HostedCall *hosted; /* optional, for the check */
    Constants *constants;     /* the values of `comptime` so far; with NULL, each is left to run time */
    /* Of the program that was last lowered. */
    const IrModule *module;
} Compilation;

/* `locale` is the command line's, or NULL. */
Compilation *compilation_create(Arena *arena, const char *locale);

void compilation_error(Compilation *compilation, Message message);
void compilation_error_with_help(Compilation *compilation, Message message, Message help);
bool compilation_failed(const Compilation *compilation);

/* Is the IR verified after each stage? It is in a debug build, and under FABER_VERIFY_IR=1. */
bool compilation_verifies(void);

/* Each of these gives NULL after an error. */
const Program *compilation_check(Compilation *compilation, const char *path);
IrModule *compilation_lower(Compilation *compilation, const Program *program, LowerOptions lower,
                            PassOptions passes);
const char *compilation_emit(Compilation *compilation, const Program *program, LowerOptions lower,
                             PassOptions passes);

/* The second half of `compilation_lower`. False after an error. */
bool compilation_run_passes(Compilation *compilation, IrModule *module, PassOptions passes);

/* Runs the stages after the check that can find an error, on every function. False if one does. It computes
 * no `comptime`. */
bool compilation_find_late_errors(Compilation *compilation, const Program *program);

#endif
