/* Parts of a tensor. Subscripts that follow each other (`x[i][j]`) narrow one selection, so that nothing
 * in between is copied. */
#ifndef FABER_LOWER_SELECTION_H
#define FABER_LOWER_SELECTION_H

#include "lower/state.h"

/* A Subscript with its values. `start` is NULL for the whole axis, and `count` for one position. */
typedef struct Bounds {
    IrValue *start, *step, *count, *end;
} Bounds;

/* Of one EXPRESSION_SLICE. */
typedef struct Subscripts {
    const Type *tensor;
    Span span;
    Bounds axes[IR_MAX_RANK];
} Subscripts;

typedef struct Selection {
    IrSlice slice;
    int kept[IR_MAX_RANK]; /* the tensor's axes that are not dropped */
    int kept_count;
    bool is_whole;
} Selection;

/* Evaluates the subscripts of an EXPRESSION_SLICE. Gives NULL if control stops. */
const Subscripts *subscripts_evaluate(Body *body, const Expression *slice);

Selection selection_whole(Body *body, IrValue *tensor);
/* Checks the bounds, and gives false if that must fail. */
bool selection_narrow(Body *body, Selection *selection, IrValue *tensor, const Subscripts *subscripts);

/* For comparing places, before their tensor is at hand: an axis that no subscript has narrowed has no size.
 */
Selection selection_unsized(Body *body, const Type *tensor);
/* Narrows without checking. */
void selection_compose(Body *body, Selection *selection, const Subscripts *subscripts);
/* True only if they share no element. It may be false for some that interleave with different steps. */
IrValue *selection_test_apart(Body *body, const Selection *first, const Selection *second);

IrValue *selection_read(Body *body, const Selection *selection, IrValue *tensor);
IrValue *selection_write(Body *body, const Selection *selection, IrValue *tensor, IrValue *part);

#endif
