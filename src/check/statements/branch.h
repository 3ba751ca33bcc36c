/* Choosing one of several arms: `if`, and what `match` is built on. */
#ifndef FABER_CHECK_STATEMENTS_BRANCH_H
#define FABER_CHECK_STATEMENTS_BRANCH_H

#include "check/checker.h"

/* Use: branches_start; for each arm, its condition, branches_enter, its body and branches_leave;
 * branches_end. */
typedef struct Branches {
    Block *outer;
    Expression *is_taken; /* of a chain so long that it is cut into pieces */
    Statement *test;      /* of the present arm; NULL for the last resort */
    Join join;
    size_t count, mark;
    bool was_reachable, has_last_resort;
} Branches;

Branches branches_start(Checker *checker, size_t arm_count);
/* `condition` is NULL for the arm that is taken if no other is. */
void branches_enter(Checker *checker, Branches *branches, Expression *condition, Span span);
void branches_leave(Checker *checker, Branches *branches);
void branches_end(Checker *checker, Branches *branches);

void check_if(Checker *checker, const TreeStatement *tree);

#endif
