/* What the files of the schedule pass share. "Old" values are those of the function being read. */
#ifndef FABER_PASSES_SCHEDULE_SCHEDULER_H
#define FABER_PASSES_SCHEDULE_SCHEDULER_H

#include "ir/kernel.h"
#include "ir/rewrite.h"

/* The place of one element: `flat`, its position in row-major order, or an index for each axis, or both. */
typedef struct Index {
    IrValue *at[IR_MAX_RANK];
    IrValue *flat;
} Index;

/* Where the kernel being built keeps an old tensor. */
typedef struct Storage {
    IrValue *element; /* the one that the loop is at, if the kernel is one loop */
    IrValue *buffer;
    int private_axes;     /* the leading axes that a buffer for one row leaves out */
    signed char flatness; /* 1 if `flat` finds an element without dividing, -1 if not, 0 if not yet known */
} Storage;

typedef VECTOR(const IrOp *) Members;

typedef struct Scheduler {
    IrRewriter *rewriter;
    IrBuilder *builder;
    Storage *storage;  /* by old id */
    Map elements;      /* those already computed, by old value and index */
    Map members;       /* by kernel number */
    Map *data_readers; /* how many ops of the module read each constant tensor */
    IrRegion *kernel;  /* the one being built, or NULL */
    IrValue *row;      /* in a kernel that runs by rows: the number of this one */
    bool is_in_lane;   /* on a device, inside a `map` that may become one kernel with a lane for each row */
} Scheduler;

/* elements.c: the value of one element. */

IrShape schedule_shape(Scheduler *scheduler, IrValue *old);
IrShape shape_part(IrShape shape, int first, int end);
IrValue *index_to_flat(IrBuilder *builder, IrShape shape, Index index);
Index index_from_flat(IrBuilder *builder, IrShape shape, IrValue *flat);
bool schedule_is_flat(Scheduler *scheduler, const IrValue *old);
IrValue *schedule_element(Scheduler *scheduler, IrValue *old, Index index);
/* Of a pointwise op, whether or not it is inlined. */
IrValue *schedule_compute(Scheduler *scheduler, const IrOp *op, Index index);
/* Follows inlined layout ops to a tensor in memory; sets `*old` to it, and gives the offset there. */
IrValue *schedule_locate(Scheduler *scheduler, IrValue **old, Index index);
void schedule_store(Scheduler *scheduler, IrValue *old, Index index, IrValue *element);

/* loops.c: kernels and the loops in them. A loop ends when the builder's region is set back. */

/* How a nest of loops is shared among threads: its first `split` axes are cut into chunks. */
typedef struct Nest {
    IrShape shape;
    bool ends_in_vector;
    int split;
    IrValue *per_chunk, *chunks;
    IrValue *work; /* in elements, for the whole nest */
} Nest;

IrValue *loop_begin(IrBuilder *builder, IrValue *begin, IrValue *end, IrLoopKind kind);
/* Independent loops over the axes from `first` on, the innermost a vector loop. */
void loop_over_axes(IrBuilder *builder, IrShape shape, int first, Index *index);
IrValue *index_minimum(IrBuilder *builder, IrValue *a, IrValue *b);
IrValue *index_maximum(IrBuilder *builder, IrValue *a, IrValue *b);
IrValue *index_divide_up(IrBuilder *builder, IrValue *a, IrValue *b);

/* `work` is that of one point. Plan before the kernel begins, and begin the nest inside it. */
Nest nest_plan(IrBuilder *builder, IrShape shape, IrValue *work, bool ends_in_vector);
Index nest_begin(Scheduler *scheduler, const Nest *nest);
/* Enters a region whose first parameters are buffers for `tensors`, and gives those. */
IrValues kernel_begin(Scheduler *scheduler, IrValues tensors);
IrValue *kernel_chunk(Scheduler *scheduler);
IrValues kernel_end(Scheduler *scheduler, IrValues tensors, IrValue *chunks, IrValue *work);
/* Leaves the kernel's region, and appends the op that holds it. */
IrValues kernel_append(Scheduler *scheduler, IrOpcode code, IrValues tensors, IrValues operands,
                       int64_t flags);

