/* Values as text: for `print`, and in a template. */
#ifndef FABER_CHECK_VALUES_SHOW_H
#define FABER_CHECK_VALUES_SHOW_H

#include "check/checker.h"

/* The text that `print` shows. */
Expression *show_value(Checker *checker, Expression *value);
/* The same for one value of a `print` or a `warn`, which may go to a terminal. */
Expression *show_printed(Checker *checker, Expression *value, bool is_warning, bool starts_line);
/* The pieces, of which there is at least one, as one text. */
Expression *join_text(Checker *checker, Expression **pieces, size_t count, Span span);
/* A TREE_TEMPLATE. */
Expression *show_template(Checker *checker, const TreeExpression *tree);

#endif
