/* Expressions, to their leaves.
 *
 * Control may stop inside one, by a failure or a trap that is certain. The leaves are then placeholders,
 * and the caller must build nothing from them. Otherwise control is running, perhaps in a new fork. */
#ifndef FABER_LOWER_EXPRESSIONS_H
#define FABER_LOWER_EXPRESSIONS_H

#include "lower/state.h"

IrValues lower_expression(Body *body, const Expression *expression);
/* Of a type with one leaf. */
IrValue *lower_scalar(Body *body, const Expression *expression);

#endif
