/* ops.c: the sets of each op's result. An op that only moves elements moves their sets. */
#include "ir/convolution.h"
#include "passes/sparsity/pattern.h"

IrValue *pattern_value(const Patterner *patterner, IrValue *value, Knowledge knowledge)
{
    return sets_convert(patterner->builder, ir_mapped(&patterner->rewriter, value),
                        knowledge_of(patterner->study, value), knowledge);
}

static bool is_known(const Patterner *patterner, const IrValue *value)
{
    return knowledge_of(patterner->study, value) == KNOWS_VALUE;
}

static IrValue *sets_of(const Patterner *patterner, const IrOp *op, size_t operand)
{
    return pattern_value(patterner, op->operands.items[operand], KNOWS_SHAPE);
}

static IrValue *value_of(const Patterner *patterner, const IrOp *op, size_t operand)
{
    return ir_mapped(&patterner->rewriter, op->operands.items[operand]);
}

/* Where a known factor is not zero. */
static IrValue *mask_of_factor(const Patterner *patterner, const IrOp *op, size_t operand)
{
    IrValue *factor = value_of(patterner, op, operand);
    return ir_binary(patterner->builder, IR_NOT_EQUAL, factor, ir_number_like(patterner->builder, factor, 0));
}

static IrValue *masked(IrBuilder *builder, IrValue *mask, IrValue *sets)
{
    return ir_is_number(sets, 0) ? sets : ir_select(builder, mask, sets, ir_index(builder, 0));
}

static IrValue *of_elementwise(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrShape shape = {0};
    for (size_t i = 0; i < op->operands.count; i++)
        shape = op->operands.items[i]->type->rank ? ir_shape(builder, value_of(patterner, op, i)) : shape;
    IrValue *total = ir_index(builder, 0);
    if (op->code == IR_SELECT && is_known(patterner, op->operands.items[0])) {
        total = ir_select(builder, value_of(patterner, op, 0), sets_of(patterner, op, 1),
                          sets_of(patterner, op, 2));
    } else if (ir_type_is_differentiable(op->results.items[0]->type)) {
        for (size_t i = 0; i < op->operands.count; i++)
            if (!ir_is_number(sets_of(patterner, op, i), 0))
                total = sets_union(builder, total, sets_of(patterner, op, i));
        for (size_t i = 0; i < 2 && (op->code == IR_MULTIPLY || op->code == IR_SCALE); i++)
            if (is_known(patterner, op->operands.items[i]))
                total = masked(builder, mask_of_factor(patterner, op, i), total);
    }
    return ir_broadcast(builder, total, shape);
}

/* Along the sum, one term at a time, so that the zeros of a known side count. */
static IrValue *of_product_with_known(const Patterner *patterner, const IrOp *op, size_t known, IrShape shape)
{
    IrBuilder *builder = patterner->builder;
    IrValue *sides[2];
    sides[known] = mask_of_factor(patterner, op, known);
    sides[!known] = sets_of(patterner, op, !known);
    IrValue *empty = ir_zeros(builder, IR_I64, shape), *terms = ir_dim(builder, sides[0], shape.rank - 1);
    if (ir_is_number(sides[!known], 0))
        return empty;
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(empty));
    for (int i = 0; i < 2; i++) {
        IrSlice slice = ir_slice_whole(builder, sides[i]);
        slice.starts[shape.rank - 1 - i] = body->parameters.items[0];
        slice.sizes[shape.rank - 1 - i] = ir_index(builder, 1);
        sides[i] = ir_broadcast(builder, ir_slice(builder, sides[i], &slice), shape);
    }
    IrValue *total =
        sets_union(builder, body->parameters.items[1], masked(builder, sides[known], sides[!known]));
    ir_region_end(builder, IR_VALUES(ir_bool(builder, true), total));
    return ir_loop(builder, terms, IR_VALUES(empty), body).items[0];
}

static IrValue *of_product(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrShape shape = ir_shape(builder, value_of(patterner, op, 0));
    int last = shape.rank - 1;
    shape.sizes[last] = ir_dim(builder, value_of(patterner, op, 1), last);
    IrValue *lines[2];
    for (size_t i = 0; i < 2; i++) {
        if (is_known(patterner, op->operands.items[i]))
            return of_product_with_known(patterner, op, i, shape);
    }
    for (int i = 0; i < 2; i++) {
        IrValue *line = sets_reduce(builder, sets_of(patterner, op, (size_t)i), 1U << (last - i));
        lines[i] = ir_broadcast(builder, ir_unsqueeze(builder, line, last - i), shape);
    }
    return sets_union(builder, lines[0], lines[1]);
}

