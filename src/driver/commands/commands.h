/* The commands. Each gets a command line that has been checked, and gives the exit status. */
#ifndef FABER_DRIVER_COMMANDS_COMMANDS_H
#define FABER_DRIVER_COMMANDS_COMMANDS_H

#include "driver/build/compilation.h"

typedef enum ExitStatus { EXIT_OK, EXIT_ERROR, EXIT_USAGE } ExitStatus;

typedef enum Option {
#define OPTION(id, spelling, value, help) OPTION_##id,
#include "driver/commands/options.def"
#undef OPTION
    OPTION_COUNT
} Option;

typedef struct Invocation {
    Arena *arena;
    const char *command;
    const char *options[OPTION_COUNT]; /* NULL if absent; a flag has its own spelling */
    TextList operands;                 /* for a command on source files, never empty */
    TextList program_arguments;        /* after `--` */
} Invocation;

ExitStatus command_run(const Invocation *invocation);
ExitStatus command_build(const Invocation *invocation);
ExitStatus command_emit(const Invocation *invocation);
ExitStatus command_check(const Invocation *invocation);
ExitStatus command_test(const Invocation *invocation);
ExitStatus command_format(const Invocation *invocation);
ExitStatus command_init(const Invocation *invocation);
ExitStatus command_inspect(const Invocation *invocation);
ExitStatus command_explain(const Invocation *invocation);
ExitStatus command_doctor(const Invocation *invocation);
ExitStatus command_cache(const Invocation *invocation);
ExitStatus command_lsp(const Invocation *invocation);
ExitStatus command_bind(const Invocation *invocation);
ExitStatus command_generate(const Invocation *invocation);

#endif
