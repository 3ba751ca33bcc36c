/* Written statements, made into checked ones at the end of the present frame's block. */
#ifndef FABER_CHECK_STATEMENTS_STATEMENT_H
#define FABER_CHECK_STATEMENTS_STATEMENT_H

#include "check/checker.h"

/* In a scope of its own, into `block`. */
void check_block(Checker *checker, const TreeBlock *tree, Block *block);
/* In the present scope, whose declarations they add to. */
void check_statements(Checker *checker, const TreeStatements *statements);
void check_statement(Checker *checker, const TreeStatement *tree);
/* Reports an effect on the host, written with `keyword`, inside a kernel. */
void statement_refuse_in_kernel(Checker *checker, Keyword keyword, Span span);

#endif
