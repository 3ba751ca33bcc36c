/* Reading and writing the parts of values: members, items of lists and parts of tensors.
 *
 * A write makes a new version of its variable. Only the leaves that it reaches are touched, and an item is
 * taken out of its list while it changes, so that no older version stays alive and nothing is copied. */
#ifndef FABER_LOWER_PLACES_H
#define FABER_LOWER_PLACES_H

#include "lower/selection.h"

typedef struct Step {
    const Expression *expression; /* a FIELD, PAYLOAD, ELEMENT, SLICE or RETYPE */
    IrValue *index;
    const Subscripts *subscripts;
} Step;

/* A variable, and the way from it to a part, with all indices evaluated. */
typedef struct Place {
    const Variable *variable;
    const Type *type;
    VECTOR(Step) steps;
} Place;

/* The results of these mean nothing if control has stopped. */
IrValues lower_part(Body *body, const Expression *expression);
Place place_evaluate(Body *body, const Expression *expression);
IrValues place_read(Body *body, const Place *place);
/* Reads it, and may leave a hole that only `place_write` can touch. */
IrValues place_take(Body *body, const Place *place);
void place_write(Body *body, const Place *place, IrValues value);
/* Traps if the indices of two places in one variable make one of them part of the other. */
void places_require_apart(Body *body, const Place *first, const Place *second);

#endif
