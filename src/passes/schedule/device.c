/* The kernels whose loops differ on a device, where each parallel turn is a lane and `f64` may be absent.
 *
 * Terms that lie side by side are reduced by a workgroup, as a tree; others by one lane for each result.
 * A long reduction with few results is cut into parts, which a second kernel combines. A long float sum
 * is compensated (Kahan). The order depends on the shape alone. */
#include <math.h>

#include "passes/fuse/access.h"
#include "passes/schedule/scheduler.h"

enum {
    TREE_LANES = 256,
    SHORTEST_TREE = 64,
    LONGEST_PLAIN_SUM = 64,
    TERMS_IN_TREE_PART = 16 * TREE_LANES,
    TERMS_IN_LANE_PART = 256,
    ENOUGH_TREES = 1024,
    ENOUGH_LANES = 1 << 16,
};

/* A running total, private to one lane. `error` may be NULL. */
typedef struct Total {
    IrOpcode reduction;
    IrValue *value, *error;
} Total;

static Total total_begin(IrBuilder *builder, IrOpcode reduction, IrElement element, int64_t most_terms)
{
    Total total = {reduction, ir_local(builder, element, 1), NULL};
    IrValue *identity = ir_identity(builder, reduction, element);
    ir_store(builder, total.value, ir_index(builder, 0), identity);
    if (reduction == IR_SUM && ir_element_is_float(element) && most_terms > LONGEST_PLAIN_SUM) {
        total.error = ir_local(builder, element, 1);
        ir_store(builder, total.error, ir_index(builder, 0), identity);
    }
    return total;
}

static IrValue *total_add(IrBuilder *builder, Total total, IrValue *term)
{
    IrValue *zero = ir_index(builder, 0);
    IrValue *before = ir_load(builder, total.value, zero);
    if (total.error)
        term = ir_subtract(builder, term, ir_load(builder, total.error, zero));
    IrValue *after = ir_combine(builder, total.reduction, before, term);
    ir_store(builder, total.value, zero, after);
    if (total.error) {
        /* The error of an infinite sum would turn it into a NaN. */
        IrValue *error = ir_subtract(builder, ir_subtract(builder, after, before), term);
        IrValue *is_finite = ir_binary(builder, IR_LESS, ir_unary(builder, IR_ABS, error),
                                       ir_number_like(builder, error, INFINITY));
        ir_store(builder, total.error, zero,
                 ir_select(builder, is_finite, error, ir_number_like(builder, error, 0)));
    }
    return after;
}

static int64_t bound_of(const IrValue *size)
{
    return ir_is_constant(size) ? size->integer : INT64_MAX;
}

/* The terms of one result, numbered from 0. */
typedef struct Terms {
    Scheduler *scheduler;
    IrOpcode reduction;
    IrElement element;
    const IrOp *op;
    IrShape shape, kept, reduced;
    IrValue *results, *count;
    bool are_adjacent; /* the innermost axis is reduced */
    bool are_last;     /* no kept axis follows a reduced one */
    Index result;
    IrValue *parts; /* if set, the terms are these, and not the operand's */
} Terms;

static bool is_reduced(const IrOp *op, int axis)
{
    return op->attributes.integer >> axis & 1;
}

static Terms terms_of(Scheduler *scheduler, const IrOp *op)
{
    Terms terms = {scheduler,
                   op->code,
                   op->results.items[0]->type->element,
                   op,
                   schedule_shape(scheduler, op->operands.items[0]),
                   .are_last = true};
    for (int axis = 0; axis < terms.shape.rank; axis++) {
        IrShape *side = is_reduced(op, axis) ? &terms.reduced : &terms.kept;
        side->sizes[side->rank++] = terms.shape.sizes[axis];
        terms.are_last &= is_reduced(op, axis) || !terms.reduced.rank;
        if (!ir_is_number(terms.shape.sizes[axis], 1))
            terms.are_adjacent = is_reduced(op, axis);
    }
    terms.results = ir_shape_count(scheduler->builder, terms.kept);
    terms.count = ir_shape_count(scheduler->builder, terms.reduced);
    return terms;
}

static IrValue *offset_of_part(const Terms *terms, IrValue *part)
{
    IrBuilder *builder = terms->scheduler->builder;
    return ir_add(builder, ir_multiply(builder, part, terms->results),
                  index_to_flat(builder, terms->kept, terms->result));
}

