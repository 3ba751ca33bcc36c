/* The C compiler: which one, with which flags, and how to call it. */
#ifndef FABER_DRIVER_BUILD_TOOLCHAIN_H
#define FABER_DRIVER_BUILD_TOOLCHAIN_H

#include "driver/system/process.h"

typedef struct ToolchainOptions {
    const char *cpu;    /* as -march names one; NULL for this processor */
    bool is_standalone; /* the executable may travel, so it checks the processor as it starts */
    bool is_module;     /* a shared object, which finds the runtime in the host that loads it */
    bool uses_mpi;
    bool keeps_whole_runtime; /* links even the parts that the program does not use */
} ToolchainOptions;

typedef struct Toolchain {
    Arena *arena;
    TextList command; /* its path, then any words that CC adds */
    ToolchainOptions options;
} Toolchain;

/* $CC, or else the first of `cc`, `gcc` and `clang`; for MPI, $MPICC or else `mpicc`. False if there is none.
 */
bool toolchain_find(Arena *arena, ToolchainOptions options, Toolchain *toolchain);

/* A digest of all that decides what the toolchain makes of a C file: the compiler, its flags, the
 * runtime and the processor. It starts no process, unless the compiler is a wrapper around another. */
const char *toolchain_identity(const Toolchain *toolchain);

/* The first line of `--version`. */
const char *toolchain_version(const Toolchain *toolchain);

/* Writes the runtime's headers and archives into a folder. */
bool toolchain_write_runtime(Arena *arena, const char *folder);

typedef enum BuildOutcome {
    BUILD_DONE,
    BUILD_DISK_FAILED,
    BUILD_OUT_OF_MEMORY,
    BUILD_KILLED,
    BUILD_REFUSED
} BuildOutcome;

typedef struct BuildResult {
    BuildOutcome outcome;
    const char *detail; /* the disk's error, the signal's name, or else what the compiler wrote */
} BuildResult;

/* A C file. */
typedef struct Code {
    const char *text;
    BytesList data; /* end to end, what it defines as `faber_data`, aligned to 64 bytes */
    bool is_main;   /* it has the entry, and so what the options add to a program */
} Code;

/* Can its assembler include a file, as `data` needs? */
bool toolchain_takes_data(const Toolchain *toolchain);

/* Compiles each file as `folder/N.o`, side by side and in order of starting. */
BuildResult toolchain_compile(const Toolchain *toolchain, const Code *files, size_t count,
                              const char *runtime, const char *folder);

/* Compiles `code`, if it has text, and links it with `objects` as `folder/name`. It leaves nothing else
 * there. With no `runtime` folder, the code must stand alone. */
BuildResult toolchain_build(const Toolchain *toolchain, Code code, TextList objects, const char *runtime,
                            const char *folder, const char *name);

/* Builds an empty program, with the runtime only under `keeps_whole_runtime`. Its `detail` is one line. */
BuildResult toolchain_probe(const Toolchain *toolchain);

#endif
