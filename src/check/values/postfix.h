/* A value followed by members, calls, indices and conversions. */
#ifndef FABER_CHECK_VALUES_POSTFIX_H
#define FABER_CHECK_VALUES_POSTFIX_H

#include "check/checker.h"

/* The first `count` suffixes of a TREE_POSTFIX. The `_` sizes of the result have not been named. */
Expression *postfix_check(Checker *checker, const TreeExpression *tree, size_t count, const Type *hint);

#endif
