/* Reductions, in an order that depends on the shape alone.
 *
 * The innermost axis always runs in vector lanes, each with a running total of its own. If that axis is
 * kept, a lane is a result. If it is reduced, the lanes are combined at the end as a tree. A long float
 * sum moves its lanes into totals every few dozen terms, so its error does not grow with its length. */
#include "passes/fuse/access.h"
#include "passes/schedule/scheduler.h"

enum {
    KEPT_LANES = 512, /* the results that are summed side by side */
    PART_WORK = 1 << 16,
    MOST_PARTS = 64,
    MOST_PART_RESULTS = 4096,
};

typedef struct Reduction {
    Scheduler *scheduler;
    IrBuilder *builder;
    const IrOp *op;
    IrShape shape;
    unsigned mask;
    int depth;
    bool is_merged; /* the reduced axes at the end are run through as one, the last of `shape` */
    IrValue *begin[IR_MAX_RANK], *end[IR_MAX_RANK];
    Index at;
    int lane_axis;
    IrValue *lanes, *totals;     /* `totals` may be NULL */
    IrValue *parts, *part_start; /* if set, the results go here and not to the op's own storage */
} Reduction;

static bool is_reduced(const Reduction *reduction, int axis)
{
    return reduction->mask >> axis & 1;
}

static IrValue *begin_lanes(const Reduction *reduction, IrValue *count)
{
    return loop_begin(reduction->builder, ir_index(reduction->builder, 0), count, IR_LOOP_VECTOR);
}

static void clear_lanes(const Reduction *reduction, IrValue *buffer, IrValue *count)
{
    IrBuilder *builder = reduction->builder;
    IrRegion *outside = builder->region;
    IrValue *identity = schedule_identity(builder, reduction->op->code, buffer->type->element);
    buffer_store(builder, buffer, begin_lanes(reduction, count), identity);
    builder->region = outside;
}

static void create_lanes(Reduction *reduction, int64_t capacity, int64_t lanes_per_result, IrValue *count)
{
    IrElement element = reduction->op->results.items[0]->type->element;
    int64_t terms = access_reduced_count(reduction->op);
    reduction->lanes = buffer_local(reduction->builder, element, capacity);
    clear_lanes(reduction, reduction->lanes, count);
    if (reduction->op->code == IR_SUM && ir_element_is_float(element) &&
        (terms == IR_DYNAMIC || terms / lanes_per_result > 2 * (int64_t)STRIP)) {
        reduction->totals =
            buffer_local(reduction->builder, schedule_total_element(reduction->builder, element), capacity);
        clear_lanes(reduction, reduction->totals, count);
    }
}

/* Adds `count` elements, from `first` on along the lanes' axis, one to each lane. */
static void add_to_lanes(Reduction *reduction, IrValue *first, IrValue *count)
{
    IrBuilder *builder = reduction->builder;
    IrRegion *outside = builder->region;
    if (ir_is_number(count, 0))
        return;
    IrValue *lane = begin_lanes(reduction, count);
    Index at = reduction->at;
    at.at[reduction->lane_axis] = ir_add(builder, first, lane);
    if (reduction->is_merged)
        at.flat = index_to_flat(builder, reduction->shape, at);
    IrValue *element = schedule_element(reduction->scheduler, reduction->op->operands.items[0], at);
    IrValue *total = buffer_load(builder, reduction->lanes, lane);
    buffer_store(builder, reduction->lanes, lane,
                 schedule_combine(builder, reduction->op->code, total, element));
    builder->region = outside;
}

IrElement schedule_total_element(const IrBuilder *builder, IrElement element)
{
    return !builder->module->exported || element == IR_F64 ? IR_F64 : IR_F32;
}

/* An `f32` total leaves its rounding error in the partial sum, for the next strip: Kahan's compensated sum,
 * with Knuth's TwoSum for the error. That is NaN once the total is not finite, and is then dropped. */
