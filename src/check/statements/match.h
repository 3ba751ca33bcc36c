/* `match` and `switch`. */
#ifndef FABER_CHECK_STATEMENTS_MATCH_H
#define FABER_CHECK_STATEMENTS_MATCH_H

#include "check/checker.h"

void check_match(Checker *checker, const TreeStatement *tree);

#endif