static IrValue *term_at(const Terms *terms, IrValue *number)
{
    Scheduler *scheduler = terms->scheduler;
    IrBuilder *builder = scheduler->builder;
    if (terms->parts)
        return ir_load(builder, terms->parts, offset_of_part(terms, number));
    IrValue *source = terms->op->operands.items[0];
    Index at = {0};
    bool is_flat = !source->op || !source->op->fusion.inlined || schedule_is_flat(scheduler, source);
    if (is_flat && terms->are_last && terms->reduced.rank > 1) {
        IrValue *row = index_to_flat(builder, terms->kept, terms->result);
        at.flat = ir_add(builder, ir_multiply(builder, row, terms->count), number);
        return schedule_element(scheduler, source, at);
    }
    Index within = index_from_flat(builder, terms->reduced, number);
    for (int axis = 0, kept = 0, reduced = 0; axis < terms->shape.rank; axis++)
        at.at[axis] = is_reduced(terms->op, axis) ? within.at[reduced++] : terms->result.at[kept++];
    return schedule_element(scheduler, source, at);
}

/* Of the `count` terms first, first + step, …; `most` bounds the count. */
static IrValue *reduce_in_lane(const Terms *terms, IrValue *first, int64_t step, IrValue *count, int64_t most)
{
    IrBuilder *builder = terms->scheduler->builder;
    IrRegion *outside = builder->region;
    Total total = total_begin(builder, terms->reduction, terms->element, most);
    IrValue *turn = loop_begin(builder, ir_index(builder, 0), count, IR_LOOP_SEQUENTIAL);
    IrValue *number = ir_add(builder, first, ir_multiply(builder, turn, ir_index(builder, step)));
    total_add(builder, total, term_at(terms, number));
    builder->region = outside;
    return ir_load(builder, total.value, ir_index(builder, 0));
}

/* A vector loop that carries the total: the lanes of a workgroup share it, and then combine what they have.
 */
static IrValue *reduce_as_tree(const Terms *terms, IrValue *first, IrValue *count, int64_t most)
{
    IrBuilder *builder = terms->scheduler->builder;
    int64_t width = TREE_LANES;
    while (width > most)
        width /= 2;
    IrValue *identity = ir_identity(builder, terms->reduction, terms->element);
    IrValue **parameters = ir_for_begin(builder, IR_VALUES(identity))->parameters.items;
    IrValue *lane = parameters[0];
    IrValue *lanes = ir_index(builder, width);
    IrValue *turns = ir_is_constant(count) && count->integer % width == 0
                         ? ir_index(builder, count->integer / width)
                         : index_divide_up(builder, ir_subtract(builder, count, lane), lanes);
    IrValue *own = reduce_in_lane(terms, ir_add(builder, first, lane), width, turns, most / width);
    return ir_for_end(builder, ir_index(builder, 0), lanes, IR_VALUES(identity),
                      IR_VALUES(ir_combine(builder, terms->reduction, parameters[1], own)),
                      &(IrAttributes){.integer = IR_LOOP_VECTOR})
        .items[0];
}

static IrValue *reduce_run(const Terms *terms, bool prefers_tree, IrValue *first, IrValue *count,
                           int64_t most)
{
    if (prefers_tree && most >= SHORTEST_TREE)
        return reduce_as_tree(terms, first, count, most);
    return reduce_in_lane(terms, first, 1, count, most);
}

void schedule_device_reduce_row(Scheduler *scheduler, const IrOp *op, Index row, int depth)
{
    IrBuilder *builder = scheduler->builder;
    Terms terms = terms_of(scheduler, op);
    IrRegion *outside = builder->region;
    terms.result = row;
    loop_over_axes(builder, terms.kept, depth, &terms.result);
    IrValue *total = reduce_run(&terms, builder->region == outside, ir_index(builder, 0), terms.count,
                                bound_of(terms.count));
    schedule_store(scheduler, op->results.items[0], terms.result, total);
}

