/* Loops, and the statements that leave them. */
#ifndef FABER_CHECK_STATEMENTS_LOOP_H
#define FABER_CHECK_STATEMENTS_LOOP_H

#include "check/checker.h"
#include "check/values/range.h"

/* A TREE_BLOCK, TREE_WHILE, TREE_DO_WHILE or TREE_FOR, without its `catch`. */
void check_loop(Checker *checker, const TreeStatement *tree);
/* What a `for` binds at one position of `subject`. */
typedef Expression *ItemAt(Checker *checker, Expression *subject, Expression *position);
/* The variable and the body of a `for`, as a STATEMENT_FOR over `bounds`. */
Statement *check_counted(Checker *checker, const TreeStatement *tree, Bounds bounds, ItemAt *item_at,
                         Expression *subject);
/* `break` or `continue`. */
void check_jump(Checker *checker, StatementKind kind, Span span);

#endif
