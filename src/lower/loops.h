/* `while` and `for`. A loop carries the variables that it assigns, and an exit code and an outcome only if
 * something inside leaves more than the loop. */
#ifndef FABER_LOWER_LOOPS_H
#define FABER_LOWER_LOOPS_H

#include "lower/state.h"

void lower_while(Body *body, const Statement *statement);
void lower_for(Body *body, const Statement *statement, IrValue *start);

/* A loop that the source does not have. Its body may fail, and may set no slot but `carried`. */
typedef void LoopBody(Body *body, IrValue *index, void *context);
void lower_repeat(Body *body, IrValue *count, Slot *carried, LoopBody *build, void *context);

#endif
