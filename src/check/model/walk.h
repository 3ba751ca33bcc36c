/* Visits each statement and expression of a checked block, but not the bodies of its closures. */
#ifndef FABER_CHECK_MODEL_WALK_H
#define FABER_CHECK_MODEL_WALK_H

#include "check/model/program.h"

/* Either callback may be NULL. */
typedef struct Walker {
    void *context;
    void (*statement)(void *context, const Statement *statement);
    void (*expression)(void *context, const Expression *expression);
} Walker;

void walk_block(const Walker *walker, const Block *block);
/* `expression` may be NULL. */
void walk_expression(const Walker *walker, const Expression *expression);

#endif
