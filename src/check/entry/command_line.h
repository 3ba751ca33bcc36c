/* The command line that `@ cli`, `@ option`, `@ operand` and `@ command` describe. */
#ifndef FABER_CHECK_ENTRY_COMMAND_LINE_H
#define FABER_CHECK_ENTRY_COMMAND_LINE_H

#include "check/checker.h"

/* Emits what reads the command line and runs a subcommand, and gives the value of `main`'s `args`. */
Expression *command_line_check(Checker *checker, const TreeStatement *main);

#endif
