/* Upper bounds, as formulas over the sizes of an exported function. Equal formulas are one pointer, and
 * their arithmetic stops at ±IR_BOUND_LIMIT. */
#ifndef FABER_IR_BOUND_H
#define FABER_IR_BOUND_H

#include "base/map.h"
#include "base/source.h"

#define IR_BOUND_LIMIT ((int64_t)1 << 61)
#define IR_BOUND_LARGEST_SIZE ((int64_t)1 << 40)

typedef enum IrBoundKind {
    IR_BOUND_CONSTANT,
    IR_BOUND_SIZE,     /* the size parameter `number` */
    IR_BOUND_UNKNOWN,  /* there is none: `number` is an IrBoundCause, and `span` its place */
    IR_BOUND_VARIABLE, /* something that a loop carries; `left` is its bound, once the loop is solved */
    IR_BOUND_ADD,
    IR_BOUND_MULTIPLY,
    IR_BOUND_DIVIDE, /* of what is not negative, by a positive constant */
    IR_BOUND_MAXIMUM,
    IR_BOUND_MINIMUM,
} IrBoundKind;

typedef enum IrBoundCause { IR_CAUSE_DATA, IR_CAUSE_WHILE, IR_CAUSE_GROWTH } IrBoundCause;

typedef struct IrBound {
    IrBoundKind kind;
    int64_t number;
    const struct IrBound *left, *right;
    int64_t least, greatest; /* over all sizes */
    uint32_t id;             /* in order of creation */
    bool has_variables;
    Span span;
} IrBound;

/* Start one as `IrBounds bounds = {.arena = arena}`. */
typedef struct IrBounds {
    Arena *arena;
    Map interned;
    uint32_t count;
} IrBounds;

int64_t ir_bound_compute(IrBoundKind kind, int64_t left, int64_t right);

const IrBound *ir_bound_constant(IrBounds *bounds, int64_t number);
const IrBound *ir_bound_size(IrBounds *bounds, size_t position);
const IrBound *ir_bound_unknown(IrBounds *bounds, IrBoundCause cause, Span span);
IrBound *ir_bound_variable(IrBounds *bounds);
const IrBound *ir_bound_combine(IrBounds *bounds, IrBoundKind kind, const IrBound *left,
                                const IrBound *right);
const IrBound *ir_bound_with(IrBounds *bounds, IrBoundKind kind, const IrBound *left, int64_t right);

#endif
