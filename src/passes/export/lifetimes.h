/* The buffers of one function of an exported module, and when each is in use. Time counts its ops. */
#ifndef FABER_PASSES_EXPORT_LIFETIMES_H
#define FABER_PASSES_EXPORT_LIFETIMES_H

#include "ir/export.h"

typedef struct Period {
    size_t start, end;
} Period;

typedef struct Usage {
    IrBuffer buffer;
    Period period;
    const Period *held_through; /* the last loop that reads it in each iteration */
    IrValues values;
    Span span;
    size_t shaped_at; /* of an input of the entry: when it is given its sizes */
    bool is_resized;  /* a loop puts a value of other sizes in it */
} Usage;

typedef struct Lifetimes {
    IrFunction *function;
    Usage **usage_of;       /* by value id; NULL for a number or constant data */
    VECTOR(Usage *) usages; /* in the order of their starts, and without those of the parameters */
    size_t last_failure;    /* the time of the last op that can fail, or 0 */
} Lifetimes;

/* lifetimes.c: fills `all[function->id]`, after those of its callees, and the export's `buffers` and
 * `spares`. */
void lifetimes_find(IrModule *module, IrFunction *function, Lifetimes *all);

/* outputs.c: marks the buffers that can lie in the caller's arrays. */
void outputs_place(const IrModule *module, const Lifetimes *lifetimes);

/* stack.c: chooses the buffers that lie on the stack, and sets the export's bounds on it. `all` is by
 * function id. */
void stack_place(IrModule *module, const Lifetimes *all);

static inline bool needs_room(const IrBuffer *buffer)
{
    return !buffer->is_output || buffer->rivals.count;
}

#endif
