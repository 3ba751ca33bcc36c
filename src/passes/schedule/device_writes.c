/* Scatters and folds on a device. No two lanes ever write one element, so there are no atomics, and the order
 * of each sum depends only on the shapes and the indices.
 *
 * A scatter has a lane for each column, and gets more lanes in two ways. Its rows are cut into *parts*, each
 * added to a table of its own, and the tables are summed: that suits a small table, such as a histogram. And
 * the table's rows are dealt among *owners*, each of which reads all the indices of its part, and adds only
 * the rows that are its own: that suits a large one, such as an embedding's gradient. */
#include "passes/schedule/scheduler.h"

enum {
    ENOUGH_LANES = 1 << 16,
    SHORTEST_SHARED = 256, /* rows; with fewer, a lane for each column is done in about a launch's time */
    SHORTEST_PART = 64,
    SHORTEST_SHARE = 16,          /* the rows that an owner expects to add */
    MOST_OWNERS = 1 << 12,        /* below the 2¹⁶ values of a hash */
    TABLES_FOR_ROWS = 8,          /* the parts' tables hold at most this many times the rows' elements… */
    MOST_PART_ELEMENTS = 1 << 24, /* …and at most this many */
    MOST_ELEMENTS_IN_LANE = 1 << 13, /* a `map` with larger tensors does not become one kernel */
};

typedef struct Scatter {
    Scheduler *scheduler;
    IrBuilder *builder;
    const IrOp *op;
    IrShape leading, row;     /* the axes of the indices, and those of a row */
    IrValue *count, *columns; /* the products of those */
    IrValue *height;          /* of the table */
} Scatter;

static IrValue *quotient(IrBuilder *builder, IrValue *a, IrValue *b)
{
    return ir_binary(builder, IR_DIVIDE, a, index_maximum(builder, b, ir_index(builder, 1)));
}

static IrValue *count_parts(const Scatter *scatter)
{
    IrBuilder *builder = scatter->builder;
    IrValue *elements = ir_multiply(builder, scatter->height, scatter->columns);
    IrValue *limits[] = {quotient(builder, ir_index(builder, ENOUGH_LANES), scatter->columns),
                         quotient(builder,
                                  ir_multiply(builder, scatter->count, ir_index(builder, TABLES_FOR_ROWS)),
                                  scatter->height),
                         quotient(builder, ir_index(builder, MOST_PART_ELEMENTS), elements)};
    IrValue *parts = quotient(builder, scatter->count, ir_index(builder, SHORTEST_PART));
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        parts = index_minimum(builder, parts, limits[i]);
    return parts;
}

/* A power of two. */
static IrValue *count_owners(const Scatter *scatter, IrValue *parts, IrValue *length)
{
    IrBuilder *builder = scatter->builder;
    IrValue *owners = ir_index(builder, 1);
    IrValue *wanted =
        quotient(builder, ir_index(builder, ENOUGH_LANES), ir_multiply(builder, parts, scatter->columns));
    wanted = index_minimum(builder, wanted, quotient(builder, length, ir_index(builder, SHORTEST_SHARE)));
    wanted = index_minimum(builder, wanted, scatter->height);
    IrValue *is_long = ir_binary(builder, IR_LESS_EQUAL, ir_index(builder, SHORTEST_SHARED), length);
    wanted = ir_select(builder, is_long, wanted, owners);
    for (int64_t power = 4; power <= MOST_OWNERS; power *= 4)
        owners = ir_select(builder, ir_binary(builder, IR_LESS_EQUAL, ir_index(builder, power), wanted),
                           ir_index(builder, power), owners);
    return owners;
}

/* Fibonacci hashing (Knuth, volume 3, section 6.4), so that indices with a common stride are spread too. */
static IrValue *owner_of(IrBuilder *builder, IrValue *target, IrValue *owners)
{
    IrValue *word = ir_convert(builder, target, IR_U32);
    IrValue *hash = ir_multiply(builder, word, ir_constant_integer(builder->module, IR_U32, 0x9e3779b1));
    hash = ir_binary(builder, IR_SHIFT_RIGHT, hash, ir_number_like(builder, hash, 16));
    IrValue *scaled = ir_multiply(builder, ir_convert(builder, hash, IR_I64), owners);
    return ir_binary(builder, IR_SHIFT_RIGHT, scaled, ir_index(builder, 16));
}

