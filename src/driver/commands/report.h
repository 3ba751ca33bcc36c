/* What the commands say on the terminal. */
#ifndef FABER_DRIVER_COMMANDS_REPORT_H
#define FABER_DRIVER_COMMANDS_REPORT_H

#include <stdio.h>

#include "driver/commands/commands.h"

/* Writes the errors to stderr, in colour on a terminal. EXIT_OK if there are none. */
ExitStatus report_errors(const Diagnostics *diagnostics);

/* Says what is wrong with the command line, and gives EXIT_USAGE. */
ExitStatus report_usage(const Invocation *invocation, Message message);

void report_line(Arena *arena, FILE *stream, Message message);
bool report_uses_color(FILE *stream);

#endif
