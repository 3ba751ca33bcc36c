/* `x[…]`, on tensors, lists, tuples, maps and text. A place stays one wherever it can. */
#ifndef FABER_CHECK_TENSORS_INDEX_H
#define FABER_CHECK_TENSORS_INDEX_H

#include "check/checker.h"

Expression *index_check(Checker *checker, Expression *value, const TreeSuffix *suffix, Span span);
/* An item of a list that is known when compiling is known too. */
Expression *index_list(Checker *checker, Expression *list, Expression *index, Span span);
/* Position `index`, an `int`, of a tensor's first axis. */
Expression *index_row(Checker *checker, Expression *tensor, Expression *index);
/* `tensor[position]`, where `position` is a list with an index for each axis. It has TRAIT_ELEMENT. */
Expression *index_by_list(Checker *checker, Expression *tensor, Expression *position, Span span);
/* With a subscript for each axis. */
Expression *index_slice(Checker *checker, Expression *tensor, const Subscript *subscripts, Span span);

#endif
