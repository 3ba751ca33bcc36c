/* Code for one lane. A tensor that it makes becomes its own array, so it must have a fixed size. An input is
 * read where it lies until it is written, and `own` has said which writes may be in place. Calls and inner
 * kernels are inlined.
 *
 *     %b = share %a                     %b = local
 *     %c = put %b, 2, %x         →      for 0, 6 (%i) { store %b, %i, (load %a, %i) }
 *                                       store %b, 2, %x
 */
#include <string.h>

#include "passes/grid/launch.h"

enum {
    MOST_ELEMENTS = 1 << 13, /* of a tensor: beyond this, a row has work enough for kernels of its own */
    MOST_STEPS = 64 * 64 * 64,
    MOST_OPS = 20000,
};

static const char *const not_numeric = "it uses text, a list or a map";
static const char *const not_fixed = "a tensor in it has a size that is known only at run time";

static IrValue *new_array(Launch *launch, const IrType *type)
{
    int64_t count = type->rank ? ir_type_count(type) : IR_DYNAMIC;
    grid_refuse(launch, !type->rank, not_numeric);
    grid_refuse(launch, count == IR_DYNAMIC, not_fixed);
    grid_refuse(launch, count > MOST_ELEMENTS, "its tensors are too large for one lane");
    return ir_local(&launch->builder, type->element, launch->grid->refusal ? 1 : count);
}

static void assign(Launch *launch, const IrType *type, IrValue *to, IrValue *from)
{
    IrBuilder *builder = &launch->builder;
    if (to == from)
        return;
    /* Other lanes are writing the rest of an output. */
    grid_refuse(launch, !grid_is_private(to) || (from->is_buffer && !grid_is_private(from)),
                "a row is not written in place");
    if (launch->grid->refusal)
        return;
    IrValue *i = grid_for_begin(builder);
    ir_store(builder, to, i, ir_load(builder, from, i));
    grid_for_end(builder, ir_index(builder, 0), ir_index(builder, ir_type_count(type)), IR_LOOP_SEQUENTIAL);
}

static IrValue *copy_of(Launch *launch, const IrType *type, IrValue *from)
{
    IrValue *array = new_array(launch, type);
    assign(launch, type, array, from);
    return array;
}

/* Memory in which `old`, which dies, can be written. */
static IrValue *take_over(IrRewriter *rewriter, IrValue *old)
{
    IrValue *value = ir_mapped(rewriter, old);
    return value->is_buffer || old->type->kind == IR_TYPE_SCALAR
               ? value
               : copy_of(rewriter->context, old->type, value);
}

static IrValues take_over_all(IrRewriter *rewriter, IrValues old)
{
    IrValues taken = {0};
    for (size_t i = 0; i < old.count; i++)
        VECTOR_PUSH(rewriter->builder->arena, &taken, take_over(rewriter, old.items[i]));
    return taken;
}

/* The elements of `old`, which lives on, as a value of this type. */
static IrValue *shared_as(IrRewriter *rewriter, const IrType *type, IrValue *old)
{
    IrValue *value = ir_mapped(rewriter, old);
    return value->is_buffer ? copy_of(rewriter->context, type, value) : value;
}

/* Those of `values` for which the old code has scalars. Only they pass through regions. */
static IrValues scalars_among(Arena *arena, IrValues values, IrValues old)
{
    IrValues scalars = {0};
    for (size_t i = 0; i < old.count; i++)
        if (old.items[i]->type->kind == IR_TYPE_SCALAR)
            VECTOR_PUSH(arena, &scalars, values.items[i]);
    return scalars;
}

static void replace_scalars(IrValues values, IrValues old, IrValues scalars)
{
    for (size_t i = 0, next = 0; i < old.count; i++)
        if (old.items[i]->type->kind == IR_TYPE_SCALAR)
            values.items[i] = scalars.items[next++];
}

