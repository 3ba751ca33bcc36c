/* The checks that a program makes as it runs. Each gives false if it is certain to fail: control is then
 * no longer running, and the op that it guards must not be built. */
#ifndef FABER_LOWER_CHECKS_H
#define FABER_LOWER_CHECKS_H

#include "lower/state.h"

/* The message's `{0}`, `{1}`… are the arguments and then, if given, the two details. */
bool require(Body *body, IrValue *condition, MessageId message, IrValues arguments);
bool require_detailed(Body *body, IrValue *condition, MessageId message, IrValues arguments,
                      const char *detail, const char *second_detail);
bool require_worded(Body *body, IrValue *condition, const char *message, IrValues arguments);

/* `value ≤ greatest`, which is a constant where their ranges prove it. */
IrValue *test_at_most(Body *body, IrValue *value, IrValue *greatest);
IrValue *test_both(Body *body, IrValue *first, IrValue *second);

/* 0 ≤ index < count, for an index or a tensor of indices of any integer type. */
bool require_index(Body *body, IrValue *index, IrValue *count, MessageId message);

/* Gives the shape of a new tensor of this type, with 0 for a `_` size, if it is a possible one. An
 * impossible shape that the source fixes is a compile error. */
bool require_shape(Body *body, const Type *type, IrShape *shape);

#endif
