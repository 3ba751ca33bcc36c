/* Statements and blocks. Afterwards control may have left in some cases and not in others, so whatever
 * follows starts with `flow_resume`. */
#ifndef FABER_LOWER_STATEMENTS_H
#define FABER_LOWER_STATEMENTS_H

#include "lower/state.h"

void lower_block(Body *body, const Block *block);

#endif
