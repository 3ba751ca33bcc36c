/* The options that `test` shares with `run`, `build` and `emit`. */
#ifndef FABER_DRIVER_COMMANDS_COMPILE_H
#define FABER_DRIVER_COMMANDS_COMPILE_H

#include "driver/commands.h"
#include "driver/executable.h"

/* Passes `--threads` on to the programs that we start. False after refusing what this build lacks. */
bool apply_program_options(const Invocation *invocation, Compilation *compilation);

PassOptions pass_options_of(const Invocation *invocation);
void write_output(Compilation *compilation, const char *path, Bytes contents, bool is_executable);

/* Copies what has been built out of the cache, or reports why it cannot. */
void copy_executable(const Executable *executable, const char *output);

#endif