void schedule_move_to_total(IrBuilder *builder, IrValue *partials, IrValue *totals, IrValue *lane)
{
    IrValue *partial = buffer_load(builder, partials, lane);
    IrValue *rest = ir_number_like(builder, partial, 0);
    IrValue *before = buffer_load(builder, totals, lane);
    IrValue *term = ir_convert(builder, partial, totals->type->element);
    IrValue *after = ir_add(builder, before, term);
    if (totals->type->element == IR_F32) {
        IrValue *taken = ir_subtract(builder, after, before);
        IrValue *lost = ir_subtract(builder, before, ir_subtract(builder, after, taken));
        IrValue *error = ir_add(builder, lost, ir_subtract(builder, term, taken));
        rest = ir_select(builder, ir_binary(builder, IR_EQUAL, error, error),
                         ir_convert(builder, error, partial->type->element), rest);
    }
    buffer_store(builder, totals, lane, after);
    buffer_store(builder, partials, lane, rest);
}

/* Opens the loop of `count` steps that adds to the lanes. With totals it runs in strips, of which there
 * is always one; `*strip` is then where the lanes are to be moved. */
static IrValue *begin_steps(const Reduction *reduction, IrValue *count, IrRegion **strip)
{
    IrBuilder *builder = reduction->builder;
    IrValue *zero = ir_index(builder, 0);
    IrValue *begin = zero;
    if (reduction->totals) {
        IrValue *length = ir_index(builder, STRIP);
        IrValue *strips =
            index_maximum(builder, index_divide_up(builder, count, length), ir_index(builder, 1));
        begin = ir_multiply(builder, loop_begin(builder, zero, strips, IR_LOOP_SEQUENTIAL), length);
        count = index_minimum(builder, count, ir_add(builder, begin, length));
    }
    *strip = builder->region;
    return loop_begin(builder, begin, count, IR_LOOP_SEQUENTIAL);
}

static void end_steps(const Reduction *reduction, IrRegion *strip, IrValue *lane_count)
{
    reduction->builder->region = strip;
    if (reduction->totals)
        schedule_move_to_total(reduction->builder, reduction->lanes, reduction->totals,
                               begin_lanes(reduction, lane_count));
}

static void begin_axes(Reduction *reduction, bool reduced, int except)
{
    for (int axis = reduction->depth; axis < reduction->shape.rank; axis++)
        if (is_reduced(reduction, axis) == reduced && axis != except && axis != reduction->lane_axis)
            reduction->at.at[axis] =
                loop_begin(reduction->builder, reduction->begin[axis], reduction->end[axis],
                           reduced ? IR_LOOP_SEQUENTIAL : IR_LOOP_PARALLEL);
}

static IrValue *extent(const Reduction *reduction, int axis)
{
    return ir_subtract(reduction->builder, reduction->end[axis], reduction->begin[axis]);
}

static void store_result(const Reduction *reduction, IrValue *lane)
{
    IrBuilder *builder = reduction->builder;
    IrValue *result = reduction->op->results.items[0];
    Index index = {0};
    for (int axis = 0, kept = 0; axis < reduction->shape.rank; axis++)
        if (!is_reduced(reduction, axis))
            index.at[kept++] = reduction->at.at[axis];
    IrValue *total = buffer_load(builder, reduction->totals ? reduction->totals : reduction->lanes, lane);
    if (reduction->parts) {
        IrValue *offset = index_to_flat(builder, schedule_shape(reduction->scheduler, result), index);
        buffer_store(builder, reduction->parts, ir_add(builder, reduction->part_start, offset),
                     ir_convert(builder, total, reduction->parts->type->element));
    } else {
        schedule_store(reduction->scheduler, result, index,
                       ir_convert(builder, total, result->type->element));
    }
}

/* Enough lanes to hide the latency of an addition, but no more than the axis can fill. */
static int64_t lane_count_for(const IrValue *size)
{
    if (!ir_is_constant(size))
        return 32;
    return size->integer >= 128 ? 32 : size->integer >= 48 ? 16 : size->integer >= 16 ? 8 : 1;
}

