#include "ir/rewrite.h"

#include <assert.h>

#include "ir/builder_private.h"
#include "ir/callers.h"
#include "ir/convolution.h"
#include "ir/foreign.h"
#include "ir/grid.h"
#include "ir/kernel.h"
#include "ir/vectors.h"

IrRewriter ir_rewriter(IrBuilder *builder, uint32_t value_count)
{
    return (IrRewriter){.builder = builder, .map = ARENA_ARRAY(builder->arena, IrValue *, value_count)};
}

IrValue *ir_mapped(const IrRewriter *rewriter, IrValue *old)
{
    IrValue *fresh = ir_is_constant(old) ? old : rewriter->map[old->id];
    assert(fresh);
    return fresh;
}

IrValues ir_mapped_all(const IrRewriter *rewriter, IrValues old)
{
    IrValues fresh = {ARENA_ARRAY(rewriter->builder->arena, IrValue *, old.count), old.count, 0};
    for (size_t i = 0; i < old.count; i++)
        fresh.items[i] = ir_mapped(rewriter, old.items[i]);
    return fresh;
}

void ir_bind(IrRewriter *rewriter, IrValues old, IrValues fresh)
{
    assert(old.count == fresh.count);
    for (size_t i = 0; i < old.count; i++) {
        IrValue *value = fresh.items[i];
        rewriter->map[old.items[i]->id] = value;
        if (value && !value->name && !ir_is_constant(value))
            value->name = old.items[i]->name;
    }
}

static IrShape shape_from(IrValues sizes)
{
    IrShape shape = {.rank = (int)sizes.count};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = sizes.items[axis];
    return shape;
}

/* A cast keeps what it knew and gains what its operand knows now. */
static IrValue *rebuild_cast(IrBuilder *builder, const IrType *type, IrValue *x)
{
    IrShape shape = ir_shape(builder, x);
    for (int axis = 0; axis < shape.rank; axis++)
        if (type->dims[axis] != IR_DYNAMIC)
            shape.sizes[axis] = ir_index(builder, type->dims[axis]);
    return ir_cast(builder, x, ir_shape_type(builder, type->element, shape));
}

static IrValue *rebuild_elementwise(IrBuilder *builder, const IrOp *op, IrValue **operands)
{
    IrElement element = op->results.items[0]->type->element;
    if (op->code == IR_CONVERT)
        return ir_convert(builder, operands[0], element);
    if (op->code == IR_BITCAST)
        return ir_bitcast(builder, operands[0], element);
    if (op->code == IR_SELECT)
        return ir_select(builder, operands[0], operands[1], operands[2]);
    if (op->operands.count == 3)
        return ir_dot(builder, op->code, operands[0], operands[1], operands[2]);
    if (op->code == IR_REQUIRE && operands[0]->type->rank)
        return ir_append_shaped(builder, IR_REQUIRE, IR_VALUES(operands[0]), IR_BOOL,
                                ir_shape(builder, operands[0]), &op->attributes);
    if (op->code == IR_REQUIRE) {
        ir_check(builder, operands[0], op->attributes.text, IR_NO_VALUES);
        return operands[0];
    }
    if (op->operands.count == 1)
        return ir_unary(builder, op->code, operands[0]);
    return ir_binary(builder, op->code, operands[0], operands[1]);
}