/* groups.c: the kernels of fused groups. */

/* The tensors that the stored members are written to, made before the kernel begins. */
IrValues group_tensors(Scheduler *scheduler, Members members);
void group_attach(Scheduler *scheduler, Members members, IrValues buffers);
void group_finish(Scheduler *scheduler, Members members, IrValues results);
/* One turn of a shared loop: computes each pointwise member at its index, then stores. */
void group_step(Scheduler *scheduler, Members members, const Index *indices);
void schedule_one_loop(Scheduler *scheduler, Members members);
void schedule_rows(Scheduler *scheduler, Members members, int depth);

/* reduce.c */

enum { STRIP = 64 }; /* the terms that a partial sum takes before it is moved to its total */

/* `f64`, except in exported `f32` code, whose processor may only emulate that. */
IrElement schedule_total_element(const IrBuilder *builder, IrElement element);
void schedule_move_to_total(IrBuilder *builder, IrValue *partials, IrValue *totals, IrValue *lane);
/* What else the pass that reduces a row does. */
typedef struct Feeding {
    /* A pointwise op that it reads in place, and whose row it computes and stores; or NULL. */
    const IrOp *feeder;
    IrValue *streamed; /* with a feeder: a tensor whose next row it prefetches; or NULL */
} Feeding;

/* Computes and stores the results whose first `depth` indices are those of `row`. */
void schedule_reduce_row(Scheduler *scheduler, const IrOp *op, Index row, int depth, Feeding feeding);
void schedule_reduce(Scheduler *scheduler, const IrOp *op);

/* device.c: in place of the CPU's. */

void schedule_device_reduce_row(Scheduler *scheduler, const IrOp *op, Index row, int depth);
void schedule_device_reduce(Scheduler *scheduler, const IrOp *op);
/* Inside a kernel: the sum of column `result` of the matrix `parts`, which has this shape. */
IrValue *schedule_device_sum_parts(Scheduler *scheduler, IrValue *parts, IrShape shape, IrValue *result);
void schedule_device_scan(Scheduler *scheduler, const IrOp *op);

/* device_writes.c: likewise. */

void schedule_device_scatter(Scheduler *scheduler, const IrOp *op);
void schedule_device_fold(Scheduler *scheduler, const IrOp *op);

/* matmul.c, product.c: `product` is one of the members. */

/* Where the elements of an operand lie. */
typedef struct Strided {
    IrValue *tensor, *offset;
    IrValue *strides[IR_MAX_RANK];
} Strided;

Strided schedule_strides(Scheduler *scheduler, IrValue *old);
/* The rest of the group, for one element of the product. `row` is its row, counted on through the batch.
 * It is not needed if `index` has `flat` too. */
void schedule_epilogue(Scheduler *scheduler, Members members, IrValue *product, Index index, IrValue *row,
                       IrValue *element);
void schedule_matmul(Scheduler *scheduler, Members members, const IrOp *product);
/* As loops. False, with nothing built, where the runtime's product is the better choice. */
bool schedule_product(Scheduler *scheduler, Members members, const IrOp *product);

/* constant_panels.c */

void schedule_count_data_readers(Map *readers, Arena *arena, const IrRegion *region);
/* Is this operand a view of a constant that no other op reads? */
bool schedule_is_only_reader(Scheduler *scheduler, const IrValue *old);

/* convolution.c */

void schedule_convolution(Scheduler *scheduler, Members members, const IrOp *op);

/* writes.c: ops that visit their operand's elements, and write where each leads. */

void schedule_write(IrBuilder *builder, IrValue *buffer, IrValue *offset, IrValue *element, bool adds);
/* Writes the element of the part at `index` to `out`, the buffer of the updated tensor. */
void schedule_update_element(Scheduler *scheduler, const IrOp *op, IrValue *out, Index index);
void schedule_update(Scheduler *scheduler, const IrOp *op);
void schedule_scatter(Scheduler *scheduler, const IrOp *op);
void schedule_fold(Scheduler *scheduler, const IrOp *op);

/* scan.c */

void schedule_scan(Scheduler *scheduler, const IrOp *op);

#endif
