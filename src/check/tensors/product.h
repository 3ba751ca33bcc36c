/* The matrix product and the outer product. */
#ifndef FABER_CHECK_TENSORS_PRODUCT_H
#define FABER_CHECK_TENSORS_PRODUCT_H

#include "check/names/scope.h"

/* `name` is what a message calls the operation. */
Expression *tensor_matmul(Checker *checker, Expression *left, Expression *right, const char *name, Span span);
Expression *tensor_outer(Checker *checker, Expression *left, Expression *right, Span span);

#endif
