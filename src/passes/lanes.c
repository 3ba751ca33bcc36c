#include "passes/lanes.h"

#include "ir/rewrite.h"

enum { LANES = 32, FEWEST_TURNS = 16, MOST_OPS = 20000, DEEPEST_CALL = 8 };

/* A new value varies between lanes exactly when it has one axis more than the old one. */
typedef struct Widener {
    IrBuilder *builder;
    IrValue *lanes;
    bool has_failed;
    bool is_speculating; /* inside an arm that some lanes do not take */
    int ops_left, calls_left;
} Widener;

static bool varies(const IrRewriter *rewriter, IrValue *old)
{
    return ir_mapped(rewriter, old)->type->rank > old->type->rank;
}

static bool any_varies(const IrRewriter *rewriter, IrValues old)
{
    bool any = false;
    for (size_t i = 0; i < old.count; i++)
        any |= varies(rewriter, old.items[i]);
    return any;
}

static bool fits_in_lanes(const IrValue *old)
{
    return old->type->kind == IR_TYPE_SCALAR ||
           (ir_type_is_small(old->type) && old->type->rank < IR_MAX_RANK - 1);
}

static IrShape with_lanes(const Widener *widener, const IrType *type)
{
    IrShape shape = {.rank = type->rank + 1};
    for (int axis = 0; axis < type->rank; axis++)
        shape.sizes[axis] = ir_index(widener->builder, type->dims[axis]);
    shape.sizes[type->rank] = widener->lanes;
    return shape;
}

/* `value`, which stands for one of type `old`, in a form that broadcasts against lanes. */
static IrValue *aligned(const Widener *widener, IrValue *value, const IrType *old)
{
    return old->rank && value->type->rank == old->rank ? ir_unsqueeze(widener->builder, value, old->rank)
                                                       : value;
}

static IrValue *widened(const Widener *widener, IrValue *value, const IrType *old)
{
    return ir_broadcast(widener->builder, aligned(widener, value, old), with_lanes(widener, old));
}

static IrValue *rotated(IrBuilder *builder, IrValue *x, int by)
{
    int axes[IR_MAX_RANK] = {0};
    for (int axis = 0; axis < x->type->rank; axis++)
        axes[axis] = (axis + by) % x->type->rank;
    return ir_permute(builder, x, axes);
}

static IrValue *rows_in_lanes(IrBuilder *builder, IrValue *table, IrValue *indices)
{
    return rotated(builder, ir_gather(builder, table, indices), 1);
}

/* The part of a widened tensor that a slice, an update, an extract or an insert names. */
static IrSlice part_in_lanes(const Widener *widener, const IrOp *op, IrValues operands)
{
    IrBuilder *builder = widener->builder;
    int rank = op->operands.items[0]->type->rank;
    IrValue **numbers = operands.items + (ir_op_has(op, IR_TRAIT_WRITES) ? 2 : 1);
    bool is_element = op->code == IR_EXTRACT || op->code == IR_INSERT;
    const IrType *part = (op->code == IR_SLICE ? op->results.items[0] : op->operands.items[1])->type;
    IrSlice slice = {0};
    for (int axis = 0; axis <= rank; axis++) {
        slice.starts[axis] = axis < rank ? numbers[axis] : ir_index(builder, 0);
        slice.steps[axis] = axis < rank && !is_element ? numbers[rank + axis] : ir_index(builder, 1);
        slice.sizes[axis] =
            axis == rank ? widener->lanes : ir_index(builder, is_element ? 1 : part->dims[axis]);
    }
    return slice;
}

static IrValue *widen_read(const IrRewriter *rewriter, const IrOp *op, IrValues operands)
{
    const Widener *widener = rewriter->context;
    IrBuilder *builder = widener->builder;
    IrValue *source = operands.items[0];
    IrSlice slice = part_in_lanes(widener, op, operands);
    if (any_varies(rewriter, ir_values_from(op->operands, 2)))
        return NULL;
    if (varies(rewriter, op->operands.items[1])) {
        /* Each lane reads its own row of a tensor from outside. */
        if (varies(rewriter, op->operands.items[0]) || !ir_is_number(slice.sizes[0], 1) ||
            widener->is_speculating || source->type->rank == IR_MAX_RANK)
            return NULL;
        source = ir_unsqueeze(builder, rows_in_lanes(builder, source, operands.items[1]), 0);
        slice.starts[0] = ir_index(builder, 0);
    }
    return ir_reshape(builder, ir_slice(builder, source, &slice),
                      with_lanes(widener, op->results.items[0]->type));
}