static void reduce_across_lanes(Reduction *reduction)
{
    IrBuilder *builder = reduction->builder;
    int axis = reduction->lane_axis;
    /* C compilers may reorder an integer sum, so they vectorise the plain loop. Given partial sums of widened
     * bytes instead, GCC 12 at -O3 drops some of the terms. */
    bool is_exact =
        reduction->op->code == IR_SUM && !ir_element_is_float(reduction->op->results.items[0]->type->element);
    int64_t width = is_exact ? 1 : lane_count_for(reduction->shape.sizes[axis]);
    IrValue *lanes = ir_index(builder, width);
    create_lanes(reduction, width, width, lanes);
    IrRegion *outside = builder->region;
    begin_axes(reduction, true, -1);
    IrValue *steps = ir_binary(builder, IR_DIVIDE, extent(reduction, axis), lanes);
    IrValue *whole = ir_multiply(builder, steps, lanes);
    add_to_lanes(reduction, ir_add(builder, reduction->begin[axis], whole),
                 ir_subtract(builder, extent(reduction, axis), whole));
    IrRegion *strip = NULL;
    IrValue *step = begin_steps(reduction, steps, &strip);
    add_to_lanes(reduction, ir_add(builder, reduction->begin[axis], ir_multiply(builder, step, lanes)),
                 lanes);
    end_steps(reduction, strip, lanes);
    builder->region = outside;

    IrValue *buffer = reduction->totals ? reduction->totals : reduction->lanes;
    for (int64_t half = width / 2; half; half /= 2) {
        IrValue *lane = begin_lanes(reduction, ir_index(builder, half));
        IrValue *low = buffer_load(builder, buffer, lane);
        IrValue *high = buffer_load(builder, buffer, ir_add(builder, lane, ir_index(builder, half)));
        buffer_store(builder, buffer, lane, schedule_combine(builder, reduction->op->code, low, high));
        builder->region = outside;
    }
    store_result(reduction, ir_index(builder, 0));
}

static void reduce_along_lanes(Reduction *reduction)
{
    IrBuilder *builder = reduction->builder;
    IrValue *size = reduction->shape.sizes[reduction->lane_axis];
    int64_t capacity =
        ir_is_constant(size) && size->integer > 0 && size->integer < KEPT_LANES ? size->integer : KEPT_LANES;
    IrValue *tile = ir_index(builder, capacity);
    IrValue *tiles = index_divide_up(builder, size, tile);
    IrValue *first =
        ir_multiply(builder, loop_begin(builder, ir_index(builder, 0), tiles, IR_LOOP_PARALLEL), tile);
    bool divides = ir_is_constant(size) && size->integer % capacity == 0;
    IrValue *count = divides ? tile : index_minimum(builder, tile, ir_subtract(builder, size, first));
    create_lanes(reduction, capacity, 1, count);

    IrRegion *outside = builder->region;
    int inner = reduction->lane_axis;
    while (inner > reduction->depth &&
           (!is_reduced(reduction, inner) || ir_is_number(reduction->shape.sizes[inner], 1)))
        inner--;
    begin_axes(reduction, true, inner);
    IrRegion *strip = NULL;
    IrValue *step = begin_steps(reduction, extent(reduction, inner), &strip);
    reduction->at.at[inner] = ir_add(builder, reduction->begin[inner], step);
    add_to_lanes(reduction, first, count);
    end_steps(reduction, strip, count);
    builder->region = outside;

    IrValue *lane = begin_lanes(reduction, count);
    reduction->at.at[reduction->lane_axis] = ir_add(builder, first, lane);
    store_result(reduction, lane);
}

static Reduction reduction_create(Scheduler *scheduler, const IrOp *op, Index row, int depth)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *source = op->operands.items[0];
    Reduction reduction = {.scheduler = scheduler,
                           .builder = builder,
                           .op = op,
                           .shape = schedule_shape(scheduler, source),
                           .mask = (unsigned)op->attributes.integer,
                           .depth = depth,
                           .at = row};
    int rank = reduction.shape.rank;
    bool is_flat = !source->op || !source->op->fusion.inlined || schedule_is_flat(scheduler, source);
    int first = rank;
    while (first > depth && is_reduced(&reduction, first - 1))
        first--;
    if (is_flat && rank > first + 1) {
        IrValue *count = ir_shape_count(builder, shape_part(reduction.shape, first, rank));
        reduction.shape = ir_shape_with(shape_part(reduction.shape, 0, first), first, count);
        reduction.is_merged = true;
    }
    reduction.lane_axis = depth;
    for (int axis = depth; axis < reduction.shape.rank; axis++) {
        reduction.begin[axis] = ir_index(builder, 0);
        reduction.end[axis] = reduction.shape.sizes[axis];
        if (!ir_is_number(reduction.end[axis], 1))
            reduction.lane_axis = axis;
    }
    return reduction;
}

