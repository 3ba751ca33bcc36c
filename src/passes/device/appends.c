/* A loop that appends a kernel's result to a list, such as each step's loss, would wait for the device at
 * each step. If the loop does nothing else with that list, the numbers gather in a tensor on the device
 * instead, and move to the list when that is full and when the loop ends:
 *
 *     loop {                            loop {
 *                                           if count == 256 { append gathered[0‥count]; count = 0 }
 *         loss = kernel …         →         loss = kernel …
 *         append loss[0]                    gathered = kernel { gathered[count] = loss[0] }; count += 1
 *     }                                 }
 *                                       append gathered[0‥count] */
#include "ir/kernel.h"
#include "passes/device/steady.h"

enum { GATHERED = 256, FEWEST_STEPS = 4 };

typedef struct Gathering {
    size_t position; /* of the list, among the loop's operands */
    IrValue *tensor, *count;
} Gathering;

typedef struct Appends {
    const int *costs;
    int *uses;      /* by id */
    Map gatherings; /* by `list_append` */
} Appends;

static void count_values(int *uses, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (!ir_is_constant(values.items[i]))
            uses[values.items[i]->id]++;
}

static void count_uses(int *uses, const IrRegion *region)
{
    count_values(uses, region->yields);
    IR_EACH_OP (op, region) {
        count_values(uses, op->operands);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            count_uses(uses, op->regions[i]);
    }
}

static bool only_grows(const Appends *appends, const IrRegion *body, size_t position)
{
    const IrValue *list = body->parameters.items[position], *grown = body->yields.items[position];
    const IrOp *append = ir_defined_by(grown, IR_LIST_APPEND);
    if (!append || append->operands.items[0] != list || append->attributes.integer != IR_LIST_BACK)
        return false;
    const IrValue *item = append->operands.items[1];
    return appends->uses[list->id] == 1 && appends->uses[grown->id] == 1 &&
           item->type->kind == IR_TYPE_SCALAR && !ir_is_constant(item) && appends->costs[item->id];
}

static IrValue *append_gathered(IrBuilder *builder, IrValue *list, const Gathering *gathering)
{
    IrRegion *body = ir_loop_begin(builder, IR_VALUES(list));
    IrValue *item = ir_load(builder, gathering->tensor, body->parameters.items[0]);
    ir_region_end(
        builder, IR_VALUES(ir_bool(builder, true), ir_list_append(builder, body->parameters.items[1], item)));
    return ir_loop(builder, gathering->count, IR_VALUES(list), body).items[0];
}

static IrValue *make_room(IrBuilder *builder, IrValue *list, Gathering *gathering)
{
    IrValue *is_full = ir_binary(builder, IR_EQUAL, gathering->count, ir_index(builder, GATHERED));
    IrRegion *full = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(append_gathered(builder, list, gathering), ir_index(builder, 0)));
    IrRegion *roomy = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(list, gathering->count));
    IrValues results = ir_if(builder, is_full, full, roomy);
    gathering->count = results.items[1];
    return results.items[0];
}

static void gather_item(IrRewriter *rewriter, const IrOp *op, Gathering *gathering)
{
    IrBuilder *builder = rewriter->builder;
    IrValues tensors = IR_VALUES(gathering->tensor);
    IrValue *one = ir_index(builder, 1);
    ir_store(builder, ir_kernel_begin(builder, tensors)->parameters.items[0], gathering->count,
             ir_mapped(rewriter, op->operands.items[1]));
    gathering->tensor = ir_kernel_end(builder, tensors, one, IR_NO_VALUES, IR_KERNEL_TINY).items[0];
    gathering->count = ir_add(builder, gathering->count, one);
    ir_bind(rewriter, op->results, IR_VALUES(ir_mapped(rewriter, op->operands.items[0])));
}

/* The loop carries a tensor and a count for each gathering, after its own values. */
static void rebuild_loop(IrRewriter *rewriter, const IrOp *op, Gathering *gatherings, size_t count)
{
    IrBuilder *builder = rewriter->builder;
    const IrRegion *old = op->regions[0];
    size_t own = op->operands.count;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    for (size_t i = 0; i < count; i++) {
        IrElement element = old->parameters.items[gatherings[i].position]->type->item->element;
        IrValue *tensor = ir_allocate(builder, element, (IrShape){1, {ir_index(builder, GATHERED)}});
        ir_values_extend(builder->arena, &operands, IR_VALUES(tensor, ir_index(builder, 0)));
    }
    IrRegion *body = ir_loop_begin(builder, IR_NO_VALUES);
    for (size_t i = 1; i < operands.count; i++)
        ir_region_parameter(builder, body, (i < own ? old->parameters : operands).items[i]->type);
    IrValues arguments = {0};
    ir_values_extend(builder->arena, &arguments, ir_values_part(body->parameters, 0, own));
    for (size_t i = 0; i < count; i++) {
        gatherings[i].tensor = body->parameters.items[own + 2 * i];
        gatherings[i].count = body->parameters.items[own + 2 * i + 1];
        IrValue **list = &arguments.items[gatherings[i].position];
        *list = make_room(builder, *list, &gatherings[i]);
    }
    IrValues yields = ir_copy_region(rewriter, old, arguments);
    builder->span = op->span;
    for (size_t i = 0; i < count; i++)
        ir_values_extend(builder->arena, &yields, IR_VALUES(gatherings[i].tensor, gatherings[i].count));
    ir_region_end(builder, yields);

    IrValues results = {0};
    ir_values_extend(builder->arena, &results,
                     ir_loop(builder, operands.items[0], ir_values_from(operands, 1), body));
    for (size_t i = 0; i < count; i++) {
        gatherings[i].tensor = results.items[own - 1 + 2 * i];
        gatherings[i].count = results.items[own + 2 * i];
        IrValue **list = &results.items[gatherings[i].position - 1];
        *list = append_gathered(builder, *list, &gatherings[i]);
    }
    ir_bind(rewriter, op->results, ir_values_part(results, 0, own - 1));
}

static bool gather_op(IrRewriter *rewriter, const IrOp *op)
{
    Appends *appends = rewriter->context;
    Arena *arena = rewriter->builder->arena;
    Gathering *gatherings = op->code == IR_LIST_APPEND ? map_get_pointer(&appends->gatherings, op) : NULL;
    if (gatherings) {
        gather_item(rewriter, op, gatherings);
        return true;
    }
    if (!steady_is_run_of_steps(op) || (uint64_t)ir_iterations(op) < FEWEST_STEPS)
        return false;
    gatherings = ARENA_ARRAY(arena, Gathering, op->operands.count);
    size_t count = 0;
    for (size_t i = 1; i < op->operands.count; i++) {
        if (only_grows(appends, op->regions[0], i)) {
            gatherings[count].position = i;
            map_put_pointer(arena, &appends->gatherings, op->regions[0]->yields.items[i]->op,
                            &gatherings[count++]);
        }
    }
    if (count)
        rebuild_loop(rewriter, op, gatherings, count);
    return count;
}

void steady_gather_appends(IrModule *module, IrFunction *function)
{
    if (!ir_holds(function->body, IR_LIST_APPEND))
        return;
    Appends appends = {steady_remote_costs(module->arena, function),
                       .uses = ARENA_ARRAY(module->arena, int, function->value_count)};
    count_uses(appends.uses, function->body);
    ir_rewrite_function(module, function, gather_op, &appends);
}