static IrValue *widen_pack(const Widener *widener, const IrOp *op, IrValues operands)
{
    IrBuilder *builder = widener->builder;
    const IrType *type = op->results.items[0]->type;
    IrValue *rows = ir_allocate(builder, type->element,
                                (IrShape){2, {ir_index(builder, ir_type_count(type)), widener->lanes}});
    for (size_t i = 0; i < operands.count; i++)
        rows = ir_update_row(builder, IR_UPDATE, rows, ir_index(builder, (int64_t)i), operands.items[i]);
    return ir_reshape(builder, rows, with_lanes(widener, type));
}

/* An op with one result and an operand that varies; NULL if it has no form in lanes. */
static IrValue *widen_value(const IrRewriter *rewriter, const IrOp *op, IrValues operands)
{
    const Widener *widener = rewriter->context;
    IrBuilder *builder = widener->builder;
    const IrType *type = op->results.items[0]->type;
    IrValue *x = operands.items[0];
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE)) {
        for (size_t i = 0; i < operands.count; i++)
            operands.items[i] = aligned(widener, operands.items[i], op->operands.items[i]->type);
        return widened(widener, ir_rebuild(builder, op, operands).items[0], type);
    }
    if (op->code == IR_SLICE || op->code == IR_EXTRACT)
        return widen_read(rewriter, op, operands);
    if (op->code == IR_PACK)
        return widen_pack(widener, op, operands);
    if (op->code == IR_INSERT || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD) {
        if (any_varies(rewriter, ir_values_from(op->operands, 2)) || !fits_in_lanes(op->operands.items[1]))
            return NULL;
        IrSlice slice = part_in_lanes(widener, op, operands);
        return ir_update(builder, op->code == IR_INSERT ? IR_UPDATE : op->code, widened(widener, x, type),
                         aligned(widener, operands.items[1], op->operands.items[1]->type), &slice);
    }
    if (any_varies(rewriter, ir_values_from(op->operands, 1)))
        return NULL;
    if (ir_op_has(op, IR_TRAIT_REDUCES))
        return ir_reduce(builder, op->code, x, (unsigned)op->attributes.integer);
    IrAttributes attributes = op->attributes;
    attributes.axes[type->rank] = type->rank;
    switch (op->code) {
    case IR_BROADCAST: return ir_broadcast(builder, x, with_lanes(widener, type));
    case IR_RESHAPE: return ir_reshape(builder, x, with_lanes(widener, type));
    case IR_PERMUTE: return ir_permute(builder, x, attributes.axes);
    case IR_SCAN: return ir_scan(builder, x, (int)attributes.integer);
    default: return NULL;
    }
}

static bool widen_values(const Widener *widener, IrValues values, IrValues old, const bool *wanted)
{
    for (size_t i = 0; i < values.count; i++) {
        if (wanted[i] && !fits_in_lanes(old.items[i]))
            return false;
        if (wanted[i])
            values.items[i] = widened(widener, values.items[i], old.items[i]->type);
    }
    return true;
}

/* Where the lanes disagree on the condition, both arms run and each lane selects. */
static bool widen_divergent_if(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    bool was_speculating = widener->is_speculating;
    widener->is_speculating = true;
    IrValues chosen = ir_copy_region(rewriter, op->regions[0], IR_NO_VALUES);
    IrValues otherwise = ir_copy_region(rewriter, op->regions[1], IR_NO_VALUES);
    widener->is_speculating = was_speculating;
    for (size_t i = 0; i < op->results.count; i++) {
        const IrType *type = op->results.items[i]->type;
        if (widener->has_failed || !fits_in_lanes(op->results.items[i]))
            return false;
        chosen.items[i] = widened(widener,
                                  ir_select(widener->builder, ir_mapped(rewriter, op->operands.items[0]),
                                            aligned(widener, chosen.items[i], type),
                                            aligned(widener, otherwise.items[i], type)),
                                  type);
    }
    ir_bind(rewriter, op->results, chosen);
    return true;
}

