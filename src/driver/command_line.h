/* Reads the command line, refuses a wrong one, prints help, and calls the command. */
#ifndef FABER_DRIVER_COMMAND_LINE_H
#define FABER_DRIVER_COMMAND_LINE_H

#include "driver/commands.h"

/* `words` are those after the program's name. */
ExitStatus command_line_run(Arena *arena, TextList words);

#endif
