/* Lowering: from the checked tree to IR.
 *
 * Needs:   a program that checked without errors.
 * Ensures: a module with an entry and the functions that it reaches, each instantiated on its constant
 *          sizes, with every run-time check as an op of its own. */
#ifndef FABER_LOWER_LOWER_H
#define FABER_LOWER_LOWER_H

#include "base/diagnostics.h"
#include "check/model/program.h"
#include "ir/ir.h"
#include "lower/constants.h"

typedef struct LowerOptions {
    IrTarget target;
    /* If not NULL, the entry is this function, as a C library exports it. */
    const Function *exported;
    /* The entry runs the top-level statements and then one test, with its fixtures, in place of the main
     * block. Its first argument is the test's index in the checked program's list of tests. */
    bool tests;
    /* Also lowers each function of the user's that nothing calls, so that its errors are found. */
    bool everything;
    /* The module `checks_nan`. */
    bool checks_nan;
    /* If not NULL, the entry is this, for a host to call. */
    const struct HostedEntry *hosted;
    /* The values of `comptime`, and where those that are missing are noted. With NULL, each stays a call. */
    Constants *constants;
    /* If there are any, the entry computes and writes these. */
    ConstantList computed;
} LowerOptions;

/* NULL after an error: a limit passed, or a constant size that no tensor can have. */
IrModule *lower_program(Arena *arena, const Program *program, const LowerOptions *options,
                        Diagnostics *diagnostics);

#endif