static bool widen_if(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    IrBuilder *builder = widener->builder;
    if (varies(rewriter, op->operands.items[0]))
        return widen_divergent_if(rewriter, op);
    IrRegion *arms[2];
    bool *wanted = ARENA_ARRAY(builder->arena, bool, op->results.count);
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_region_end(builder, ir_copy_region(rewriter, op->regions[arm], IR_NO_VALUES));
        for (size_t i = 0; i < op->results.count; i++)
            wanted[i] |= arms[arm]->yields.items[i]->type->rank > op->results.items[i]->type->rank;
    }
    for (int arm = 0; arm < 2 && !widener->has_failed; arm++) {
        builder->region = arms[arm];
        widener->has_failed |= !widen_values(widener, arms[arm]->yields, op->results, wanted);
        builder->region = arms[arm]->parent;
    }
    if (!widener->has_failed)
        ir_bind(rewriter, op->results,
                ir_if(builder, ir_mapped(rewriter, op->operands.items[0]), arms[0], arms[1]));
    return !widener->has_failed;
}

/* Floats are taken to vary, and counters not to unless they start so. */
static bool widen_loop(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    IrBuilder *builder = widener->builder;
    IrValues initial = ir_mapped_all(rewriter, ir_values_from(op->operands, 1));
    bool *wanted = ARENA_ARRAY(builder->arena, bool, initial.count);
    for (size_t i = 0; i < initial.count; i++) {
        wanted[i] = ir_type_is_differentiable(op->results.items[i]->type) ||
                    varies(rewriter, op->operands.items[i + 1]);
        if (!wanted[i])
            initial.items[i] = ir_cast(builder, initial.items[i], op->results.items[i]->type);
    }
    if (varies(rewriter, op->operands.items[0]) || !widen_values(widener, initial, op->results, wanted))
        return false;
    IrRegion *body = ir_loop_begin(builder, initial);
    IrValues yields = ir_copy_region(rewriter, op->regions[0], body->parameters);
    bool agrees =
        !widener->has_failed && widen_values(widener, ir_values_from(yields, 1), op->results, wanted);
    for (size_t i = 0; i < yields.count; i++)
        agrees &= yields.items[i]->type->rank == body->parameters.items[i]->type->rank;
    ir_region_end(builder, yields);
    if (agrees)
        ir_bind(rewriter, op->results,
                ir_loop(builder, ir_mapped(rewriter, op->operands.items[0]), initial, body));
    return agrees;
}

static bool widen_call(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    const IrFunction *callee = op->attributes.callee;
    if (callee == widener->builder->function || !widener->calls_left)
        return false;
    IrRewriter inner = ir_rewriter(widener->builder, callee->value_count);
    inner.hook = rewriter->hook;
    inner.context = widener;
    inner.call_site = widener->builder->span;
    widener->calls_left--;
    ir_bind(rewriter, op->results,
            ir_copy_region(&inner, callee->body, ir_mapped_all(rewriter, op->operands)));
    widener->calls_left++;
    return true;
}

/* What lies on the heap may be absent where the arm is not taken. */
static bool can_speculate(const IrOp *op)
{
    for (size_t i = 0; i < op->operands.count; i++)
        if (op->code != IR_CALL && ir_type_is_counted(op->operands.items[i]->type))
            return false;
    bool divides = op->code == IR_DIVIDE || op->code == IR_REMAINDER;
    return !ir_op_has_effect(op) && op->code != IR_LOOP &&
           !(divides && ir_element_is_integer(op->results.items[0]->type->element));
}