/* The unions over each window along the first axis, which moves to the end. What lies outside is read from
 * an empty row after the last. */
static IrValue *over_windows(IrBuilder *builder, IrValue *sets, IrWindows windows, IrValue *taps)
{
    IrShape shape = ir_shape(builder, sets);
    IrValue *length = shape.sizes[0], *zero = ir_index(builder, 0);
    shape.sizes[0] = ir_add(builder, length, ir_index(builder, 1));
    IrSlice inside = ir_slice_whole(builder, sets);
    sets = ir_update(builder, IR_UPDATE, ir_zeros(builder, IR_I64, shape), sets, &inside);
    IrValue *starts = ir_multiply(builder, ir_iota(builder, windows.count), windows.stride);
    IrValue *places = ir_add(builder, ir_unsqueeze(builder, ir_subtract(builder, starts, windows.padding), 1),
                             ir_multiply(builder, ir_iota(builder, taps), windows.dilation));
    IrValue *rows = ir_binary(builder, IR_DIVIDE, places, windows.spacing);
    IrValue *is_row =
        ir_binary(builder, IR_AND, ir_binary(builder, IR_LESS_EQUAL, zero, places),
                  ir_binary(builder, IR_EQUAL, ir_multiply(builder, rows, windows.spacing), places));
    rows = ir_select(builder, is_row, ir_binary(builder, IR_MINIMUM, rows, length), length);
    return ir_permute(builder, sets_reduce(builder, ir_gather(builder, sets, rows), 1U << 1),
                      (int[]){1, 2, 3, 0});
}

static IrValue *of_convolution(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrConvolution convolution = ir_convolution_of(ir_mapped_all(&patterner->rewriter, op->operands), IR_I64);
    IrShape kernels = ir_shape(builder, convolution.kernels);
    IrValue *sets =
        ir_permute(builder, sets_reduce(builder, sets_of(patterner, op, 0), 1U << 2), (int[]){2, 3, 0, 1});
    for (int axis = 0; axis < 2; axis++)
        sets = over_windows(builder, sets, convolution.axes[axis], kernels.sizes[3 + axis]);
    IrShape shape = ir_shape_with(ir_shape(builder, sets), 2, kernels.sizes[1]);
    IrValue *by_kernels = sets_reduce(builder, sets_of(patterner, op, 1), 7U << 2);
    by_kernels = ir_unsqueeze(builder, ir_unsqueeze(builder, by_kernels, 2), 3);
    return sets_union(builder, ir_broadcast(builder, ir_unsqueeze(builder, sets, 2), shape),
                      ir_broadcast(builder, by_kernels, shape));
}

static IrValue *of_scan(IrBuilder *builder, IrValue *sets, int axis)
{
    IrValue *one = ir_index(builder, 1), *steps = ir_subtract(builder, ir_dim(builder, sets, axis), one);
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(sets));
    IrValue *running = body->parameters.items[1];
    IrSlice slice = ir_slice_whole(builder, running);
    slice.starts[axis] = body->parameters.items[0];
    slice.sizes[axis] = one;
    IrValue *before = ir_slice(builder, running, &slice);
    slice.starts[axis] = ir_add(builder, slice.starts[axis], one);
    IrValue *total = sets_union(builder, before, ir_slice(builder, running, &slice));
    ir_region_end(builder,
                  IR_VALUES(ir_bool(builder, true), ir_update(builder, IR_UPDATE, running, total, &slice)));
    return ir_loop(builder, steps, IR_VALUES(sets), body).items[0];
}

static IrValue *of_fold(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValue *windows = sets_of(patterner, op, 0);
    int axis = (int)op->attributes.integer, last = windows->type->rank - 1;
    IrShape shape = ir_shape_without(ir_shape(builder, windows), last);
    shape.sizes[axis] = value_of(patterner, op, 1);
    IrValue *positions = ir_window(builder, sets_positions(builder, shape), axis,
                                   ir_dim(builder, windows, last), value_of(patterner, op, 2));
    IrSlice used = ir_slice_whole(builder, windows);
    return sets_scatter(builder, ir_zeros(builder, IR_I64, shape), ir_slice(builder, positions, &used),
                        windows);
}

/* The part that an op reads or writes, but the whole of each axis on which its start is unknown. */
typedef struct Reach {
    IrSlice slice;
    IrShape shape;    /* of the part itself */
    unsigned unknown; /* a bit for each such axis */
} Reach;

