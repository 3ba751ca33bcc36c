/* A call of the runtime's tiled matmul. Each operand is read where it lies, through the strides that
 * its layout ops come to, and the rest of the group is the epilogue. */
#include "ir/ranges.h"
#include "passes/fuse/access.h"
#include "passes/matmul_form.h"
#include "passes/schedule/scheduler.h"

static bool lies_within(const Strided *view, IrShape shape, int64_t count)
{
    Wide least = view->offset->integer, greatest = least;
    for (int axis = 0; axis < shape.rank; axis++) {
        Wide reach = (Wide)view->strides[axis]->integer * (shape.sizes[axis]->integer - 1);
        *(reach < 0 ? &least : &greatest) += reach;
    }
    return least >= 0 && greatest < count;
}

/* Constant operands are read while compiling, to be packed. But inlining may have put a constant index that
 * is out of range behind a check that always fails. Such a view never runs, and is made to show only the
 * first element. */
static void keep_within_data(IrBuilder *builder, Strided *view, IrShape shape)
{
    bool is_fixed = ir_is_constant(view->offset);
    for (int axis = 0; axis < shape.rank; axis++)
        is_fixed &= ir_is_constant(view->strides[axis]) && ir_is_constant(shape.sizes[axis]) &&
                    shape.sizes[axis]->integer > 0;
    if (!is_fixed || lies_within(view, shape, ir_type_count(view->tensor->type)))
        return;
    view->offset = ir_index(builder, 0);
    for (int axis = 0; axis < shape.rank; axis++)
        view->strides[axis] = view->offset;
}

/* The offset is affine in the index, so a step along each axis gives its stride. */
Strided schedule_strides(Scheduler *scheduler, IrValue *old)
{
    IrBuilder *builder = scheduler->builder;
    Index origin = {0};
    for (int axis = 0; axis < old->type->rank; axis++)
        origin.at[axis] = ir_index(builder, 0);
    IrValue *source = old;
    Strided strided = {.offset = schedule_locate(scheduler, &source, origin)};
    strided.tensor = ir_mapped(scheduler->rewriter, source);
    for (int axis = 0; axis < old->type->rank; axis++) {
        Index next = origin;
        next.at[axis] = ir_index(builder, old->type->dims[axis] != 1);
        source = old;
        strided.strides[axis] =
            ir_subtract(builder, schedule_locate(scheduler, &source, next), strided.offset);
    }
    if (ir_defined_by(strided.tensor, IR_DATA))
        keep_within_data(builder, &strided, schedule_shape(scheduler, old));
    return strided;
}

static MatmulLayout layout_of(const Strided *matrix, int rank)
{
    if (ir_is_number(matrix->strides[rank - 1], 1))
        return MATMUL_ROW_MAJOR;
    return ir_is_number(matrix->strides[rank - 2], 1) ? MATMUL_COLUMN_MAJOR : MATMUL_STRIDED;
}

/* The same element under another shape. Its leading axes need no division, where each is made of whole axes
 * of the first shape. So a bias for each channel is uniform along a row of positions. */
static Index index_under(IrBuilder *builder, IrShape from, Index index, IrShape to)
{
    Index found = {.flat = index.flat};
    int axis = 0, next = 0;
    for (; axis < to.rank; axis++) {
        int end = next;
        while (end <= from.rank && ir_shape_count(builder, shape_part(from, next, end)) != to.sizes[axis])
            end++;
        if (end > from.rank)
            break;
        Index part = {0};
        for (int i = next; i < end; i++)
            part.at[i - next] = index.at[i];
        found.at[axis] = index_to_flat(builder, shape_part(from, next, end), part);
        next = end;
    }
    for (int i = 0; i < next; i++)
        from.sizes[i] = ir_index(builder, 1);
    index.flat = NULL;
    Index rest = index_from_flat(builder, shape_part(to, axis, to.rank), index_to_flat(builder, from, index));
    for (int i = axis; i < to.rank; i++)
        found.at[i] = rest.at[i - axis];
    return found;
}

void schedule_epilogue(Scheduler *scheduler, Members members, IrValue *product, Index index, IrValue *row,
                       IrValue *element)
{
    IrBuilder *builder = scheduler->builder;
    IrShape shape = schedule_shape(scheduler, product);
    IrValue *column = index.at[shape.rank - 1];
    Index *indices = ARENA_ARRAY(builder->arena, Index, members.count);
    for (size_t m = 0; m < members.count; m++) {
        IrValue *result = members.items[m]->results.items[0];
        int last = result->type->rank - 1;
        bool has_same_shape = result->type->rank == shape.rank;
        for (int axis = 0; has_same_shape && axis < shape.rank; axis++)
            has_same_shape = access_same_size(result, axis, product, axis);
        /* An update runs over its part, which fusion found to have the product's shape. */
        if (has_same_shape || access_is_update(members.items[m])) {
            indices[m] = index;
        } else if (!index.flat && access_same_size(result, last, product, shape.rank - 1)) {
            indices[m] =
                index_from_flat(builder, shape_part(schedule_shape(scheduler, result), 0, last), row);
            indices[m].at[last] = column;
        } else {
            indices[m] = index_under(builder, shape, index, schedule_shape(scheduler, result));
            if (!index.flat)
                indices[m].flat =
                    ir_add(builder, ir_multiply(builder, row, shape.sizes[shape.rank - 1]), column);
        }
    }
    scheduler->storage[product->id].element = element;
    group_step(scheduler, members, indices);
}