/* NULL for an op whose types do not follow from its operands, or that has several results. */
static IrValue *rebuild_one(IrBuilder *builder, const IrOp *op, IrValues operands)
{
    IrValue **x = operands.items;
    int axis = (int)op->attributes.integer;
    if (!operands.count || op->results.count != 1)
        return NULL;
    const IrType *type = op->results.items[0]->type;
    if (op->code == IR_LOAD)
        return ir_load_lanes(builder, x[0], x[1], type->lanes);
    if (op->code == IR_LANE)
        return ir_lane(builder, x[0], axis);
    if (op->code == IR_VECTOR && operands.count > 1)
        return ir_vector(builder, operands);
    if (op->code == IR_SHUFFLE)
        return ir_shuffle(builder, x[0], x[1], op->attributes.text, type->lanes);
    if (type->lanes)
        return NULL;
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return rebuild_elementwise(builder, op, x);
    if (ir_op_has(op, IR_TRAIT_REDUCES))
        return ir_reduce(builder, op->code, x[0], (unsigned)op->attributes.integer);
    IrSlice slice = {0};
    if (op->code == IR_SLICE || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD)
        slice = ir_slice_of(builder, &(IrOp){.code = op->code, .operands = operands});
    switch (op->code) {
    case IR_PACK: return ir_pack(builder, type, operands);
    case IR_ALLOCATE: return ir_allocate(builder, type->element, shape_from(operands));
    case IR_PUT: return ir_append_one(builder, IR_PUT, operands, x[0]->type, NULL);
    case IR_IOTA: return ir_iota(builder, x[0]);
    case IR_DIM: return ir_dim(builder, x[0], axis);
    case IR_BROADCAST: return ir_broadcast(builder, x[0], shape_from(ir_values_from(operands, 1)));
    case IR_RESHAPE:
        if (op->attributes.integer)
            return rebuild_cast(builder, type, x[0]);
        return ir_reshape(builder, x[0], shape_from(ir_values_from(operands, 1)));
    case IR_PERMUTE: return ir_permute(builder, x[0], op->attributes.axes);
    case IR_SLICE: return ir_slice(builder, x[0], &slice);
    case IR_WINDOW: return ir_window(builder, x[0], axis, x[1], x[2]);
    case IR_FOLD: return ir_fold(builder, x[0], axis, x[1], x[2]);
    case IR_EXTRACT: return ir_extract(builder, x[0], ir_values_from(operands, 1));
    case IR_INSERT: return ir_insert(builder, x[0], x[1], ir_values_from(operands, 2));
    case IR_UPDATE:
    case IR_UPDATE_ADD: return ir_update(builder, op->code, x[0], x[1], &slice);
    case IR_GATHER: return ir_gather(builder, x[0], x[1]);
    case IR_SCATTER_ADD: return ir_scatter_add(builder, x[0], x[1], x[2]);
    case IR_SCAN: return ir_scan(builder, x[0], axis);
    case IR_ARGSORT: return ir_argsort(builder, x[0], type->rank - 1);
    case IR_MATMUL: return ir_matmul(builder, x[0], x[1]);
    case IR_CONVOLVE: {
        IrConvolution convolution = ir_convolution_of(operands, type->element);
        convolution.has_channels_last = op->attributes.integer;
        return ir_convolve(builder, convolution);
    }
    /* A list keeps its type, since later items may have other sizes than this one. */
    case IR_LIST_FILL: return ir_list_fill(builder, x[0], ir_cast(builder, x[1], type->item));
    case IR_LIST_LENGTH: return ir_list_length(builder, x[0]);
    case IR_LIST_GET: return ir_list_get(builder, x[0], x[1]);
    case IR_LIST_SET: return ir_list_set(builder, x[0], x[1], x[2]);
    case IR_LIST_APPEND: return ir_list_push(builder, x[0], x[1], (IrListEnd)op->attributes.integer);
    case IR_LIST_POP: return ir_list_pop(builder, x[0], (IrListEnd)op->attributes.integer);
    /* The leaves keep the types that `box_get` expects. */
    case IR_BOX_MAKE:
        return ir_box_make(builder,
                           ir_cast_all(builder, operands, ir_types_of(builder->arena, op->operands)));
    default: return NULL;
    }
}

IrValues ir_rebuild(IrBuilder *builder, const IrOp *op, IrValues operands)
{
    assert(!op->regions[0]);
    IrFunction *callee = op->attributes.callee;
    IrValues results = {0};
    IrValue *result = rebuild_one(builder, op, operands);
    if (result) {
        VECTOR_PUSH(builder->arena, &results, result);
    } else if (op->code == IR_CHECK) {
        ir_check(builder, operands.items[0], op->attributes.text, ir_values_from(operands, 1));
    } else if (op->code == IR_LOCAL) {
        const IrType *type = op->results.items[0]->type;
        VECTOR_PUSH(builder->arena, &results, ir_local(builder, type->element, type->dims[0]));
        results.items[0]->op->attributes = op->attributes;
    } else if (op->code == IR_BOX_GET) {
        results = ir_box_get(builder, operands.items[0], ir_types_of(builder->arena, op->results));
    } else if (op->attributes.foreign) {
        results = ir_foreign(builder, op->attributes.foreign, operands);
    } else if (op->code == IR_CALL) {
        results = ir_call(builder, callee, operands);
    } else if (ir_is_derivative(op->code)) {
        size_t count = callee->parameter_types.count;
        results = (op->code == IR_GRADIENT ? ir_gradient : ir_tangent)(
            builder, callee, ir_values_part(operands, 0, count), ir_values_from(operands, count),
            op->attributes.selected, op->attributes.integer);
    } else {
        results =
            ir_append(builder, op->code, operands, ir_types_of(builder->arena, op->results), &op->attributes)
                ->results;
    }
    return results;
}

