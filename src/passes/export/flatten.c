/* Scheduled ops cannot go through the builder again, so this copies them as they are. Equal kernels are still
 * printed once. */
#include "passes/call_graph.h"
#include "passes/export/export.h"

enum { OP_LIMIT = 1000000 };

typedef struct Flattener {
    Arena *arena;
    bool *needs_workspace; /* by function id */
    uint32_t value_count;
    size_t op_count;
} Flattener;

/* One copy of one function's body. */
typedef struct Copy {
    Flattener *flattener;
    IrValue **values; /* by the old id */
    Span call_site;
} Copy;

static bool any_counted(IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (ir_type_is_counted(values.items[i]->type))
            return true;
    return false;
}

static bool needs_workspace(const Flattener *flattener, const IrRegion *region)
{
    bool needs = any_counted(region->parameters);
    IR_EACH_OP (op, region) {
        needs |= any_counted(op->results);
        needs |= op->code == IR_CALL && flattener->needs_workspace[op->attributes.callee->id];
        for (int i = 0; op->code != IR_KERNEL && i < 2 && op->regions[i]; i++)
            needs |= needs_workspace(flattener, op->regions[i]);
    }
    return needs;
}

static IrValues mapped(const Copy *copy, IrValues old)
{
    IrValues values = {0};
    for (size_t i = 0; i < old.count; i++)
        VECTOR_PUSH(copy->flattener->arena, &values,
                    ir_is_constant(old.items[i]) ? old.items[i] : copy->values[old.items[i]->id]);
    return values;
}

static void bind(Copy *copy, IrValues old, IrValues fresh)
{
    for (size_t i = 0; i < old.count; i++)
        copy->values[old.items[i]->id] = fresh.items[i];
}

static IrValues define(Copy *copy, IrValues old, IrOp *op, IrRegion *region)
{
    IrValues values = {0};
    for (size_t i = 0; i < old.count; i++) {
        IrValue value = {.type = old.items[i]->type,
                         .op = op,
                         .region = region,
                         .index = (uint32_t)i,
                         .id = copy->flattener->value_count++,
                         .name = old.items[i]->name};
        VECTOR_PUSH(copy->flattener->arena, &values,
                    arena_copy(copy->flattener->arena, &value, sizeof value));
    }
    bind(copy, old, values);
    return values;
}

static void copy_ops(Copy *copy, const IrRegion *from, IrRegion *to);

static IrRegion *copy_region(Copy *copy, const IrRegion *from, IrRegion *parent)
{
    IrRegion *region = ARENA_NEW(copy->flattener->arena, IrRegion);
    region->parent = parent;
    region->parameters = define(copy, from->parameters, NULL, region);
    copy_ops(copy, from, region);
    if (copy->flattener->op_count <= OP_LIMIT)
        region->yields = mapped(copy, from->yields);
    return region;
}

static void copy_ops(Copy *copy, const IrRegion *from, IrRegion *to)
{
    Flattener *flattener = copy->flattener;
    IR_EACH_OP (old, from) {
        if (++flattener->op_count > OP_LIMIT)
            return;
        Span span = span_is_user(old->span) ? old->span : copy->call_site;
        const IrFunction *callee = old->attributes.callee;
        if (callee && flattener->needs_workspace[callee->id]) {
            Copy inner = {flattener, ARENA_ARRAY(flattener->arena, IrValue *, callee->value_count), span};
            bind(&inner, callee->body->parameters, mapped(copy, old->operands));
            copy_ops(&inner, callee->body, to);
            bind(copy, old->results, mapped(&inner, callee->body->yields));
            continue;
        }
        IrOp *op = arena_copy(flattener->arena, old, sizeof *old);
        op->span = span;
        op->operands = mapped(copy, old->operands);
        for (int i = 0; i < 2 && old->regions[i]; i++)
            op->regions[i] = copy_region(copy, old->regions[i], to);
        op->results = define(copy, old->results, op, to);
        VECTOR_PUSH(flattener->arena, &to->ops, op);
    }
}

bool export_flatten(IrModule *module, Diagnostics *diagnostics)
{
    Arena *arena = module->arena;
    CallGraph graph = call_graph_build(module);
    Flattener flattener = {arena, ARENA_ARRAY(arena, bool, module->function_count), .value_count = 1};
    for (size_t i = 0; i < graph.order.count; i++)
        flattener.needs_workspace[graph.order.items[i]->id] =
            needs_workspace(&flattener, graph.order.items[i]->body);
    IrFunction *entry = module->entry;
    Copy copy = {&flattener, ARENA_ARRAY(arena, IrValue *, entry->value_count), entry->span};
    IrRegion *body = copy_region(&copy, entry->body, NULL);
    if (flattener.op_count > OP_LIMIT) {
        Message message = MESSAGE(MESSAGE_EXPORT_TOO_LONG, entry->name, arena_format(arena, "%d", OP_LIMIT));
        diagnostic_help(diagnostics, diagnostic_error(diagnostics, entry->span, message),
                        MESSAGE(MESSAGE_EXPORT_TOO_LONG_HELP));
        return false;
    }
    entry->body = body;
    entry->value_count = flattener.value_count;
    graph = call_graph_build(module);
    call_graph_drop_unreached(module, &graph);
    return true;
}