static bool try_to_widen(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    if (widener->ops_left-- <= 0 || op->code == IR_MAP || op->code == IR_RUNTIME ||
        (widener->is_speculating && !can_speculate(op)))
        return false;
    if (op->code == IR_IF)
        return widen_if(rewriter, op);
    if (op->code == IR_LOOP)
        return widen_loop(rewriter, op);
    if (op->code == IR_CALL)
        return widen_call(rewriter, op);
    if (!any_varies(rewriter, op->operands)) {
        ir_copy_op(rewriter, op);
        return true;
    }
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    if (op->code == IR_CHECK) {
        operands.items[0] = widened(widener, operands.items[0], op->operands.items[0]->type);
        ir_rebuild(widener->builder, op, operands);
        return true;
    }
    IrValue *value = op->results.count == 1 && fits_in_lanes(op->results.items[0])
                         ? widen_value(rewriter, op, operands)
                         : NULL;
    if (value)
        ir_bind(rewriter, op->results, IR_VALUES(value));
    return value != NULL;
}

/* After a failure the walk runs on to its end, binding placeholders, and all that it built is dropped. */
static bool widen_op(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    if (!widener->has_failed && !try_to_widen(rewriter, op))
        widener->has_failed = true;
    for (size_t i = 0; widener->has_failed && i < op->results.count; i++)
        rewriter->map[op->results.items[i]->id] =
            ir_placeholder(widener->builder, op->results.items[i]->type);
    return true;
}

static IrValue *without_spare_lanes(IrBuilder *builder, IrValue *blocks, IrValue *count)
{
    IrShape shape = ir_shape(builder, blocks);
    shape.sizes[1] = ir_multiply(builder, shape.sizes[0], shape.sizes[1]);
    IrValue *rows = ir_reshape(builder, blocks, ir_shape_without(shape, 0));
    IrSlice slice = ir_slice_whole(builder, rows);
    slice.sizes[0] = count;
    return ir_slice(builder, rows, &slice);
}

static bool widen_map(IrRewriter *outer, const IrOp *op)
{
    IrBuilder *builder = outer->builder;
    if (op->code != IR_MAP)
        return false;
    const IrRegion *old = op->regions[0];
    IrValues arguments = ir_mapped_all(outer, op->operands);
    IrValue *count = arguments.items[0];
    bool is_suitable = !(ir_is_constant(count) && count->integer < FEWEST_TURNS);
    for (size_t i = 0; i < old->parameters.count; i++)
        is_suitable &= fits_in_lanes(old->parameters.items[i]);
    for (size_t i = 0; i < old->yields.count; i++)
        is_suitable &= fits_in_lanes(old->yields.items[i]);
    if (!is_suitable)
        return false;

    Span span = builder->span;
    Widener widener = {builder, ir_index(builder, LANES), .ops_left = MOST_OPS, .calls_left = DEEPEST_CALL};
    IrRewriter inner = *outer;
    inner.hook = widen_op;
    inner.context = &widener;
    IrValue *last = ir_subtract(builder, count, ir_index(builder, 1));
    IrValue *blocks = ir_binary(builder, IR_DIVIDE, ir_add(builder, last, widener.lanes), widener.lanes);
    IrRegion *body = ir_map_begin(builder, IR_NO_VALUES);
    IrValue *turns = ir_add(builder, ir_multiply(builder, body->parameters.items[0], widener.lanes),
                            ir_iota(builder, widener.lanes));
    /* The spare lanes of the last block repeat the last turn. */
    if (!ir_is_constant(count) || count->integer % LANES)
        turns = ir_binary(builder, IR_MINIMUM, turns, last);
    arguments.items[0] = turns;
    for (size_t i = 1; i < arguments.count; i++)
        arguments.items[i] = rows_in_lanes(builder, arguments.items[i], turns);
    IrValues rows = ir_copy_region(&inner, old, arguments);
    for (size_t i = 0; !widener.has_failed && i < rows.count; i++) {
        const IrType *type = old->yields.items[i]->type;
        rows.items[i] = rotated(builder, widened(&widener, rows.items[i], type), type->rank);
    }
    ir_region_end(builder, rows);
    builder->span = span;
    if (widener.has_failed)
        return false;
    IrValues results = ir_map(builder, blocks, IR_NO_VALUES, body);
    for (size_t i = 0; i < results.count; i++)
        ir_bind(outer, ir_values_part(op->results, i, 1),
                IR_VALUES(without_spare_lanes(builder, results.items[i], count)));
    return true;
}

void lanes_function(IrModule *module, IrFunction *function)
{
    ir_rewrite_function(module, function, widen_map, NULL);
}