static IrValues copy_if(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *condition = ir_mapped(rewriter, op->operands.items[0]);
    if (ir_is_constant(condition))
        return ir_copy_region(rewriter, op->regions[!condition->integer], IR_NO_VALUES);
    Span span = builder->span;
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_region_end(builder, ir_copy_region(rewriter, op->regions[arm], IR_NO_VALUES));
    }
    builder->span = span;
    return ir_if(builder, condition, arms[0], arms[1]);
}

/* A carried value that the body yields unchanged is not carried. */
static IrValues copy_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    const IrRegion *old = op->regions[0];
    IrValues arguments = ir_mapped_all(rewriter, op->operands);
    IrValue *bound = arguments.items[0];
    if (ir_is_constant(bound) && bound->integer <= 0)
        return ir_values_from(arguments, 1);
    if (ir_is_number(bound, 1)) {
        arguments.items[0] = ir_index(builder, 0);
        return ir_values_from(ir_copy_region(rewriter, old, arguments), 1);
    }
    Span span = builder->span;
    IrRegion *body = ir_loop_begin(builder, IR_NO_VALUES);
    IrValues initial = {0};
    arguments.items[0] = body->parameters.items[0];
    for (size_t i = 1; i < arguments.count; i++) {
        if (old->yields.items[i] == old->parameters.items[i])
            continue;
        VECTOR_PUSH(builder->arena, &initial, arguments.items[i]);
        arguments.items[i] = ir_region_parameter(builder, body, old->parameters.items[i]->type);
    }
    IrValues copied = ir_copy_region(rewriter, old, arguments);
    IrValues yields = {0};
    for (size_t i = 0; i < copied.count; i++)
        if (!i || arguments.items[i]->region == body)
            VECTOR_PUSH(builder->arena, &yields, copied.items[i]);
    ir_region_end(builder, yields);
    builder->span = span;
    IrValues carried = ir_loop(builder, bound, initial, body);
    VECTOR_LAST(&builder->region->ops)->attributes = op->attributes;
    for (size_t i = 1; i < arguments.count; i++)
        if (arguments.items[i]->region == body)
            arguments.items[i] = carried.items[arguments.items[i]->index - 1];
    return ir_values_from(arguments, 1);
}

static IrValues copy_map(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    Span span = builder->span;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    if (ir_is_number(operands.items[0], 1)) {
        operands.items[0] = ir_index(builder, 0);
        for (size_t i = 1; i < operands.count; i++)
            operands.items[i] = ir_row(builder, operands.items[i], operands.items[0]);
        IrValues rows = ir_copy_region(rewriter, op->regions[0], operands);
        for (size_t i = 0; i < rows.count; i++)
            rows.items[i] = ir_unsqueeze(builder, rows.items[i], 0);
        return rows;
    }
    IrRegion *body = ir_map_begin(builder, ir_values_from(operands, 1));
    ir_region_end(builder, ir_copy_region(rewriter, op->regions[0], body->parameters));
    builder->span = span;
    IrValues results = ir_map(builder, operands.items[0], ir_values_from(operands, 1), body);
    VECTOR_LAST(&builder->region->ops)->attributes = op->attributes;
    return results;
}

static IrValues copy_for(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    Span span = builder->span;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    IrValues initial = ir_values_from(operands, 2);
    int64_t count =
        ir_iterations(&(IrOp){.code = IR_FOR, .operands = operands, .attributes = op->attributes});
    if (count == 0)
        return initial;
    if (count == 1 && !ir_is_shared_out(op)) {
        operands.items[1] = operands.items[0];
        return ir_copy_region(rewriter, op->regions[0], ir_values_from(operands, 1));
    }
    IrValues yields = ir_copy_region(rewriter, op->regions[0], ir_for_begin(builder, initial)->parameters);
    builder->span = span;
    return ir_for_end(builder, operands.items[0], operands.items[1], initial, yields, &op->attributes);
}

/* Also a tiled matmul, whose epilogue has further parameters, or is absent. */
static IrValues copy_kernel(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    Span span = builder->span;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    IrValues tensors = ir_values_part(operands, 0, ir_written_count(op));
    const IrRegion *old = op->regions[0];
    IrRegion *body = old ? ir_kernel_begin(builder, tensors) : NULL;
    while (old && body->parameters.count < old->parameters.count)
        ir_region_parameter(builder, body, old->parameters.items[body->parameters.count]->type);
    IrValues yields = old ? ir_copy_region(rewriter, old, body->parameters) : IR_NO_VALUES;
    builder->span = span;
    if (op->code == IR_KERNEL)
        return ir_kernel_end(builder, tensors, VECTOR_LAST(&operands), yields, op->attributes.integer);
    if (old)
        ir_region_end(builder, yields);
    IrOp *copy =
        ir_append(builder, op->code, operands, ir_types_of(builder->arena, tensors), &op->attributes);
    copy->regions[0] = body;
    return copy->results;
}

