/* Building the ops that make tensors or move their elements about, with each one's shape rule. */
#include <assert.h>
#include <string.h>
#include <xxhash.h>

#include "ir/builder_private.h"

static IrValues with_sizes(IrBuilder *builder, IrValues operands, IrValue *const *sizes, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        VECTOR_PUSH(builder->arena, &operands, sizes[axis]);
    return operands;
}

/* Equal elements get one address. The key is a hash of 128 bits, since a map would copy a longer one. */
static const char *intern_elements(IrModule *module, const char *elements, size_t length, bool are_lasting)
{
    XXH128_hash_t key = XXH3_128bits(elements, length);
    const char *known = map_get(&module->data, &key, sizeof key);
    if (!known) {
        known = are_lasting ? elements : arena_copy(module->arena, elements, length);
        map_put(module->arena, &module->data, &key, sizeof key, known);
    }
    return known;
}

IrValue *ir_data(IrBuilder *builder, const IrType *type, const void *elements)
{
    size_t length = (size_t)ir_type_count(type) * (size_t)ir_element_size(type->element);
    IrAttributes attributes = {.text = intern_elements(builder->module, elements, length, false),
                               .length = length};
    return ir_append_one(builder, IR_DATA, IR_NO_VALUES, type, &attributes);
}

IrValue *ir_lasting_data(IrBuilder *builder, const IrType *type, const void *elements)
{
    size_t length = (size_t)ir_type_count(type) * (size_t)ir_element_size(type->element);
    const uintptr_t key[] = {(uintptr_t)elements, length};
    IrAttributes attributes = {.text = map_get(&builder->module->lasting_data, key, sizeof key),
                               .length = length};
    if (!attributes.text) {
        attributes.text = intern_elements(builder->module, elements, length, true);
        map_put(builder->arena, &builder->module->lasting_data, key, sizeof key, attributes.text);
    }
    return ir_append_one(builder, IR_DATA, IR_NO_VALUES, type, &attributes);
}

IrValue *ir_pack(IrBuilder *builder, const IrType *type, IrValues scalars)
{
    assert(ir_type_count(type) == (int64_t)scalars.count);
    if (!type->rank)
        return scalars.items[0];
    IrValue *data = ir_data_from_constants(builder, type, scalars);
    return data ? data : ir_append_one(builder, IR_PACK, scalars, type, NULL);
}

IrValue *ir_zeros(IrBuilder *builder, IrElement element, IrShape shape)
{
    return ir_broadcast(builder, ir_constant_integer(builder->module, element, 0), shape);
}

IrValue *ir_allocate(IrBuilder *builder, IrElement element, IrShape shape)
{
    return ir_append_shaped(builder, IR_ALLOCATE, with_sizes(builder, IR_NO_VALUES, shape.sizes, shape.rank),
                            element, shape, NULL);
}

IrValue *ir_iota(IrBuilder *builder, IrValue *size)
{
    return ir_append_shaped(builder, IR_IOTA, IR_VALUES(size), IR_I64, (IrShape){1, {size}}, NULL);
}

IrValue *ir_broadcast(IrBuilder *builder, IrValue *x, IrShape shape)
{
    assert(x->type->rank <= shape.rank);
    if (!shape.rank)
        return x;
    /* The axes that do not stretch are cast first, so that the op itself changes no other size. */
    IrShape source = ir_shape(builder, x);
    bool stretches = source.rank < shape.rank;
    for (int axis = 0; axis < source.rank; axis++) {
        IrValue *wanted = shape.sizes[axis + shape.rank - source.rank];
        if (ir_is_number(source.sizes[axis], 1))
            stretches |= !ir_is_number(wanted, 1);
        else
            source.sizes[axis] = wanted;
    }
    x = ir_cast(builder, x, ir_shape_type(builder, x->type->element, source));
    if (!stretches)
        return x;
    if (ir_defined_by(x, IR_BROADCAST))
        x = x->op->operands.items[0];
    return ir_append_shaped(builder, IR_BROADCAST, with_sizes(builder, IR_VALUES(x), shape.sizes, shape.rank),
                            x->type->element, shape, NULL);
}