static IrValues outline_if(IrRewriter *rewriter, const IrOp *op)
{
    Launch *launch = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    IrRegion *outside = builder->region;
    IrRegion *arms[2];
    IrValues yields[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        yields[arm] = ir_copy_region(rewriter, op->regions[arm], IR_NO_VALUES);
        ir_region_end(builder, scalars_among(builder->arena, yields[arm], op->results));
    }
    IrValues results = yields[0];
    for (size_t i = 0; i < results.count; i++) {
        const IrType *type = op->results.items[i]->type;
        if (type->kind == IR_TYPE_SCALAR || (type->rank && yields[0].items[i] == yields[1].items[i]))
            continue;
        IrValue *array = new_array(launch, type);
        for (int arm = 0; arm < 2; arm++) {
            builder->region = arms[arm];
            assign(launch, type, array, yields[arm].items[i]);
        }
        builder->region = outside;
        results.items[i] = array;
    }
    replace_scalars(results, op->results,
                    ir_if(builder, ir_mapped(rewriter, op->operands.items[0]), arms[0], arms[1]));
    return results;
}

/* The carried tensors change all at once, so a yield that is one of them is saved first. */
static void carry_on(Launch *launch, IrValues old, IrValues carried, IrValues next)
{
    for (size_t i = 0; i < old.count; i++)
        for (size_t other = 0; old.items[i]->type->rank && other < old.count; other++)
            if (other != i && next.items[i] == carried.items[other])
                next.items[i] = copy_of(launch, old.items[i]->type, next.items[i]);
    for (size_t i = 0; i < old.count; i++)
        if (old.items[i]->type->rank)
            assign(launch, old.items[i]->type, carried.items[i], next.items[i]);
}

static IrValues outline_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    const IrRegion *old = op->regions[0];
    IrValues state = take_over_all(rewriter, op->operands);
    IrValues initial = scalars_among(builder->arena, state, op->operands);
    IrRegion *body = ir_loop_begin(builder, ir_values_from(initial, 1));
    replace_scalars(state, op->operands, body->parameters);
    IrValues yields = ir_copy_region(rewriter, old, state);
    IrValues results = ir_values_from(state, 1);
    carry_on(rewriter->context, op->results, results, ir_values_from(yields, 1));
    ir_region_end(builder, scalars_among(builder->arena, yields, old->yields));
    replace_scalars(results, op->results,
                    ir_loop(builder, initial.items[0], ir_values_from(initial, 1), body));
    return results;
}

static IrValues outline_call(IrRewriter *rewriter, const IrOp *op)
{
    IrValues arguments = {0};
    for (size_t i = 0; i < op->operands.count; i++)
        VECTOR_PUSH(rewriter->builder->arena, &arguments,
                    shared_as(rewriter, op->operands.items[i]->type, op->operands.items[i]));
    return ir_inline_call(rewriter, op->attributes.callee, arguments);
}

/* A loop with no constant bound is taken to be short if it keeps to the lane's own arrays. */
static bool is_short(IrRewriter *rewriter, const IrOp *kernel)
{
    if (kernel->attributes.integer & IR_KERNEL_TINY)
        return true;
    IrValues uses = ir_uses(rewriter->builder->arena, kernel);
    bool keeps_to_own = true;
    for (size_t i = 0; i < uses.count; i++)
        keeps_to_own &= !uses.items[i]->type->rank || grid_is_private(ir_mapped(rewriter, uses.items[i]));
    return grid_count_steps(kernel->regions[0], keeps_to_own ? 1 : MOST_STEPS) <=
           (keeps_to_own ? MOST_STEPS : 4 * MOST_ELEMENTS);
}

static void run_chunks(IrRewriter *rewriter, const IrOp *kernel, IrValues buffers)
{
    IrBuilder *builder = rewriter->builder;
    IrValues arguments = ir_values_from(buffers, 0);
    VECTOR_PUSH(builder->arena, &arguments, grid_for_begin(builder));
    ir_copy_region(rewriter, kernel->regions[0], arguments);
    grid_for_end(builder, ir_index(builder, 0), ir_mapped(rewriter, VECTOR_LAST(&kernel->operands)),
                 IR_LOOP_PARALLEL);
}