/* `tables` has one table for each part. */
static IrValue *add_rows(const Scatter *scatter, IrValue *tables, IrValue *parts, bool may_share)
{
    Scheduler *scheduler = scatter->scheduler;
    IrBuilder *builder = scatter->builder;
    IrValue *zero = ir_index(builder, 0), *one = ir_index(builder, 1);
    IrValue *length = parts == one ? scatter->count : index_divide_up(builder, scatter->count, parts);
    IrValue *owners = may_share ? count_owners(scatter, parts, length) : one;
    IrValue *work = ir_multiply(builder, ir_multiply(builder, scatter->count, scatter->columns), owners);

    IrValue *out = kernel_begin(scheduler, IR_VALUES(tables)).items[0];
    IrValue *part = loop_begin(builder, zero, parts, IR_LOOP_PARALLEL);
    IrValue *owner = loop_begin(builder, zero, owners, IR_LOOP_PARALLEL);
    Index column = {0};
    loop_over_axes(builder, scatter->row, 0, &column);
    /* Neighbouring parts take neighbouring rows, so that their lanes read memory together. */
    if (parts != one)
        length = index_divide_up(builder, ir_subtract(builder, scatter->count, part), parts);
    IrValue *number = ir_multiply(builder, loop_begin(builder, zero, length, IR_LOOP_SEQUENTIAL), parts);
    Index index = index_from_flat(builder, scatter->leading, ir_add(builder, number, part));
    IrValue *target = schedule_element(scheduler, scatter->op->operands.items[1], index);
    for (int axis = 0; axis < scatter->row.rank; axis++)
        index.at[scatter->leading.rank + axis] = column.at[axis];

    IrValue *is_own =
        owners == one ? NULL : ir_binary(builder, IR_EQUAL, owner_of(builder, target, owners), owner);
    IrRegion *adding = is_own ? ir_region_begin(builder) : NULL;
    IrValue *row = ir_add(builder, ir_multiply(builder, part, scatter->height), target);
    IrValue *offset = ir_add(builder, ir_multiply(builder, row, scatter->columns),
                             index_to_flat(builder, scatter->row, column));
    schedule_write(builder, out, offset, schedule_element(scheduler, scatter->op->operands.items[2], index),
                   true);
    if (is_own) {
        ir_region_end(builder, IR_NO_VALUES);
        IrRegion *passing = ir_region_begin(builder);
        ir_region_end(builder, IR_NO_VALUES);
        ir_if(builder, is_own, adding, passing);
    }
    return kernel_end(scheduler, IR_VALUES(tables), one, work).items[0];
}

static IrValue *add_rows_in_parts(const Scatter *scatter, IrValue *table, IrValue *parts)
{
    Scheduler *scheduler = scatter->scheduler;
    IrBuilder *builder = scatter->builder;
    IrValue *zero = ir_index(builder, 0), *one = ir_index(builder, 1);
    IrShape shape = {2, {parts, ir_multiply(builder, scatter->height, scatter->columns)}};
    IrValue *work = ir_shape_count(builder, shape);
    IrValue *tables = ir_allocate(builder, table->type->element, shape);
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tables)).items[0];
    ir_store(builder, out, loop_begin(builder, zero, work, IR_LOOP_VECTOR),
             ir_number_like(builder, table, 0));
    tables = add_rows(scatter, kernel_end(scheduler, IR_VALUES(tables), one, work).items[0], parts, true);

    out = kernel_begin(scheduler, IR_VALUES(table)).items[0];
    IrValue *offset = loop_begin(builder, zero, shape.sizes[1], IR_LOOP_VECTOR);
    schedule_write(builder, out, offset, schedule_device_sum_parts(scheduler, tables, shape, offset), true);
    return kernel_end(scheduler, IR_VALUES(table), one, work).items[0];
}

