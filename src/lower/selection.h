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
IrValue *selection_read(Body *body, const Selection *selection, IrValue *tensor);
IrValue *selection_write(Body *body, const Selection *selection, IrValue *tensor, IrValue *part);

#endif