static void take_span(IrRewriter *rewriter, const IrOp *op)
{
    rewriter->builder->span = ir_span_inlined(rewriter->builder->module, op->span, rewriter->call_site);
}

void ir_copy_op(IrRewriter *rewriter, const IrOp *op)
{
    take_span(rewriter, op);
    IrValues results;
    if (op->code == IR_IF)
        results = copy_if(rewriter, op);
    else if (op->code == IR_LOOP)
        results = copy_loop(rewriter, op);
    else if (op->code == IR_MAP)
        results = copy_map(rewriter, op);
    else if (op->code == IR_FOR)
        results = copy_for(rewriter, op);
    else if (op->code == IR_KERNEL || op->code == IR_TILED_MATMUL)
        results = copy_kernel(rewriter, op);
    else
        results = ir_rebuild(rewriter->builder, op, ir_mapped_all(rewriter, op->operands));
    ir_bind(rewriter, op->results, results);
}

void ir_copy_ops(IrRewriter *rewriter, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        take_span(rewriter, op);
        if (!rewriter->hook || !rewriter->hook(rewriter, op))
            ir_copy_op(rewriter, op);
    }
}

IrValues ir_copy_region(IrRewriter *rewriter, const IrRegion *region, IrValues arguments)
{
    ir_bind(rewriter, region->parameters, arguments);
    ir_copy_ops(rewriter, region);
    return ir_mapped_all(rewriter, region->yields);
}

IrValues ir_inline_call(const IrRewriter *rewriter, const IrFunction *callee, IrValues arguments)
{
    IrRewriter inner = ir_rewriter(rewriter->builder, callee->value_count);
    inner.hook = rewriter->hook;
    inner.context = rewriter->context;
    inner.call_site = rewriter->builder->span;
    return ir_copy_region(&inner, callee->body, arguments);
}

void ir_rewrite_function(IrModule *module, IrFunction *function, bool (*hook)(IrRewriter *, const IrOp *),
                         void *context)
{
    const IrRegion *old = function->body;
    uint32_t value_count = function->value_count;
    IrBuilder builder = ir_function_begin(module, function);
    for (size_t i = 0; i < old->parameters.count; i++)
        function->body->parameters.items[i]->is_buffer = old->parameters.items[i]->is_buffer;
    IrRewriter rewriter = ir_rewriter(&builder, value_count);
    rewriter.hook = hook;
    rewriter.context = context;
    ir_function_end(&builder, ir_copy_region(&rewriter, old, function->body->parameters));
}

typedef struct CaptureSearch {
    Arena *arena;
    const IrRegion *outside;
    Map seen;
    IrValues found;
} CaptureSearch;

static void note_captures(CaptureSearch *search, const IrRegion *region, IrValues used)
{
    for (size_t i = 0; i < used.count; i++) {
        IrValue *value = used.items[i];
        if (value->region == region || ir_is_constant(value) ||
            !ir_region_within(search->outside, value->region) || map_get_pointer(&search->seen, value))
            continue;
        map_put_pointer(search->arena, &search->seen, value, value);
        VECTOR_PUSH(search->arena, &search->found, value);
    }
}

/* What the host passes when it launches the op on a device. */
static IrValues grid_uses(Arena *arena, const IrOp *op)
{
    IrValues uses = {0};
    if (!op->grid || op->grid->refusal)
        return uses;
    VECTOR_PUSH(arena, &uses, op->grid->items);
    for (size_t i = 0; i < op->grid->arguments.count; i++)
        if (op->grid->arguments.items[i].value)
            VECTOR_PUSH(arena, &uses, op->grid->arguments.items[i].value);
    return uses;
}

static void search_regions(CaptureSearch *search, const IrOp *owner)
{
    for (int i = 0; i < 2 && owner->regions[i]; i++) {
        IR_EACH_OP (op, owner->regions[i]) {
            note_captures(search, owner->regions[i], op->operands);
            note_captures(search, owner->regions[i], grid_uses(search->arena, op));
            search_regions(search, op);
        }
        note_captures(search, owner->regions[i], owner->regions[i]->yields);
    }
}

IrValues ir_captures(Arena *arena, const IrOp *op)
{
    CaptureSearch search = {.arena = arena, .outside = op->regions[0] ? op->regions[0]->parent : NULL};
    search_regions(&search, op);
    return search.found;
}

IrValues ir_uses(Arena *arena, const IrOp *op)
{
    IrValues uses = ir_captures(arena, op);
    ir_values_extend(arena, &uses, op->operands);
    ir_values_extend(arena, &uses, grid_uses(arena, op));
    return uses;
}