static IrValues outline_inner_kernel(IrRewriter *rewriter, const IrOp *op)
{
    grid_refuse(rewriter->context, op->code == IR_KERNEL && !is_short(rewriter, op),
                "a kernel in it is too large for one lane");
    IrValues buffers = take_over_all(rewriter, ir_values_part(op->operands, 0, op->results.count));
    if (op->code == IR_KERNEL)
        run_chunks(rewriter, op, buffers);
    else
        product_in_lane(rewriter->context, rewriter, op, buffers);
    return buffers;
}

static IrValue *constant_element(IrBuilder *builder, const IrOp *data, int64_t offset)
{
    IrValue *tensor = data->results.items[0];
    if (!ir_element_is_half(tensor->type->element))
        return ir_load(builder, tensor, ir_index(builder, offset));
    uint16_t bits = 0;
    memcpy(&bits, data->attributes.text + (size_t)offset * sizeof bits, sizeof bits);
    return ir_bitcast(builder, ir_constant_integer(builder->module, IR_U16, bits), tensor->type->element);
}

/* `data` and `pack`. */
static IrValue *outline_elements(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    Launch *launch = rewriter->context;
    IrValue *array = new_array(launch, op->results.items[0]->type);
    for (int64_t i = 0; !launch->grid->refusal && i < array->type->dims[0]; i++)
        ir_store(builder, array, ir_index(builder, i),
                 op->code == IR_DATA ? constant_element(builder, op, i)
                                     : ir_mapped(rewriter, op->operands.items[i]));
    return array;
}

static IrValue *parameter_for(Launch *launch, IrValue *value)
{
    IrValues parameters = launch->builder.function->body->parameters;
    for (size_t i = launch->op->results.count; i < parameters.count; i++)
        if (launch->grid->arguments.items[i].value == value)
            return parameters.items[i];
    return grid_add_argument(launch, &launch->builder, (IrArgument){.value = value}, value->type);
}

/* Only the host knows a size, and only that of a tensor from outside: an input, or an output in any state. */
static IrValue *outline_dim(IrRewriter *rewriter, const IrOp *op)
{
    Launch *launch = rewriter->context;
    IrValue *tensor = op->operands.items[0];
    const IrValue *memory = ir_mapped(rewriter, tensor);
    for (size_t i = 0; i < launch->op->results.count; i++)
        if (memory == launch->builder.function->body->parameters.items[i])
            tensor = launch->grid->arguments.items[i].value;
    bool is_outside = ir_region_within(launch->host->region, tensor->region);
    grid_refuse(launch, !is_outside, not_fixed);
    if (!is_outside)
        return ir_index(&launch->builder, 0);
    IrTypes types = ir_types_of(launch->host->arena, op->results);
    return parameter_for(
        launch, ir_append(launch->host, IR_DIM, IR_VALUES(tensor), types, &op->attributes)->results.items[0]);
}

/* For an op that gives one tensor, or a size. NULL for any other. */
static IrValue *outline_tensor_op(IrRewriter *rewriter, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    switch (op->code) {
    case IR_ALLOCATE:
    case IR_UNDEFINED: return new_array(rewriter->context, op->results.items[0]->type);
    case IR_DATA:
    case IR_PACK: return outline_elements(rewriter, op);
    case IR_DIM: return outline_dim(rewriter, op);
    case IR_RESHAPE:
    case IR_SHARE: return shared_as(rewriter, op->results.items[0]->type, operands[0]);
    case IR_PUT: {
        IrValue *buffer = take_over(rewriter, operands[0]);
        ir_store(rewriter->builder, buffer, ir_mapped(rewriter, operands[1]),
                 ir_mapped(rewriter, operands[2]));
        return buffer;
    }
    default: return NULL;
    }
}

static size_t count_shown(const IrOp *check)
{
    size_t count = 0;
    for (size_t i = 1; i < check->operands.count; i++)
        count += check->operands.items[i]->type->kind == IR_TYPE_SCALAR &&
                 !ir_is_constant(check->operands.items[i]);
    return count;
}

