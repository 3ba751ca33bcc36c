/* Values that are written out: numbers, text, lists, tuples, maps and ranges. */
#ifndef FABER_CHECK_VALUES_LITERAL_H
#define FABER_CHECK_VALUES_LITERAL_H

#include "check/checker.h"

Expression *literal_check(Checker *checker, const TreeExpression *tree, const Type *hint);
/* Of checked items. `hint` may be NULL. */
Expression *literal_list(Checker *checker, Expression **items, size_t count, const Type *hint, Span span);
/* The text that `print` shows. */
Expression *show_value(Checker *checker, Expression *value);
/* The same for one value of a `print` or a `warn`, which may go to a terminal. */
Expression *show_printed(Checker *checker, Expression *value, bool is_warning, bool starts_line);
/* The pieces, of which there is at least one, as one text. */
Expression *join_text(Checker *checker, Expression **pieces, size_t count, Span span);

/* The parts of a range, all of one type. `step` is NULL for 1. */
typedef struct Bounds {
    Expression *start, *end, *step;
} Bounds;

/* Gives false after an error. Two literal ends, the first larger, count down. */
bool literal_bounds(Checker *checker, const TreeExpression *tree, const Type *hint, bool is_iterated,
                    Bounds *bounds);
Expression *literal_range(Checker *checker, Bounds bounds, bool is_inclusive, Span span);

#endif