static void build_epilogue(Scheduler *scheduler, Members members, IrValue *product, IrValues tensors)
{
    IrBuilder *builder = scheduler->builder;
    IrShape shape = schedule_shape(scheduler, product);
    group_attach(scheduler, members, kernel_begin(scheduler, tensors));
    IrValue *block[IR_BLOCK_PARAMETER_COUNT] = {kernel_chunk(scheduler)};
    const IrType *elements =
        ir_type_tensor(builder->module, product->type->element, 1, &(int64_t){IR_DYNAMIC});
    for (int i = 1; i < IR_BLOCK_PARAMETER_COUNT; i++)
        block[i] = ir_region_parameter(builder, scheduler->kernel,
                                       i == IR_BLOCK_ELEMENTS ? elements : block[0]->type);

    IrValue *i = loop_begin(builder, ir_index(builder, 0), block[IR_BLOCK_ROWS], IR_LOOP_PARALLEL);
    IrValue *row = ir_add(builder, block[IR_BLOCK_ROW], i);
    if (shape.rank > 2)
        row = ir_add(builder, ir_multiply(builder, block[IR_BLOCK_BATCH], shape.sizes[shape.rank - 2]), row);
    Index index = index_from_flat(builder, shape_part(shape, 0, shape.rank - 1), row);
    IrValue *j = loop_begin(builder, ir_index(builder, 0), block[IR_BLOCK_COLUMNS], IR_LOOP_VECTOR);
    IrValue *offset = ir_add(builder, ir_multiply(builder, i, block[IR_BLOCK_ROW_STRIDE]), j);
    index.at[shape.rank - 1] = ir_add(builder, block[IR_BLOCK_COLUMN], j);
    schedule_epilogue(scheduler, members, product, index, row,
                      ir_load(builder, block[IR_BLOCK_ELEMENTS], offset));
}

void schedule_matmul(Scheduler *scheduler, Members members, const IrOp *product)
{
    IrBuilder *builder = scheduler->builder;
    IrValue *result = product->results.items[0];
    const IrType *type = result->type;
    int rank = type->rank;
    IrShape shape = schedule_shape(scheduler, result);
    IrValue *k = schedule_shape(scheduler, product->operands.items[0]).sizes[rank - 1];
    Strided a = schedule_strides(scheduler, product->operands.items[0]);
    Strided b = schedule_strides(scheduler, product->operands.items[1]);
    IrValues operands =
        IR_VALUES(a.tensor, a.offset, a.strides[rank - 2], a.strides[rank - 1], b.tensor, b.offset,
                  b.strides[rank - 2], b.strides[rank - 1], shape.sizes[rank - 2], shape.sizes[rank - 1], k);
    for (int axis = 0; axis < rank - 2; axis++)
        ir_values_extend(builder->arena, &operands,
                         IR_VALUES(shape.sizes[axis], a.strides[axis], b.strides[axis]));
    int lanes = builder->module->target.vector_bytes / ir_element_size(type->element);
    lanes = lanes ? lanes : 4; /* where our code has no vectors, the runtime's still has */
    MatmulForm form = matmul_form_choose(lanes, type->dims[rank - 2], type->dims[rank - 1],
                                         product->operands.items[0]->type->dims[rank - 1],
                                         layout_of(&a, rank), layout_of(&b, rank));

    /* The product goes first: its tensor, if it has one, is C. */
    Members ordered = {0};
    VECTOR_PUSH(builder->arena, &ordered, product);
    for (size_t i = 0; i < members.count; i++)
        if (members.items[i] != product)
            VECTOR_PUSH(builder->arena, &ordered, members.items[i]);
    IrValues tensors = group_tensors(scheduler, ordered);
    if (members.count > 1)
        build_epilogue(scheduler, ordered, result, tensors);
    int64_t flags =
        (form == MATMUL_INNER ? IR_TILED_INNER : 0) | (product->fusion.stored ? IR_TILED_STORES : 0);
    group_finish(scheduler, ordered, kernel_append(scheduler, IR_TILED_MATMUL, tensors, operands, flags));
}