static IrValue *add_rows_as_suits(const Scatter *scatter, IrValue *table)
{
    IrBuilder *builder = scatter->builder;
    IrValue *one = ir_index(builder, 1);
    uint64_t elements = (uint64_t)ir_type_count(scatter->op->operands.items[2]->type);
    if ((scatter->scheduler->is_in_lane && elements <= MOST_ELEMENTS_IN_LANE) || !scatter->leading.rank)
        return add_rows(scatter, table, one, false);
    IrValue *parts = count_parts(scatter);
    IrValue *has_parts =
        ir_binary(builder, IR_LESS_EQUAL, ir_index(builder, SHORTEST_SHARED / SHORTEST_PART), parts);
    if (ir_element_is_half(table->type->element) || ir_is_number(has_parts, 0))
        return add_rows(scatter, table, one, true);
    if (ir_is_constant(has_parts))
        return add_rows_in_parts(scatter, table, parts);
    IrRegion *several = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(add_rows_in_parts(scatter, table, parts)));
    IrRegion *single = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(add_rows(scatter, table, one, true)));
    return ir_if(builder, has_parts, several, single).items[0];
}

void schedule_device_scatter(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrShape table = schedule_shape(scheduler, op->operands.items[0]);
    Scatter scatter = {scheduler,
                       builder,
                       op,
                       schedule_shape(scheduler, op->operands.items[1]),
                       shape_part(table, 1, table.rank),
                       .height = table.sizes[0]};
    scatter.count = ir_shape_count(builder, scatter.leading);
    scatter.columns = ir_shape_count(builder, scatter.row);
    IrValue *result = add_rows_as_suits(&scatter, ir_mapped(scheduler->rewriter, op->operands.items[0]));
    ir_bind(scheduler->rewriter, op->results, IR_VALUES(result));
}

/* A lane for each element of the result, which adds up the windows that hold it. */
void schedule_device_fold(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *zero = ir_index(builder, 0), *one = ir_index(builder, 1);
    IrValue *result = op->results.items[0];
    int axis = (int)op->attributes.integer;
    IrShape shape = schedule_shape(scheduler, result);
    IrShape windows = schedule_shape(scheduler, op->operands.items[0]);
    IrValue *step = ir_mapped(scheduler->rewriter, op->operands.items[2]);
    IrValue *work = ir_add(builder, ir_shape_count(builder, windows), ir_shape_count(builder, shape));
    IrValue *tensor = ir_allocate(builder, result->type->element, shape);
    IrValue *out = kernel_begin(scheduler, IR_VALUES(tensor)).items[0];
    Index index = {0};
    loop_over_axes(builder, shape, 0, &index);
    IrValue *offset = index_to_flat(builder, shape, index);
    IrValue *position = index.at[axis];
    IrValue *lowest = ir_add(builder, ir_subtract(builder, position, windows.sizes[shape.rank]), one);
    IrValue *first = index_divide_up(builder, index_maximum(builder, lowest, zero), step);
    IrValue *end = ir_add(builder, ir_binary(builder, IR_DIVIDE, position, step), one);

    IrRegion *lane = builder->region;
    IrValue *total = ir_local(builder, result->type->element, 1);
    ir_store(builder, total, zero, ir_number_like(builder, result, 0));
    index.at[axis] =
        loop_begin(builder, first, index_minimum(builder, end, windows.sizes[axis]), IR_LOOP_SEQUENTIAL);
    index.at[shape.rank] = ir_subtract(builder, position, ir_multiply(builder, index.at[axis], step));
    schedule_write(builder, total, zero, schedule_element(scheduler, op->operands.items[0], index), true);
    builder->region = lane;
    ir_store(builder, out, offset, ir_load(builder, total, zero));
    ir_bind(scheduler->rewriter, op->results, kernel_end(scheduler, IR_VALUES(tensor), one, work));
}
