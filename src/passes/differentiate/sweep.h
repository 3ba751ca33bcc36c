/* sweep.h: the state of building one backward function, shared by the files of this folder.
 *
 * "Source" values are those of the function being differentiated. To these the sweep adds *virtual*
 * ones, which no op defines but which the forward version promises to compute: a size, a trip count,
 * an overwritten element, a tape. Both kinds are saved and fetched in the same way. */
#pragma once

#include "passes/differentiate/derivative.h"
#include "passes/differentiate/slopes.h"

/* Up to this many elements a tensor is as cheap to copy, keep or sum as a few scalars. */
enum { SMALL_TENSOR = 64 };

typedef struct Frame Frame;

/* A value that the forward version keeps, and the virtual value that holds it: a tape for a loop's
 * body, a further result for an arm of an `if`. */
typedef struct Saved {
    IrValue *value, *holder;
    size_t group_tape; /* in place of a tape of its own, in a recursive function */
} Saved;

/* A loop and those around it, outermost first, with the axes that count their iterations. */
typedef struct Nest {
    VECTOR(Frame *) loops;
    Frame *home;   /* its tensors are allocated before the op of this frame */
    bool is_sized; /* the axes are known before the outermost starts */
    int rank;
    int64_t dims[IR_MAX_RANK];
} Nest;

/* A tape that is a tensor. */
typedef struct Allocation {
    IrValue *tape;
    const Nest *nest;
} Allocation;

/* Virtual values: the positions in a loop's lists of the previous iteration, and of the last. */
typedef struct Links {
    IrValue *previous, *last;
} Links;

/* A result that the backward function turns back into the value that it was written from. */
typedef struct Rewind {
    size_t result;
    IrValue *origin;
} Rewind;

/* What the forward version must do at one op, besides the op itself. */
typedef struct Step {
    const IrOp *op;
    Frame *frames[2];
    IrValues tapes;                 /* of the loops at or within the op */
    VECTOR(Allocation) allocations; /* of those that are made just before it */
    bool uses_group;                /* it adds to the tapes of a recursive group, or holds an op that does */
    Derivative *callee;
    IrValues extras;          /* of the callee; stacked, for a map */
    IrValue *trips;           /* of a loop that may end early */
    IrValue *first_iteration; /* the length of a nested loop's lists on entry */
    Links *links;             /* in place of that, if its iterations are not adjacent there */
    IrValue *overwritten;     /* what a write or a pop discards */
    VECTOR(Rewind) rewinds;
} Step;

/* A source region and the backward region that mirrors it. */
struct Frame {
    Frame *parent;
    Frame *iteration; /* the nearest frame that is a loop's body or the function's */
    Step *step;       /* NULL for the function's body */
    const IrRegion *source;
    IrRegion *backward;
    VECTOR(Saved) saved;
    IrValue *position; /* of this iteration, in the loop's lists */
    Nest *nest;
    Ops invariant_reads;
};

/* All that is known of one source or virtual value. */
typedef struct Facts {
    Frame *frame;      /* of a virtual value */
    IrValue *primal;   /* the same value, in the backward function */
    IrValue *adjoint;  /* so far; NULL is zero */
    IrValue **sizes;   /* virtual values, by axis; a list's length is its axis 0 */
    IrValue *restored; /* the same value again, from undoing later writes; valid only where it is visible */
    bool is_summed_apart; /* it is one of its loop's invariant reads */
} Facts;

struct Sweep {
    Differentiator *pass;
    Arena *arena;
    Derivative *derivative;
    const IrFunction *source;
    const bool *active;
    IrBuilder builder;
    Frame *root, *frame;
    VECTOR(Facts *) facts; /* by id */
    Map frames, steps;
    IrValues tapes;
    size_t callee_extras; /* of the calls reversed so far */
    IrValue *activation;  /* a recursive function's position in its group's tapes */
    IrValues group_tapes; /* parameters of the backward function */
    Ops group_calls;      /* built before all the group's tapes were known */
};

/* primal.c: the source's values, recomputed or saved. */

Facts *facts_of(Sweep *sweep, const IrValue *value);
Frame *frame_of(Sweep *sweep, const IrValue *value);
Step *step_of(Sweep *sweep, const IrOp *op);
IrValue *virtual_value(Sweep *sweep, Frame *frame, const IrType *type);
bool is_cheap_to_copy(const IrType *type);

IrValue *primal(Sweep *sweep, IrValue *value);
IrValues primals(Sweep *sweep, IrValues values);
Primals primals_of(Sweep *sweep);
/* These keep sizes, and never the value itself. */
IrValue *primal_size(Sweep *sweep, IrValue *value, int axis);
IrShape primal_shape(Sweep *sweep, IrValue *value);
/* The part that a slice or an update names. */
IrSlice primal_slice(Sweep *sweep, const IrOp *op);
/* The virtual value of what `op` discards. */
IrValue *overwritten_by(Sweep *sweep, const IrOp *op);
/* Adds a parameter to the backward function. */
IrValue *backward_parameter(Sweep *sweep, const IrType *type);

/* tapes.c: what is kept for each iteration. */

