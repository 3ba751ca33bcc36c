/* Loops, and the statements that leave them. */
#ifndef FABER_CHECK_STATEMENTS_LOOP_H
#define FABER_CHECK_STATEMENTS_LOOP_H

#include "check/checker.h"

/* A TREE_BLOCK, TREE_WHILE, TREE_DO_WHILE or TREE_FOR, without its `catch`. */
void check_loop(Checker *checker, const TreeStatement *tree);
/* `break` or `continue`. */
void check_jump(Checker *checker, StatementKind kind, Span span);

#endif
