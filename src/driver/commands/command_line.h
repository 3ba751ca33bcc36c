/* Reads the command line, refuses a wrong one, prints help, and calls the command. */
#ifndef FABER_DRIVER_COMMANDS_COMMAND_LINE_H
#define FABER_DRIVER_COMMANDS_COMMAND_LINE_H

#include "driver/commands/commands.h"

/* `words` are those after the program's name. */
ExitStatus command_line_run(Arena *arena, TextList words);

typedef enum Operands { NO_OPERAND, ONE_WORD, ONE_PROGRAM, MANY_PROGRAMS } Operands;

typedef struct Command {
    const char *name;
    ExitStatus (*run)(const Invocation *invocation);
    Operands operands;
    uint32_t options;
    const char *synopsis, *summary;
} Command;

typedef struct OptionRow {
    const char *spelling, *value, *help;
} OptionRow;

/* NULL comes before the first and after the last. */
const Command *command_after(const Command *command);
const OptionRow *option_row(Option option);
/* Empty for an option that takes any value. */
TextList option_choices(Arena *arena, Option option);

#endif
