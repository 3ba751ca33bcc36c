/* Dead code. Everything starts dead; effects and results are live, and so is all that they need,
 * through regions, around loops and across calls. What stays dead is then cut out in place.
 *
 *     %a, %b = loop %n, 0, 1 (%i, %s, %p) {          %a = loop %n, 0 (%i, %s) {
 *       yield true, %s + %i, %p * 2            →       yield true, %s + %i
 *     }                                              }
 *     yield %a                                       yield %a
 */
#include "passes/call_graph.h"
#include "passes/cleanup.h"

typedef struct Liveness Liveness;

typedef struct Call {
    Liveness *caller;
    const IrOp *op;
} Call;

struct Liveness {
    IrFunction *function;
    bool *values; /* by id */
    bool *ops;    /* by the id of the first result */
    bool *results;
    VECTOR(Call) calls; /* the live calls of this function */
};

typedef struct Pending {
    Liveness *liveness;
    const IrValue *value;
} Pending;

typedef struct Pruner {
    Arena *arena;
    const CallGraph *graph; /* NULL when pruning one function, whose signature and calls then stay */
    Liveness *functions;    /* by id, with a graph */
    Map owners;             /* from a region to its op */
    Map live_ops;           /* those with no result */
    VECTOR(Pending) pending;
} Pruner;

static void need(Pruner *pruner, Liveness *liveness, const IrValue *value)
{
    if (!value || ir_is_constant(value) || liveness->values[value->id])
        return;
    liveness->values[value->id] = true;
    VECTOR_PUSH(pruner->arena, &pruner->pending, (Pending){liveness, value});
}

static void need_all(Pruner *pruner, Liveness *liveness, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        need(pruner, liveness, values.items[i]);
}

static void need_result(Pruner *pruner, Liveness *liveness, size_t index)
{
    liveness->results[index] = true;
    need(pruner, liveness, liveness->function->body->yields.items[index]);
}

static Liveness *callee_of(const Pruner *pruner, const IrOp *op)
{
    return pruner->graph && op->code == IR_CALL ? &pruner->functions[op->attributes.callee->id] : NULL;
}

static bool is_live(const Pruner *pruner, const Liveness *liveness, const IrOp *op)
{
    return op->results.count ? liveness->ops[op->results.items[0]->id]
                             : map_get_pointer(&pruner->live_ops, op) != NULL;
}

static void need_op(Pruner *pruner, Liveness *liveness, const IrOp *op)
{
    if (is_live(pruner, liveness, op))
        return;
    if (op->results.count)
        liveness->ops[op->results.items[0]->id] = true;
    else
        map_put_pointer(pruner->arena, &pruner->live_ops, op, op);
    Liveness *callee = callee_of(pruner, op);
    if (callee) {
        VECTOR_PUSH(pruner->arena, &callee->calls, (Call){liveness, op});
        for (size_t i = 0; i < op->operands.count; i++)
            if (callee->values[callee->function->body->parameters.items[i]->id])
                need(pruner, liveness, op->operands.items[i]);
    } else if (op->code == IR_LOOP || op->code == IR_MAP) {
        need(pruner, liveness, op->operands.items[0]);
        if (op->code == IR_LOOP)
            need(pruner, liveness, op->regions[0]->yields.items[0]);
    } else {
        need_all(pruner, liveness, op->operands);
        if (op->code == IR_FOR || op->code == IR_KERNEL)
            need_all(pruner, liveness, op->regions[0]->yields);
    }
}

static void follow_result(Pruner *pruner, Liveness *liveness, const IrValue *value)
{
    const IrOp *op = value->op;
    need_op(pruner, liveness, op);
    if (op->code == IR_LOOP)
        need(pruner, liveness, op->regions[0]->parameters.items[value->index + 1]);
    else if (op->code == IR_IF || op->code == IR_MAP)
        for (int i = 0; i < 2 && op->regions[i]; i++)
            need(pruner, liveness, op->regions[i]->yields.items[value->index]);
    else if (callee_of(pruner, op))
        need_result(pruner, callee_of(pruner, op), value->index);
}

static void follow_parameter(Pruner *pruner, Liveness *liveness, const IrValue *value)
{
    const IrOp *owner = map_get_pointer(&pruner->owners, value->region);
    if (!owner) {
        for (size_t i = 0; i < liveness->calls.count; i++) {
            Call call = liveness->calls.items[i];
            need(pruner, call.caller, call.op->operands.items[value->index]);
        }
    } else if (value->index && (owner->code == IR_LOOP || owner->code == IR_MAP)) {
        need(pruner, liveness, owner->operands.items[value->index]);
        if (owner->code == IR_LOOP)
            need(pruner, liveness, value->region->yields.items[value->index]);
    }
}

static void propagate(Pruner *pruner)
{
    while (pruner->pending.count) {
        Pending next = pruner->pending.items[--pruner->pending.count];
        const IrValue *value = next.value;
        for (int axis = 0; value->sizes && axis < value->type->rank; axis++)
            need(pruner, next.liveness, value->sizes[axis]);
        if (value->op)
            follow_result(pruner, next.liveness, value);
        else
            follow_parameter(pruner, next.liveness, value);
    }
}

