/* What a program runs: its top-level statements, its `main` with the command line, and its tests. */
#ifndef FABER_CHECK_ENTRY_ENTRY_H
#define FABER_CHECK_ENTRY_ENTRY_H

#include "check/checker.h"

/* Fills the program's entry and tests. The statements that set checker->early_globals, which go on growing,
 * are put before them by finish_program. */
void entry_check(Checker *checker);
/* Checks the body of `main` or of a subcommand as a function of its own, and emits its call. */
void entry_call(Checker *checker, const TreeFunction *tree, Expression *arguments);

#endif
