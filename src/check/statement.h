/* Written statements, made into checked ones at the end of the present frame's block. */
#ifndef FABER_CHECK_STATEMENT_H
#define FABER_CHECK_STATEMENT_H

#include "check/scope.h"

/* In a scope of its own, into `block`. */
void check_block(Checker *checker, const TreeBlock *tree, Block *block);
void check_statement(Checker *checker, const TreeStatement *tree);
void check_binding(Checker *checker, const TreeBinding *tree);

#endif
