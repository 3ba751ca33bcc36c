/* `↦`: the conversions that the program asks for. */
#ifndef FABER_CHECK_VALUES_CONVERT_H
#define FABER_CHECK_VALUES_CONVERT_H

#include "check/checker.h"

/* `value ↦ type ⇥ fallback`. The type may have holes, and the fallback may be NULL. */
Expression *convert_value(Checker *checker, Expression *value, const Type *type,
                          const TreeExpression *fallback, Span span);
/* The same with a written type, which may give a base: `int<i32, Hex>`. */
Expression *convert_written(Checker *checker, Expression *value, const TreeType *tree,
                            const TreeExpression *fallback, const Type *hint, Span span);
/* A scalar or a tensor with other elements. It traps out of range. */
Expression *convert_elements(Checker *checker, Expression *value, const Type *element, Span span);

#endif