static Reach reach_of(const Patterner *patterner, const IrOp *op, IrValue *sets)
{
    IrBuilder *builder = patterner->builder;
    IrValues starts = positions_of(op);
    IrSlice whole = ir_slice_whole(builder, sets);
    Reach reach = {whole, .shape.rank = sets->type->rank};
    bool is_element = op->code == IR_EXTRACT || op->code == IR_INSERT;
    if (!is_element)
        reach.slice =
            ir_slice_of(builder, &(IrOp){.code = op->code,
                                         .operands = ir_mapped_all(&patterner->rewriter, op->operands)});
    for (int axis = 0; axis < reach.shape.rank; axis++) {
        reach.slice.starts[axis] = ir_mapped(&patterner->rewriter, starts.items[axis]);
        reach.slice.sizes[axis] = is_element ? ir_index(builder, 1) : reach.slice.sizes[axis];
        reach.shape.sizes[axis] = reach.slice.sizes[axis];
        if (is_known(patterner, starts.items[axis]))
            continue;
        reach.unknown |= 1U << axis;
        reach.slice.starts[axis] = whole.starts[axis];
        reach.slice.steps[axis] = whole.steps[axis];
        reach.slice.sizes[axis] = whole.sizes[axis];
    }
    return reach;
}

/* The unions along the axes in `mask`, which stay, with size 1. */
static IrValue *reduced_in_place(IrBuilder *builder, IrValue *sets, unsigned mask)
{
    sets = sets_reduce(builder, sets, mask);
    for (int axis = 0; axis < IR_MAX_RANK; axis++)
        sets = mask >> axis & 1 ? ir_unsqueeze(builder, sets, axis) : sets;
    return sets;
}

static IrValue *of_read(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValue *sets = sets_of(patterner, op, 0);
    Reach reach = reach_of(patterner, op, sets);
    if (op->code == IR_EXTRACT && !reach.unknown)
        return ir_extract(builder, sets, ir_mapped_all(&patterner->rewriter, positions_of(op)));
    IrValue *part = reduced_in_place(builder, ir_slice(builder, sets, &reach.slice), reach.unknown);
    return op->code == IR_EXTRACT ? ir_reshape(builder, part, (IrShape){0})
                                  : ir_broadcast(builder, part, reach.shape);
}

static IrValue *of_write(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValue *sets = sets_of(patterner, op, 0), *part = sets_of(patterner, op, 1);
    Reach reach = reach_of(patterner, op, sets);
    bool adds = op->code == IR_UPDATE_ADD || reach.unknown || patterner->is_weak[op->results.items[0]->id];
    if (adds && ir_is_number(part, 0))
        return sets;
    if (op->code == IR_INSERT && !reach.unknown) {
        IrValues indices = ir_mapped_all(&patterner->rewriter, positions_of(op));
        part = adds ? sets_union(builder, ir_extract(builder, sets, indices), part) : part;
        return ir_insert(builder, sets, part, indices);
    }
    if (adds) {
        IrValue *old = ir_slice(builder, sets, &reach.slice);
        part = part->type->rank ? reduced_in_place(builder, part, reach.unknown) : part;
        part = sets_union(builder, old, ir_broadcast(builder, part, ir_shape(builder, old)));
    }
    return ir_update(builder, IR_UPDATE, sets, part, &reach.slice);
}

static IrValue *of_gather(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValue *table = sets_of(patterner, op, 0), *indices = value_of(patterner, op, 1);
    if (is_known(patterner, op->operands.items[1]))
        return ir_gather(builder, table, indices);
    return ir_gather(builder, reduced_in_place(builder, table, 1),
                     ir_zeros(builder, IR_I64, ir_shape(builder, indices)));
}

static IrValue *of_scatter(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValue *table = sets_of(patterner, op, 0), *indices = value_of(patterner, op, 1);
    IrValue *rows = sets_of(patterner, op, 2);
    IrShape shape = ir_shape(builder, table);
    if (is_known(patterner, op->operands.items[1]))
        return sets_scatter(builder, table, ir_gather(builder, sets_positions(builder, shape), indices),
                            rows);
    IrValue *any_row = sets_reduce(builder, rows, (1U << indices->type->rank) - 1);
    return sets_union(builder, table, ir_broadcast(builder, any_row, shape));
}

