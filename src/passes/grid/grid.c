#include "passes/grid/grid.h"

#include "passes/cleanup.h"
#include "passes/grid/launch.h"

/* As in runtime/devices/device.h. The status word is a tensor too, and so are the records of checks. */
enum { MOST_TENSORS = 30, MOST_WORDS = 96 };

/* A value of the device's function that follows from its parameters alone. */
static IrValue *on_host(Launch *launch, IrValue *value)
{
    if (!value->op)
        return ir_is_constant(value) ? value : launch->grid->arguments.items[value->index].value;
    IrValues operands = {0};
    for (size_t i = 0; i < value->op->operands.count; i++)
        VECTOR_PUSH(launch->host->arena, &operands, on_host(launch, value->op->operands.items[i]));
    return ir_rebuild(launch->host, value->op, operands).items[0];
}

static void count_items(Launch *launch)
{
    IrGrid *grid = launch->grid;
    IR_EACH_OP (op, grid->function->body) {
        if (!ir_is_shared_out(op))
            continue;
        IrValue *end = on_host(launch, op->operands.items[1]);
        IrValue *count = ir_subtract(launch->host, end, on_host(launch, op->operands.items[0]));
        grid->items = grid->items ? ir_binary(launch->host, IR_MAXIMUM, grid->items, count) : count;
        grid->item_is_group = op->attributes.integer == IR_LOOP_GROUPS;
    }
    if (!grid->items)
        grid->items = ir_index(launch->host, 0);
}

static bool has_f64(IrValues values)
{
    bool found = false;
    for (size_t i = 0; i < values.count; i++)
        found |= values.items[i]->type->element == IR_F64;
    return found;
}

static bool uses_f64(const IrRegion *region)
{
    bool found = has_f64(region->parameters);
    IR_EACH_OP (op, region) {
        found |= has_f64(op->operands) || has_f64(op->results);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            found |= uses_f64(op->regions[i]);
    }
    return found;
}

static void check_limits(Launch *launch, GridOptions options)
{
    const IrRegion *body = launch->grid->function->body;
    size_t has_checks = ir_holds(body, IR_CHECK);
    size_t tensors = 1 + has_checks;
    for (size_t i = 0; i < body->parameters.count; i++)
        tensors += body->parameters.items[i]->type->rank > 0;
    launch->grid->uses_f64 = uses_f64(body);
    grid_refuse(launch, launch->grid->uses_f64 && !options.takes_f64,
                "it uses `f64`, which the program's own tensors do not");
    grid_refuse(launch, tensors > MOST_TENSORS || body->parameters.count + 1 + 2 * has_checks > MOST_WORDS,
                "it has too many arguments");
}

static void tidy(IrModule *module, IrFunction *function)
{
    indices_narrow(module, function);
    prune_function(module, function);
}

static void plan(Launch *launch, GridOptions options)
{
    IrGrid *grid = launch->grid;
    IrOpcode code = launch->op->code;
    if (!grid->refusal)
        (code == IR_KERNEL ? outline_kernel : code == IR_LOOP ? iterations_outline : product_outline)(launch);
    if (!grid->refusal && code == IR_KERNEL)
        share_loops(launch);
    if (!grid->refusal && code != IR_LOOP)
        widen_loops(launch);
    if (!grid->refusal)
        memory_place(launch);
    if (!grid->refusal)
        check_limits(launch, options);
    if (grid->refusal)
        return;
    count_items(launch);
    tidy(launch->module, grid->function);
    if (grid->plain)
        tidy(launch->module, grid->plain);
}

static const IrGrid *grid_of(Launch launch, GridOptions options)
{
    const IrOp *op = launch.op;
    Arena *arena = launch.module->arena;
    bool is_loop = op->code == IR_LOOP;
    if (is_loop ? !iterations_are_independent(arena, op)
                : op->code != IR_KERNEL && op->code != IR_TILED_MATMUL)
        return NULL;
    launch.host->span = op->span;
    launch.grid = ARENA_NEW(arena, IrGrid);
    launch.grid->lanes = IR_GROUP_LANES;
    if (is_loop && !options.takes_small)
        grid_refuse(&launch, ir_iterations(op) != IR_DYNAMIC && ir_iterations(op) < ir_fewest_launched(op),
                    "it has too few rows");
    plan(&launch, options);
    return launch.grid;
}

/* The kernels in a `loop` get grids too, for when the host runs it. */
static void plan_region(Launch launch, IrRegion *region, GridOptions options)
{
    IrRegion old = *region;
    region->ops.items = NULL;
    region->ops.count = region->ops.capacity = 0;
    IR_EACH_OP (op, &old) {
        launch.host->region = region;
        launch.op = op;
        op->grid = grid_of(launch, options);
        VECTOR_PUSH(launch.module->arena, &region->ops, op);
        for (int i = 0; (op->code == IR_IF || op->code == IR_LOOP) && i < 2 && op->regions[i]; i++)
            plan_region(launch, op->regions[i], options);
    }
}

void grid_module(IrModule *module, GridOptions options)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        IrFunction *function = module->functions.items[i];
        IrBuilder host = {.module = module, .arena = module->arena, .function = function};
        Launch launch = {
            .module = module, .host = &host, .rewriter = ir_rewriter(&host, function->value_count)};
        plan_region(launch, function->body, options);
    }
}