/* `frame` is a loop's body, or that of a recursive function. Gives the value in the backward function. */
IrValue *tape_save(Sweep *sweep, Frame *frame, IrValue *value);
/* Has the forward version pass its group's tapes through the frame, and those around it. */
void tape_thread_group(const Frame *frame);
/* The first of the values that a loop keeps in lists, or NULL. */
const Saved *tape_first_list(const Frame *loop);
/* These build the forward version, for a tape that is a tensor. */
IrValue *tape_allocate(IrRewriter *rewriter, const Nest *nest, const IrType *type);
IrValue *tape_write(IrRewriter *rewriter, const Nest *nest, IrValue *tape, IrValue *value);

/* policy.c: which values are recomputed. */

bool policy_recomputes(Sweep *sweep, IrValue *value);
bool policy_is_invariant(Sweep *sweep, const Frame *loop, const IrValue *value);
bool policy_is_stable(Sweep *sweep, const IrValue *value);

/* rewind.c: tensors that are restored by undoing writes, in place of being taped. */

/* Chooses the carried tensors of a loop to rewind, and marks each op that writes them. */
void rewind_plan(Sweep *sweep, const IrOp *loop);
void rewind_write(Sweep *sweep, const IrOp *write);
/* The value as it has been restored for the builder's present region, or NULL. */
IrValue *rewind_restored(Sweep *sweep, const IrValue *value);

/* invariant_reads.c: parts whose adjoints a loop's mirror sums apart from their tensors'. */

/* These add to what the mirror carries, at its start and at its end. */
void invariant_reads_begin(Sweep *sweep, Frame *loop, IrValues *initial);
void invariant_reads_yield(Sweep *sweep, const Frame *loop, IrValues *yields);
/* After the mirror; `results` starts with what they added. */
void invariant_reads_end(Sweep *sweep, const Frame *loop, IrValue *trips, IrValues results);

/* adjoint.c: sums of adjoints. */

/* A loop that makes a new list from the items of another. Between the two calls, build what `item` becomes.
 */
typedef struct ListMap {
    IrValue *item, *length, *empty;
    IrRegion *body;
} ListMap;
ListMap list_map_begin(IrBuilder *builder, IrValue *list, const IrType *item);
IrValue *list_map_end(IrBuilder *builder, ListMap map, IrValue *made);

bool is_active(const Sweep *sweep, const IrValue *value);
/* `type` with `f32` in place of halves. */
const IrType *adjoint_type(IrModule *module, const IrType *type);
/* A float, a tensor or a list of them with the elements of `type`, or of its own adjoint. */
IrValue *adjoint_convert(IrBuilder *builder, IrValue *x, const IrType *type);
IrValue *adjoint_widen(IrBuilder *builder, IrValue *x);
/* `adjoint`, with the axes that the type of `value` has. */
IrValue *adjoint_cast(Sweep *sweep, IrValue *adjoint, const IrValue *value);
IrValue *adjoint_of(Sweep *sweep, const IrValue *value);
void adjoint_set(Sweep *sweep, const IrValue *value, IrValue *adjoint);
/* Does nothing if `value` is not active, or `addend` is NULL. */
void adjoint_add(Sweep *sweep, IrValue *value, IrValue *addend);
IrValue *adjoint_zero(Sweep *sweep, IrValue *value);
IrValue *adjoint_or_zero(Sweep *sweep, IrValue *value);
/* On values of the function being built: lists add item by item. */
IrValue *adjoint_sum(IrBuilder *builder, IrValue *total, IrValue *addend);
IrValue *adjoint_zero_like(IrBuilder *builder, IrValue *value);

/* A reshaped tensor or a list's item has no adjoint of its own until something adds to it. Between
 * these two calls it holds that of the value which it views, so that adding to a part costs only the part. */
typedef struct AdjointMove AdjointMove;
AdjointMove *adjoint_move_to_views(Sweep *sweep, IrValues values);
void adjoint_move_back(Sweep *sweep, const AdjointMove *move);
/* The adjoints of `values` that are not zero, with those of the values that they view. */
IrValues adjoints_within_reach(Sweep *sweep, IrValues values);

/* rules*.c: the rules, each of which passes the adjoints of an op's results on to its operands. */

void reverse_region(Sweep *sweep, const IrRegion *region);
void reverse_elementwise(Sweep *sweep, const IrOp *op, IrValue *upstream);
void reverse_reduction(Sweep *sweep, const IrOp *op, IrValue *upstream);
/* For a scalar `gain` only the slice's starts matter. */
IrValue *add_to_part(IrBuilder *builder, IrValue *total, IrValue *gain, IrSlice *slice, bool is_zero);
void reverse_read(Sweep *sweep, const IrOp *op, IrValue *upstream);
void reverse_write(Sweep *sweep, const IrOp *op, IrValue *upstream);
void reverse_list_op(Sweep *sweep, const IrOp *op);
void reverse_if(Sweep *sweep, const IrOp *op);
void reverse_loop(Sweep *sweep, const IrOp *op);
void reverse_call(Sweep *sweep, const IrOp *op);
void reverse_map(Sweep *sweep, const IrOp *op);

/* A map's body as a function of (index, rows…, captures…). */
typedef struct Outline {
    IrFunction *function;
    IrValues captures;
} Outline;

const Outline *outline_map(Sweep *sweep, const IrOp *op);