/* Says whether the region holds an effect. */
static bool need_effects(Pruner *pruner, Liveness *liveness, const IrRegion *region)
{
    bool any = false;
    IR_EACH_OP (op, region) {
        bool must_run = call_graph_op_must_run(pruner->graph, op);
        for (int i = 0; i < 2 && op->regions[i]; i++) {
            map_put_pointer(pruner->arena, &pruner->owners, op->regions[i], op);
            must_run |= need_effects(pruner, liveness, op->regions[i]);
        }
        if (must_run)
            need_op(pruner, liveness, op);
        any |= must_run;
    }
    return any;
}

/* The first `skipped` values, and those of the rest whose flag is set. */
static IrValues filtered(Arena *arena, IrValues values, size_t skipped, const bool *keep)
{
    IrValues kept = {0};
    for (size_t i = 0; i < values.count; i++)
        if (i < skipped || keep[i - skipped])
            VECTOR_PUSH(arena, &kept, values.items[i]);
    return kept;
}

static void cut_definitions(Arena *arena, IrValues *values, size_t skipped, const bool *keep)
{
    *values = filtered(arena, *values, skipped, keep);
    for (size_t i = 0; i < values->count; i++)
        values->items[i]->index = (uint32_t)i;
}

static const bool *live_flags(Arena *arena, const Liveness *liveness, IrValues values)
{
    bool *flags = ARENA_ARRAY(arena, bool, values.count);
    for (size_t i = 0; i < values.count; i++)
        flags[i] = liveness->values[values.items[i]->id];
    return flags;
}

static void cut_op(Pruner *pruner, const Liveness *liveness, IrOp *op)
{
    Arena *arena = pruner->arena;
    IrRegion *body = op->regions[0];
    const Liveness *callee = callee_of(pruner, op);
    if (callee) {
        op->operands =
            filtered(arena, op->operands, 0, live_flags(arena, callee, callee->function->body->parameters));
        cut_definitions(arena, &op->results, 0, callee->results);
    }
    if (op->code == IR_LOOP || op->code == IR_MAP) {
        const bool *keep = live_flags(arena, liveness, ir_values_from(body->parameters, 1));
        op->operands = filtered(arena, op->operands, 1, keep);
        cut_definitions(arena, &body->parameters, 1, keep);
        if (op->code == IR_LOOP) {
            body->yields = filtered(arena, body->yields, 1, keep);
            cut_definitions(arena, &op->results, 0, keep);
        }
    }
    if (op->code == IR_IF || op->code == IR_MAP) {
        const bool *keep = live_flags(arena, liveness, op->results);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            op->regions[i]->yields = filtered(arena, op->regions[i]->yields, 0, keep);
        cut_definitions(arena, &op->results, 0, keep);
    }
}

static void cut_region(Pruner *pruner, const Liveness *liveness, IrRegion *region)
{
    size_t kept = 0;
    IR_EACH_OP (op, region) {
        if (!is_live(pruner, liveness, op))
            continue;
        region->ops.items[kept++] = op;
        cut_op(pruner, liveness, op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            cut_region(pruner, liveness, op->regions[i]);
    }
    region->ops.count = kept;
}

static void cut_signature(Arena *arena, const Liveness *liveness)
{
    IrFunction *function = liveness->function;
    IrRegion *body = function->body;
    cut_definitions(arena, &body->parameters, 0, live_flags(arena, liveness, body->parameters));
    body->yields = filtered(arena, body->yields, 0, liveness->results);
    function->parameter_types = ir_types_of(arena, body->parameters);
    function->result_types = ir_types_of(arena, body->yields);
}

static Liveness all_dead(Arena *arena, IrFunction *function)
{
    return (Liveness){.function = function,
                      .values = ARENA_ARRAY(arena, bool, function->value_count),
                      .ops = ARENA_ARRAY(arena, bool, function->value_count),
                      .results = ARENA_ARRAY(arena, bool, function->body->yields.count)};
}

static void need_signature(Pruner *pruner, Liveness *liveness)
{
    need_all(pruner, liveness, liveness->function->body->parameters);
    for (size_t i = 0; i < liveness->function->body->yields.count; i++)
        need_result(pruner, liveness, i);
}

void prune_function(IrModule *module, IrFunction *function)
{
    Pruner pruner = {.arena = module->arena};
    Liveness liveness = all_dead(module->arena, function);
    need_signature(&pruner, &liveness);
    need_effects(&pruner, &liveness, function->body);
    propagate(&pruner);
    cut_region(&pruner, &liveness, function->body);
}

void prune_module(IrModule *module)
{
    CallGraph graph = call_graph_build(module);
    Pruner pruner = {.arena = module->arena,
                     .graph = &graph,
                     .functions = ARENA_ARRAY(module->arena, Liveness, module->function_count)};
    for (size_t i = 0; i < graph.order.count; i++)
        pruner.functions[graph.order.items[i]->id] = all_dead(module->arena, graph.order.items[i]);
    for (size_t i = 0; i < graph.order.count; i++) {
        IrFunction *function = graph.order.items[i];
        if (function == module->entry || !module->entry)
            need_signature(&pruner, &pruner.functions[function->id]);
        need_effects(&pruner, &pruner.functions[function->id], function->body);
    }
    propagate(&pruner);
    for (size_t i = 0; i < graph.order.count; i++)
        cut_region(&pruner, &pruner.functions[graph.order.items[i]->id], graph.order.items[i]->body);
    for (size_t i = 0; i < graph.order.count; i++)
        cut_signature(module->arena, &pruner.functions[graph.order.items[i]->id]);
    graph = call_graph_build(module);
    call_graph_drop_unreached(module, &graph);
}
