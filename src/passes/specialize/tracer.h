/* What the files of `specialize` share. A scalar of the trace is *uniform*, and built where it will run, or
 * it is *varying*: it differs between directions, and waits in a region of its own. */
#pragma once

#include "ir/rewrite.h"

enum { MOST_DIRECTIONS = 64 };

/* Of a varying scalar. */
typedef struct Directions {
    uint64_t nonzero;    /* a bit for each direction in which it may not be zero */
    IrValue **constants; /* its value in each, if those are all constants */
    uint64_t variable;   /* the directions in which it may not be a constant */
} Directions;

/* How a value may differ from what `scale` ops would have given, where products have taken their place. */
typedef enum Doubt {
    DOUBT_NONE,
    DOUBT_SHOWN,  /* only by being NaN */
    DOUBT_HIDDEN, /* in any way, since a comparison has met such a NaN */
} Doubt;

typedef struct Tracer {
    IrRewriter *rewriter; /* of the function around the traced code */
    IrBuilder *builder;
    IrRegion *outside; /* just before the kernel that is being built */
    IrRegion *body;    /* of that kernel */
    IrRegion *varying;
    int count;      /* of directions; 0 until their map is met */
    Map directions; /* by value */
    /* Both arms of a branch are traced, and their results selected. These are the conditions under which the
     * present op really runs: all of them, and those that were met inside its kernel. NULL is true. */
    IrValue *path, *kernel_path;
    int depth;            /* of regions and calls */
    int64_t fuel;         /* steps that the trace may still take */
    uint32_t most_values; /* that the function may then have */
    bool takes_products;  /* a `scale` is taken for a product */
    bool is_scalar;       /* it is to hold no vectors */
    Map doubts;           /* by value */
    Doubt doubt;          /* the worst among the results and what is checked */
    Map sums;             /* the values that add up doubtful results */
    IrValue *reads_zero;  /* whether the sign of a zero has decided something. NULL is false. */
    bool has_failed;
} Tracer;

/* A value of the traced code. */
typedef struct Traced {
    const IrType *type; /* a tensor's has its real sizes */
    IrValue *value;     /* a scalar or a text; or the tensor outside that holds the elements */
    IrValue **elements; /* of any other tensor; NULL where one is not set */
    struct Traced *items;
    int64_t length; /* of a list of `items` */
} Traced;

/* trace.c: gives the region's yields, unless it sets `has_failed`. */

Traced *trace_region(Tracer *tracer, const IrRegion *region, uint32_t value_count);
/* The elements of a tensor, in an array that is the caller's to change. */
IrValue **trace_elements(Tracer *tracer, Traced tensor);

/* arithmetic.c: elementwise ops on the scalars of a trace. */

/* NULL for a uniform value. */
const Directions *traced_directions(const Tracer *tracer, const IrValue *value);
Doubt traced_doubt(const Tracer *tracer, const IrValue *value);
/* The value is a result, or decides a trap. */
void traced_rely(Tracer *tracer, const IrValue *value, bool shows_nan);
/* The index of the map over `count` directions. */
IrValue *traced_index(Tracer *tracer, int count);
/* `value` in one direction, as a `lane` op. It can be stored and loaded, but not computed with. */
IrValue *traced_lane(Tracer *tracer, IrValue *value, int direction);
IrValue *traced_apply(Tracer *tracer, IrOpcode code, IrValues operands, const IrType *type);
/* The result of a float op where a constant 0 or 1 decides it. Otherwise NULL, though the op may have become
 * a negation. Unlike the builder's rules, these take 0 × ∞ for 0, and ignore the sign of zero. */
IrValue *fold_structure(IrOp *op);

/* directions.c: builds the varying values, and stores each tensor's elements in its buffer. Gives
 * whether a doubtful one is NaN. */

IrValue *directions_store(Tracer *tracer, IrValues buffers, IrValue **const *elements);

/* order.c: the order of a kernel's ops. */

/* What one store writes. */
typedef struct Piece {
    IrValue *value;
    int64_t offset;
    size_t loads; /* that the pieces up to it need, as far as the last of its own */
} Piece;

/* Brings together the pieces that are made from the same inputs. */
void order_pieces(const IrBuilder *builder, Piece *pieces, size_t count);
/* Drops the dead ops of a finished kernel, orders the others, and counts them. */
size_t order_kernel(const Tracer *tracer, IrRegion *body);