/* The op itself, with sets for the operands from `first` to `last`. */
static IrValues moved(const Patterner *patterner, const IrOp *op, size_t first, size_t last)
{
    IrBuilder *builder = patterner->builder;
    IrValues operands = ir_mapped_all(&patterner->rewriter, op->operands);
    for (size_t i = first; i <= last; i++)
        operands.items[i] = sets_of(patterner, op, i);
    IrValue result = {.type = sets_type(builder->module, op->results.items[0]->type, KNOWS_SHAPE)};
    if (op->code == IR_LIST_SET)
        operands.items[2] = sets_of(patterner, op, 2);
    IrOp copy = {
        .code = op->code, .operands = operands, .results = IR_VALUES(&result), .attributes = op->attributes};
    return ir_rebuild(builder, &copy, operands);
}

static IrValue *of_unknown(const Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return of_elementwise(patterner, op);
    if (ir_op_has(op, IR_TRAIT_REDUCES))
        return sets_reduce(builder, sets_of(patterner, op, 0), (unsigned)op->attributes.integer);
    switch (op->code) {
    case IR_MATMUL: return of_product(patterner, op);
    case IR_CONVOLVE: return of_convolution(patterner, op);
    case IR_SCAN: return of_scan(builder, sets_of(patterner, op, 0), (int)op->attributes.integer);
    case IR_FOLD: return of_fold(patterner, op);
    case IR_ARGSORT: return ir_zeros(builder, IR_I64, ir_shape(builder, value_of(patterner, op, 0)));
    case IR_EXTRACT:
    case IR_SLICE: return of_read(patterner, op);
    case IR_INSERT:
    case IR_UPDATE:
    case IR_UPDATE_ADD: return of_write(patterner, op);
    case IR_GATHER: return of_gather(patterner, op);
    case IR_SCATTER_ADD: return of_scatter(patterner, op);
    case IR_PACK:
    case IR_LIST_APPEND: return moved(patterner, op, 0, op->operands.count - 1).items[0];
    case IR_LIST_FILL: return moved(patterner, op, 1, 1).items[0];
    default: return moved(patterner, op, 0, 0).items[0];
    }
}

IrValues pattern_of_op(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValues results = {0};
    const IrValue *result = op->results.items[0];
    Knowledge knowledge = knowledge_of(patterner->study, result);
    IrValues operands = ir_mapped_all(&patterner->rewriter, op->operands);
    if (op->code == IR_LIST_TAKE) {
        /* The item stays, since the write that fills its place may not be valid. */
        VECTOR_PUSH(builder->arena, &results, operands.items[0]);
        VECTOR_PUSH(builder->arena, &results, ir_list_get(builder, operands.items[0], operands.items[1]));
    } else if (op->code == IR_UNDEFINED) {
        VECTOR_PUSH(builder->arena, &results,
                    sets_unmade(builder, sets_type(builder->module, result->type, knowledge), knowledge));
    } else if (op->code == IR_ALLOCATE) {
        IrValue *tensor = ir_rebuild(builder, op, operands).items[0];
        VECTOR_PUSH(builder->arena, &results,
                    ir_zeros(builder, result->type->element, ir_shape(builder, tensor)));
    } else if (knowledge == KNOWS_VALUE) {
        results = ir_rebuild(builder, op, operands);
    } else {
        VECTOR_PUSH(builder->arena, &results, of_unknown(patterner, op));
    }
    return results;
}

/* The union of the sets of all that an op reads. */
static IrValue *all_read_by(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValues read = ir_uses(builder->arena, op);
    IrValue *all = ir_index(builder, 0);
    for (size_t i = 0; i < read.count; i++)
        if (ir_type_is_differentiable(read.items[i]->type))
            all = sets_union(builder, all, pattern_value(patterner, read.items[i], KNOWS_NOTHING));
    return all;
}

IrValues pattern_of_opaque(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValues results = {0};
    IrValue *all = NULL, *empty = ir_index(builder, 0);
    for (size_t i = 0; i < op->results.count; i++) {
        const IrValue *result = op->results.items[i];
        bool carries = ir_type_is_differentiable(result->type);
        if (carries && !all)
            all = all_read_by(patterner, op);
        IrShape shape = {.rank =
                             knowledge_of(patterner->study, result) == KNOWS_SHAPE ? result->type->rank : 0};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.sizes[axis] = ir_index(builder, result->type->dims[axis]);
        VECTOR_PUSH(builder->arena, &results, ir_broadcast(builder, carries ? all : empty, shape));
    }
    return results;
}