static void reduction_build(Reduction *reduction)
{
    begin_axes(reduction, false, -1);
    if (is_reduced(reduction, reduction->lane_axis))
        reduce_across_lanes(reduction);
    else
        reduce_along_lanes(reduction);
}

void schedule_reduce_row(Scheduler *scheduler, const IrOp *op, Index row, int depth)
{
    Reduction reduction = reduction_create(scheduler, op, row, depth);
    reduction_build(&reduction);
}

static void combine_parts(Scheduler *scheduler, const IrOp *op, IrValue *parts, IrValue *part_count)
{
    IrBuilder *builder = scheduler->builder;
    Members members = {&op, 1, 0};
    IrValue *result = op->results.items[0];
    IrValue *zero = ir_index(builder, 0);
    IrValue *count = ir_index(builder, ir_type_count(result->type));
    IrValues tensors = group_tensors(scheduler, members);
    IrValue *out = kernel_begin(scheduler, tensors).items[0];
    IrValue *position = loop_begin(builder, zero, count, IR_LOOP_PARALLEL);
    IrValue *total = buffer_local(builder, parts->type->element, 1);
    buffer_store(builder, total, zero, schedule_identity(builder, op->code, parts->type->element));
    IrRegion *outside = builder->region;
    IrValue *part = loop_begin(builder, zero, part_count, IR_LOOP_SEQUENTIAL);
    IrValue *element =
        buffer_load(builder, parts, ir_add(builder, ir_multiply(builder, part, count), position));
    buffer_store(builder, total, zero,
                 schedule_combine(builder, op->code, buffer_load(builder, total, zero), element));
    builder->region = outside;
    buffer_store(builder, out, position,
                 ir_convert(builder, buffer_load(builder, total, zero), result->type->element));
    group_finish(scheduler, members, kernel_end(scheduler, tensors, ir_index(builder, 1), count));
}

/* With no kept axis in front to share out, threads take parts of the first reduced one. */
static void reduce_in_parts(Scheduler *scheduler, const IrOp *op, IrValue *work)
{
    IrBuilder *builder = scheduler->builder;
    const IrType *type = op->results.items[0]->type;
    Reduction reduction = reduction_create(scheduler, op, (Index){0}, 0);
    IrValue *one = ir_index(builder, 1);
    IrValue *size = reduction.end[0];
    IrValue *wanted =
        index_minimum(builder, ir_binary(builder, IR_DIVIDE, work, ir_index(builder, PART_WORK)),
                      ir_index(builder, MOST_PARTS));
    IrValue *length =
        index_maximum(builder, index_divide_up(builder, size, index_maximum(builder, wanted, one)), one);
    IrValue *part_count = index_divide_up(builder, size, length);
    IrValue *count = ir_index(builder, ir_type_count(type));
    IrElement element = op->code == IR_SUM && ir_element_is_float(type->element) ? IR_F64 : type->element;
    IrValue *parts = ir_allocate(builder, element, (IrShape){2, {ir_index(builder, MOST_PARTS), count}});

    reduction.parts = kernel_begin(scheduler, IR_VALUES(parts)).items[0];
    reduction.part_start = ir_multiply(builder, kernel_chunk(scheduler), count);
    reduction.begin[0] = ir_multiply(builder, kernel_chunk(scheduler), length);
    reduction.end[0] = index_minimum(builder, ir_add(builder, reduction.begin[0], length), size);
    reduction_build(&reduction);
    combine_parts(scheduler, op, kernel_end(scheduler, IR_VALUES(parts), part_count, work).items[0],
                  part_count);
}

void schedule_reduce(Scheduler *scheduler, const IrOp *op)
{
    IrValue *work = ir_shape_count(scheduler->builder, schedule_shape(scheduler, op->operands.items[0]));
    int64_t results = ir_type_count(op->results.items[0]->type);
    int depth = access_shared_axes(op, 0);
    bool is_long = !ir_is_constant(work) || work->integer >= 2 * (int64_t)PART_WORK;
    if (!scheduler->builder->module->exported && !depth && is_long && results != IR_DYNAMIC &&
        results <= MOST_PART_RESULTS)
        reduce_in_parts(scheduler, op, work);
    else
        schedule_rows(scheduler, (Members){&op, 1, 0}, depth);
}