static IrValue *only_element(IrBuilder *builder, IrValue *x)
{
    IrValue *zeros[IR_MAX_RANK];
    for (int axis = 0; axis < IR_MAX_RANK; axis++)
        zeros[axis] = ir_index(builder, 0);
    return ir_extract(builder, x, (IrValues){zeros, (size_t)x->type->rank, 0});
}

IrValue *ir_reshape(IrBuilder *builder, IrValue *x, IrShape shape)
{
    if (ir_splat_of(x))
        return ir_broadcast(builder, ir_splat_of(x), shape);
    if (!shape.rank)
        return only_element(builder, x);
    const IrType *type = ir_shape_type(builder, x->type->element, shape);
    IrShape source = ir_shape(builder, x);
    if (shape.rank == source.rank &&
        !memcmp(shape.sizes, source.sizes, (size_t)shape.rank * sizeof(IrValue *)))
        return ir_cast(builder, x, type);
    int64_t count = ir_type_count(type);
    int64_t source_count = ir_type_count(x->type);
    if (count != IR_DYNAMIC && source_count != IR_DYNAMIC && count != source_count)
        return ir_placeholder(builder, type);
    if (ir_defined_by(x, IR_RESHAPE) && !x->op->attributes.integer)
        return ir_reshape(builder, x->op->operands.items[0], shape);
    return ir_append_shaped(builder, IR_RESHAPE, with_sizes(builder, IR_VALUES(x), shape.sizes, shape.rank),
                            x->type->element, shape, NULL);
}

IrValue *ir_unsqueeze(IrBuilder *builder, IrValue *x, int axis)
{
    return ir_reshape(builder, x, ir_shape_with(ir_shape(builder, x), axis, ir_index(builder, 1)));
}

IrValue *ir_squeeze(IrBuilder *builder, IrValue *x, int axis)
{
    return ir_reshape(builder, x, ir_shape_without(ir_shape(builder, x), axis));
}

IrValue *ir_permute(IrBuilder *builder, IrValue *x, const int *axes)
{
    IrShape source = ir_shape(builder, x);
    IrShape shape = {.rank = source.rank};
    IrAttributes attributes = {0};
    const IrOp *inner = ir_defined_by(x, IR_PERMUTE);
    bool keeps_order = true;
    for (int axis = 0, previous = -1; axis < shape.rank; axis++) {
        shape.sizes[axis] = source.sizes[axes[axis]];
        attributes.axes[axis] = inner ? inner->attributes.axes[axes[axis]] : axes[axis];
        if (!ir_is_number(shape.sizes[axis], 1)) {
            keeps_order &= axes[axis] > previous;
            previous = axes[axis];
        }
    }
    if (keeps_order || ir_splat_of(x))
        return ir_reshape(builder, x, shape);
    if (inner)
        return ir_permute(builder, inner->operands.items[0], attributes.axes);
    return ir_append_shaped(builder, IR_PERMUTE, IR_VALUES(x), x->type->element, shape, &attributes);
}

