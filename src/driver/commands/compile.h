/* What `run`, `build`, `emit` and `test` share: from their options to a program and its executable. */
#ifndef FABER_DRIVER_COMMANDS_COMPILE_H
#define FABER_DRIVER_COMMANDS_COMPILE_H

#include "driver/build/devices.h"
#include "driver/build/executable.h"
#include "driver/commands/commands.h"

/* Passes `--threads` and `--backend` on to the programs that we start. */
void apply_program_options(const Invocation *invocation);
PassOptions pass_options_of(const Invocation *invocation);

/* These are about the one operand. NULL or false after an error. */
Backend backend_of(const Invocation *invocation, Compilation *compilation);
const Program *check_target(const Invocation *invocation, Compilation *compilation);
bool obtain_executable(const Invocation *invocation, Executable *executable);

#endif