static IrValue *count_parts(IrBuilder *builder, const Terms *terms, bool uses_trees)
{
    IrValue *one = ir_index(builder, 1);
    IrValue *offered = ir_binary(builder, IR_DIVIDE, terms->count,
                                 ir_index(builder, uses_trees ? TERMS_IN_TREE_PART : TERMS_IN_LANE_PART));
    IrValue *wanted =
        ir_binary(builder, IR_DIVIDE, ir_index(builder, uses_trees ? ENOUGH_TREES : ENOUGH_LANES),
                  index_maximum(builder, terms->results, one));
    return index_maximum(builder, index_minimum(builder, offered, wanted), one);
}

static IrValue *reduce_parts(Terms *terms, bool uses_trees, IrValue *part_count)
{
    Scheduler *scheduler = terms->scheduler;
    IrBuilder *builder = scheduler->builder;
    IrValue *zero = ir_index(builder, 0);
    IrValue *work = ir_shape_count(builder, terms->shape);
    IrValue *length = index_divide_up(builder, terms->count, part_count);
    IrValue *parts = ir_allocate(builder, terms->element, (IrShape){2, {part_count, terms->results}});
    IrValue *out = kernel_begin(scheduler, IR_VALUES(parts)).items[0];
    IrValue *part = loop_begin(builder, zero, part_count, IR_LOOP_PARALLEL);
    loop_over_axes(builder, terms->kept, 0, &terms->result);
    IrValue *first = ir_multiply(builder, part, length);
    IrValue *left = index_maximum(builder, ir_subtract(builder, terms->count, first), zero);
    IrValue *total =
        reduce_run(terms, uses_trees, first, index_minimum(builder, length, left), bound_of(length));
    ir_store(builder, out, offset_of_part(terms, part), total);
    return kernel_end(scheduler, IR_VALUES(parts), ir_index(builder, 1), work).items[0];
}

void schedule_device_reduce(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    Terms terms = terms_of(scheduler, op);
    bool uses_trees = terms.are_adjacent && bound_of(terms.count) >= SHORTEST_TREE;
    IrValue *count = count_parts(builder, &terms, uses_trees);
    if (ir_is_number(count, 1) || bound_of(terms.count) < 2 * TERMS_IN_LANE_PART) {
        count = terms.count;
    } else {
        terms.parts = reduce_parts(&terms, uses_trees, count);
        uses_trees = bound_of(terms.results) <= ENOUGH_TREES;
    }
    Members members = {&op, 1, 0};
    IrValue *work = ir_multiply(builder, terms.results, count);
    IrValues tensors = group_tensors(scheduler, members);
    group_attach(scheduler, members, kernel_begin(scheduler, tensors));
    loop_over_axes(builder, terms.kept, 0, &terms.result);
    schedule_store(scheduler, op->results.items[0], terms.result,
                   reduce_run(&terms, uses_trees, ir_index(builder, 0), count, bound_of(count)));
    group_finish(scheduler, members, kernel_end(scheduler, tensors, ir_index(builder, 1), work));
}

IrValue *schedule_device_sum_parts(Scheduler *scheduler, IrValue *parts, IrShape shape, IrValue *result)
{
    IrValue *count = shape.sizes[0];
    Terms terms = {
        scheduler,     IR_SUM, parts->type->element, .results = shape.sizes[1], .result = {.flat = result},
        .parts = parts};
    return reduce_run(&terms, bound_of(terms.results) <= ENOUGH_TREES, ir_index(scheduler->builder, 0), count,
                      bound_of(count));
}

void schedule_device_scan(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrElement element = op->results.items[0]->type->element;
    int axis = (int)op->attributes.integer;
    IrShape shape = schedule_shape(scheduler, op->results.items[0]);
    IrShape others = shape;
    others.sizes[axis] = ir_index(builder, 1);
    IrValue *work = ir_shape_count(builder, shape);
    IrValue *tensor = ir_allocate(builder, element, shape);
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    Index index = {0};
    loop_over_axes(builder, others, 0, &index);
    Total total = total_begin(builder, IR_SUM, element, bound_of(shape.sizes[axis]));
    index.at[axis] = loop_begin(builder, ir_index(builder, 0), shape.sizes[axis], IR_LOOP_SEQUENTIAL);
    IrValue *sum = total_add(builder, total, schedule_element(scheduler, op->operands.items[0], index));
    ir_store(builder, out, index_to_flat(builder, shape, index), sum);
    ir_bind(scheduler->rewriter, op->results,
            kernel_end(scheduler, IR_VALUES(tensor), ir_index(builder, 1), work));
}