IrValue *ir_transpose(IrBuilder *builder, IrValue *x)
{
    int rank = x->type->rank;
    int axes[IR_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = rank < 2 || axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return ir_permute(builder, x, axes);
}

IrSlice ir_slice_whole(IrBuilder *builder, IrValue *x)
{
    IrSlice slice = {0};
    for (int axis = 0; axis < x->type->rank; axis++) {
        slice.starts[axis] = ir_index(builder, 0);
        slice.steps[axis] = ir_index(builder, 1);
        slice.sizes[axis] = ir_dim(builder, x, axis);
    }
    return slice;
}

IrSlice ir_slice_of(IrBuilder *builder, const IrOp *op)
{
    IrSlice slice = {0};
    int rank = op->operands.items[0]->type->rank;
    IrValue **numbers = op->operands.items + (op->code == IR_SLICE ? 1 : 2);
    for (int axis = 0; axis < rank; axis++) {
        slice.starts[axis] = numbers[axis];
        slice.steps[axis] = numbers[rank + axis];
        slice.sizes[axis] =
            op->code == IR_SLICE ? numbers[2 * rank + axis] : ir_dim(builder, op->operands.items[1], axis);
    }
    return slice;
}

static IrShape slice_shape(const IrSlice *slice, int rank)
{
    IrShape shape = {.rank = rank};
    memcpy(shape.sizes, slice->sizes, sizeof shape.sizes);
    return shape;
}

static bool takes_all(IrBuilder *builder, IrValue *x, const IrSlice *slice)
{
    bool all = true;
    for (int axis = 0; axis < x->type->rank; axis++)
        all &= ir_is_number(slice->starts[axis], 0) && ir_is_number(slice->steps[axis], 1) &&
               slice->sizes[axis] == ir_dim(builder, x, axis);
    return all;
}

IrValue *ir_slice(IrBuilder *builder, IrValue *x, const IrSlice *slice)
{
    int rank = x->type->rank;
    IrShape shape = slice_shape(slice, rank);
    if (takes_all(builder, x, slice))
        return x;
    if (ir_splat_of(x))
        return ir_broadcast(builder, ir_splat_of(x), shape);
    IrValues operands = with_sizes(builder, IR_VALUES(x), slice->starts, rank);
    operands = with_sizes(builder, with_sizes(builder, operands, slice->steps, rank), slice->sizes, rank);
    return ir_append_shaped(builder, IR_SLICE, operands, x->type->element, shape, NULL);
}

/* An op whose result is operand 0 with a change. */
static IrValue *append_write(IrBuilder *builder, IrOpcode code, IrValues operands)
{
    IrValue *x = operands.items[0];
    IrShape shape = ir_shape(builder, x);
    IrValue *written = ir_append_one(builder, code, operands, x->type, NULL);
    ir_remember_sizes(builder, written, shape);
    return written;
}

IrValue *ir_update(IrBuilder *builder, IrOpcode code, IrValue *x, IrValue *part, const IrSlice *slice)
{
    int rank = x->type->rank;
    part = ir_broadcast(builder, part, slice_shape(slice, rank));
    if (takes_all(builder, x, slice))
        return code == IR_UPDATE ? part : ir_add(builder, x, part);
    if (ir_type_count(part->type) == 0)
        return x;
    IrValues operands = with_sizes(builder, IR_VALUES(x, part), slice->starts, rank);
    return append_write(builder, code, with_sizes(builder, operands, slice->steps, rank));
}

static IrSlice row_slice(IrBuilder *builder, IrValue *x, IrValue *index)
{
    IrSlice slice = ir_slice_whole(builder, x);
    slice.starts[0] = index;
    slice.sizes[0] = ir_index(builder, 1);
    return slice;
}

IrValue *ir_row(IrBuilder *builder, IrValue *x, IrValue *index)
{
    IrSlice slice = row_slice(builder, x, index);
    return ir_squeeze(builder, ir_slice(builder, x, &slice), 0);
}

IrValue *ir_update_row(IrBuilder *builder, IrOpcode code, IrValue *x, IrValue *index, IrValue *row)
{
    if (x->type->rank == 1) {
        if (code == IR_UPDATE_ADD)
            row = ir_add(builder, ir_extract(builder, x, IR_VALUES(index)), row);
        return ir_insert(builder, x, row, IR_VALUES(index));
    }
    IrSlice slice = row_slice(builder, x, index);
    return ir_update(builder, code, x, row, &slice);
}

IrValue *ir_reverse(IrBuilder *builder, IrValue *x, int axis)
{
    IrSlice slice = ir_slice_whole(builder, x);
    slice.steps[axis] = ir_index(builder, -1);
    slice.starts[axis] = ir_add(builder, slice.sizes[axis], slice.steps[axis]);
    return ir_slice(builder, x, &slice);
}

IrValue *ir_window(IrBuilder *builder, IrValue *x, int axis, IrValue *size, IrValue *step)
{
    IrShape shape = ir_shape_with(ir_shape(builder, x), x->type->rank, size);
    IrValue *reach = ir_add(builder, ir_subtract(builder, shape.sizes[axis], size), step);
    shape.sizes[axis] = ir_binary(builder, IR_DIVIDE, reach, step);
    return ir_append_shaped(builder, IR_WINDOW, IR_VALUES(x, size, step), x->type->element, shape,
                            &(IrAttributes){.integer = axis});
}

/* Where the indices are constants, the element's position in row-major order; otherwise -1. */
static int64_t constant_offset(const IrType *type, IrValues indices)
{
    int64_t offset = 0;
    for (int axis = 0; axis < type->rank; axis++) {
        const IrValue *index = indices.items[axis];
        if (!ir_is_constant(index) || index->integer < 0 || index->integer >= type->dims[axis])
            return -1;
        offset = offset * type->dims[axis] + index->integer;
    }
    return offset;
}

IrValue *ir_extract(IrBuilder *builder, IrValue *x, IrValues indices)
{
    assert(indices.count == (size_t)x->type->rank);
    if (ir_splat_of(x))
        return ir_splat_of(x);
    IrValue *known = NULL;
    if (ir_defined_by(x, IR_DATA))
        known = ir_data_element(builder, x->op, constant_offset(x->type, indices));
    else if (ir_defined_by(x, IR_PACK) && constant_offset(x->type, indices) >= 0)
        known = x->op->operands.items[constant_offset(x->type, indices)];
    else if (ir_defined_by(x, IR_INSERT) &&
             !memcmp(x->op->operands.items + 2, indices.items, indices.count * sizeof(IrValue *)))
        known = x->op->operands.items[1];
    if (known)
        return known;
    return ir_append_one(builder, IR_EXTRACT, with_sizes(builder, IR_VALUES(x), indices.items, x->type->rank),
                         ir_type_scalar(builder->module, x->type->element), NULL);
}

IrValue *ir_insert(IrBuilder *builder, IrValue *x, IrValue *element, IrValues indices)
{
    assert(indices.count == (size_t)x->type->rank);
    if (!indices.count)
        return element;
    return append_write(builder, IR_INSERT,
                        with_sizes(builder, IR_VALUES(x, element), indices.items, x->type->rank));
}

/* The shape of the indices, then that of a row. */
static IrShape gathered_shape(IrBuilder *builder, IrValue *table, IrValue *indices)
{
    IrShape shape = ir_shape(builder, indices);
    for (int axis = 1; axis < table->type->rank; axis++)
        shape = ir_shape_with(shape, shape.rank, ir_dim(builder, table, axis));
    return shape;
}

IrValue *ir_gather(IrBuilder *builder, IrValue *table, IrValue *indices)
{
    indices = ir_convert(builder, indices, IR_I64);
    if (!indices->type->rank)
        return ir_row(builder, table, indices);
    return ir_append_shaped(builder, IR_GATHER, IR_VALUES(table, indices), table->type->element,
                            gathered_shape(builder, table, indices), NULL);
}

IrValue *ir_scatter_add(IrBuilder *builder, IrValue *table, IrValue *indices, IrValue *rows)
{
    indices = ir_convert(builder, indices, IR_I64);
    if (!indices->type->rank)
        return ir_update_row(builder, IR_UPDATE_ADD, table, indices, rows);
    rows = ir_broadcast(builder, rows, gathered_shape(builder, table, indices));
    return append_write(builder, IR_SCATTER_ADD, IR_VALUES(table, indices, rows));
}
