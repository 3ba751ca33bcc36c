/* Values that are written out: numbers, text, lists, tuples and maps. */
#ifndef FABER_CHECK_VALUES_LITERAL_H
#define FABER_CHECK_VALUES_LITERAL_H

#include "check/checker.h"

Expression *literal_check(Checker *checker, const TreeExpression *tree, const Type *hint);
/* Of checked items. `hint` may be NULL. */
Expression *literal_list(Checker *checker, Expression **items, size_t count, const Type *hint, Span span);

#endif
