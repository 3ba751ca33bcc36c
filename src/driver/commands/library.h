/* `build --lib`: writes the program's `@ public` functions as NAME.h and NAME.c in a folder. */
#ifndef FABER_DRIVER_COMMANDS_LIBRARY_H
#define FABER_DRIVER_COMMANDS_LIBRARY_H

#include "driver/build/compilation.h"
#include "driver/commands/commands.h"
#include "emit/export/export.h"

/* Each `@ public` function, for each target that `processor` asks for; that may be NULL. */
LibraryForms library_lower(Compilation *compilation, const Program *program, const char *processor,
                           PassOptions passes);
void build_library(const Invocation *invocation, Compilation *compilation, const char *folder);

#endif