/* After a refusal, the rest is skipped. */
static void bind_placeholders(IrRewriter *rewriter, const IrOp *op)
{
    for (size_t i = 0; i < op->results.count; i++)
        rewriter->map[op->results.items[i]->id] =
            ir_placeholder(rewriter->builder, op->results.items[i]->type);
}

static bool outline_op(IrRewriter *rewriter, const IrOp *op)
{
    Launch *launch = rewriter->context;
    grid_refuse(launch, ++launch->op_count > MOST_OPS, "its code is too long");
    grid_refuse(launch, op->code == IR_CALL && op->attributes.callee->is_recursive,
                "it calls a recursive function");
    grid_refuse(launch, op->code == IR_CHECK && count_shown(op) > IR_MOST_SHOWN,
                "a check in it shows too many values");
    if (op->code == IR_RUNTIME)
        grid_refuse(launch, true, arena_format(launch->module->arena, "it calls `%s`", op->attributes.text));
    if (launch->grid->refusal) {
        bind_placeholders(rewriter, op);
        return true;
    }
    switch (op->code) {
    case IR_FOR:
    case IR_LOCAL:
    case IR_LOAD:
    case IR_STORE:
    case IR_CHECK:
    case IR_TEXT: return false; /* only a check's message can use it */
    case IR_RELEASE: return true;
    case IR_IF: ir_bind(rewriter, op->results, outline_if(rewriter, op)); return true;
    case IR_LOOP: ir_bind(rewriter, op->results, outline_loop(rewriter, op)); return true;
    case IR_CALL: ir_bind(rewriter, op->results, outline_call(rewriter, op)); return true;
    case IR_KERNEL:
    case IR_TILED_MATMUL: ir_bind(rewriter, op->results, outline_inner_kernel(rewriter, op)); return true;
    default: break;
    }
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return false;
    IrValue *result = outline_tensor_op(rewriter, op);
    grid_refuse(launch, !result, not_numeric);
    if (result)
        ir_bind(rewriter, op->results, IR_VALUES(result));
    else
        bind_placeholders(rewriter, op);
    return true;
}

static IrValue *from_outside(Launch *launch, IrValue *value)
{
    const IrOp *text = ir_defined_by(value, IR_TEXT);
    if (text)
        return ir_text(&launch->builder, text->attributes.text, text->attributes.length);
    grid_refuse(launch, !ir_type_is_numeric(value->type), not_numeric);
    return parameter_for(launch, value);
}

IrValues outline_begin(Launch *launch)
{
    Arena *arena = launch->module->arena;
    const IrOp *op = launch->op;
    IrFunction *function = ARENA_NEW(arena, IrFunction);
    *function = (IrFunction){.name = "grid", .span = op->span};
    launch->builder = ir_function_begin(launch->module, function);
    launch->rewriter = (IrRewriter){
        .builder = &launch->builder, .map = launch->rewriter.map, .hook = outline_op, .context = launch};
    size_t first = op->code == IR_LOOP;
    for (size_t i = first; i < first + op->results.count; i++) {
        IrValue *tensor = op->operands.items[i];
        grid_add_argument(launch, &launch->builder, (IrArgument){.value = tensor}, tensor->type)->is_buffer =
            true;
    }
    IrValues uses = ir_captures(arena, op);
    ir_values_extend(arena, &uses,
                     first ? ir_values_part(op->operands, 0, 1)
                           : ir_values_from(op->operands, op->results.count));
    for (size_t i = 0; i < uses.count; i++)
        if (!ir_is_constant(uses.items[i]))
            launch->rewriter.map[uses.items[i]->id] = from_outside(launch, uses.items[i]);
    return ir_values_part(function->body->parameters, 0, op->results.count);
}

IrFunction *outline_end(Launch *launch)
{
    ir_function_end(&launch->builder, IR_NO_VALUES);
    return launch->builder.function;
}

void outline_kernel(Launch *launch)
{
    run_chunks(&launch->rewriter, launch->op, outline_begin(launch));
    launch->grid->function = outline_end(launch);
}
