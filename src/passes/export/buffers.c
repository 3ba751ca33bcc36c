/* A buffer lies in the caller's output if it may (`outputs.c`), or on the stack if it is small and there is
 * room (`stack.c`). The rest go to the workspace, where those that are never alive together share a slot. No
 * function is recursive, so each has a fixed part of the workspace, above the parts of its callees. */
#include "passes/call_graph.h"
#include "passes/export/export.h"
#include "passes/export/extents.h"
#include "passes/export/lifetimes.h"

/* Slots are matched to buffers as if each size were TYPICAL_SIZE. */
enum { ALIGNMENT = 16, TYPICAL_SIZE = 64 };

typedef struct Tenancy {
    IrSlot *slot;
    int kind;
    size_t end;
    int64_t typical_bytes;
} Tenancy;

typedef struct Placer {
    Arena *arena;
    IrExport *exported;
    IrBounds *bounds;
    Extent *extents; /* of the entry, the only function with sizes that are not fixed */
    int alignment;
    Map estimates; /* IrBound → its typical value */
} Placer;

static const IrBound *rounded_up(Placer *placer, const IrBound *bytes, int64_t unit)
{
    if (bytes->kind == IR_BOUND_MULTIPLY && bytes->right->kind == IR_BOUND_CONSTANT &&
        bytes->right->number % unit == 0)
        return bytes;
    const IrBound *units = ir_bound_with(placer->bounds, IR_BOUND_DIVIDE,
                                         ir_bound_with(placer->bounds, IR_BOUND_ADD, bytes, unit - 1), unit);
    return ir_bound_with(placer->bounds, IR_BOUND_MULTIPLY, units, unit);
}

static const IrBound *bytes_of(Placer *placer, const IrType *type, Extent extent)
{
    IrBounds *bounds = placer->bounds;
    const IrBound *count = ir_bound_constant(bounds, 1);
    for (int i = 0; i < ir_size_count(type); i++)
        count = ir_bound_combine(bounds, IR_BOUND_MULTIPLY, count,
                                 ir_bound_with(bounds, IR_BOUND_MAXIMUM, extent[i], 0));
    if (type->item && ir_size_count(type->item)) {
        const IrBound *words = map_get_pointer(&placer->exported->strides, type);
        return ir_bound_with(bounds, IR_BOUND_MULTIPLY,
                             ir_bound_combine(bounds, IR_BOUND_MULTIPLY, count, words), 8);
    }
    type = type->item ? type->item : type;
    return ir_bound_with(bounds, IR_BOUND_MULTIPLY,
                         ir_bound_with(bounds, IR_BOUND_MULTIPLY, count, ir_fixed_count(type)),
                         ir_element_size(type->element));
}

/* An item that has sizes is stored as those sizes and then its elements, in the room of the largest such
 * item. */
static void widen_stride(Placer *placer, const IrType *list, Extent extent)
{
    const IrType *item = list->item;
    if (!item || !ir_size_count(item))
        return;
    IrBounds *bounds = placer->bounds;
    const IrBound *bytes = bytes_of(placer, item, extent + 1);
    const IrBound *words = ir_bound_with(
        bounds, IR_BOUND_DIVIDE, ir_bound_with(bounds, IR_BOUND_ADD, bytes, 8 * ir_size_count(item) + 7), 8);
    const IrBound *known = map_get_pointer(&placer->exported->strides, list);
    map_put_pointer(placer->arena, &placer->exported->strides, list,
                    known ? ir_bound_combine(bounds, IR_BOUND_MAXIMUM, known, words) : words);
}

static size_t list_depth(const IrType *type)
{
    return type->item ? 1 + list_depth(type->item) : 0;
}

/* The stride of a list of lists depends on that of its items, so the innermost are settled first. */
static void find_strides(Placer *placer, const Lifetimes *entry)
{
    for (size_t depth = 1, deepest = 1; depth <= deepest; depth++) {
        for (size_t i = 0; i < entry->usages.count; i++) {
            IrValues values = entry->usages.items[i]->values;
            for (size_t j = 0; j < values.count; j++) {
                const IrType *type = values.items[j]->type;
                Extent extent = placer->extents[values.items[j]->id];
                deepest = list_depth(type) > deepest ? list_depth(type) : deepest;
                for (; list_depth(type) > depth; type = type->item)
                    extent++;
                if (list_depth(type) == depth)
                    widen_stride(placer, type, extent);
            }
        }
    }
}

static int64_t estimate(Placer *placer, const IrBound *bound)
{
    if (!bound->left)
        return bound->kind == IR_BOUND_SIZE ? TYPICAL_SIZE : bound->number;
    int64_t *known = map_get_pointer(&placer->estimates, bound);
    if (!known) {
        known = ARENA_NEW(placer->arena, int64_t);
        *known = ir_bound_compute(bound->kind, estimate(placer, bound->left), estimate(placer, bound->right));
        map_put_pointer(placer->arena, &placer->estimates, bound, known);
    }
    return *known;
}

static void refuse(const Placer *placer, const IrBound *bytes, Span span, Diagnostics *diagnostics)
{
    static const MessageId wording[][2] = {
        [IR_CAUSE_DATA] = {MESSAGE_EXPORT_DATA, MESSAGE_EXPORT_DATA_HELP},
        [IR_CAUSE_WHILE] = {MESSAGE_EXPORT_WHILE, MESSAGE_EXPORT_WHILE_HELP},
        [IR_CAUSE_GROWTH] = {MESSAGE_EXPORT_GROWTH, MESSAGE_EXPORT_GROWTH_HELP},
        {MESSAGE_EXPORT_TOO_LARGE, MESSAGE_EXPORT_DATA_HELP},
    };
    bool is_unknown = bytes->kind == IR_BOUND_UNKNOWN;
    const MessageId *words = wording[is_unknown ? (size_t)bytes->number : COUNT_OF(wording) - 1];
    Message message = MESSAGE(MESSAGE_EXPORT_UNBOUNDED, placer->exported->name,
                              message_text(placer->arena, MESSAGE(words[0])));
    diagnostic_help(diagnostics, diagnostic_error(diagnostics, is_unknown ? bytes->span : span, message),
                    MESSAGE(words[1]));
}

static const IrBound *capacity_of(Placer *placer, const Usage *usage)
{
    const IrBound *bytes = ir_bound_constant(placer->bounds, 0);
    for (size_t i = 0; i < usage->values.count; i++) {
        const IrValue *value = usage->values.items[i];
        bytes = ir_bound_combine(
            placer->bounds, IR_BOUND_MAXIMUM, bytes,
            bytes_of(placer, value->type, ir_type_is_small(value->type) ? NULL : placer->extents[value->id]));
    }
    return bytes;
}

typedef VECTOR(Tenancy) Tenancies;

/* Small tensors are used outside the functions of kernels, where a C compiler may reorder accesses of
 * different types. So they share a slot only with others of their element. */
static int kind_of(const Usage *usage)
{
    const IrType *type = usage->values.items[0]->type;
    return ir_type_is_small(type) ? (int)type->element : -1;
}

/* The smallest free slot that is large enough, or else the largest free one, or else a new one. */
static Tenancy *choose_slot(Placer *placer, Tenancies *tenancies, const Usage *usage, int64_t typical_bytes)
{
    Tenancy *best = NULL;
    for (size_t i = 0; i < tenancies->count; i++) {
        Tenancy *tenancy = &tenancies->items[i];
        if (tenancy->end >= usage->period.start || tenancy->kind != kind_of(usage))
            continue;
        if (!best || (best->typical_bytes < typical_bytes ? tenancy->typical_bytes > best->typical_bytes
                                                          : tenancy->typical_bytes >= typical_bytes &&
                                                                tenancy->typical_bytes < best->typical_bytes))
            best = tenancy;
    }
    if (best)
        return best;
    IrSlot *slot = ARENA_NEW(placer->arena, IrSlot);
    slot->bytes = ir_bound_constant(placer->bounds, 0);
    VECTOR_PUSH(placer->arena, tenancies, (Tenancy){.slot = slot, .kind = kind_of(usage)});
    return &VECTOR_LAST(tenancies);
}

/* Gives where the function's part of the workspace ends. */
static const IrBound *assign_slots(Placer *placer, const Lifetimes *lifetimes, const IrBound *start)
{
    IrBounds *bounds = placer->bounds;
    Tenancies tenancies = {0};
    for (size_t i = 0; i < lifetimes->usages.count; i++) {
        Usage *usage = lifetimes->usages.items[i];
        if (!usage->values.count || usage->buffer.is_on_stack || !needs_room(&usage->buffer))
            continue;
        const IrBound *bytes = usage->buffer.bytes;
        Tenancy *tenancy = choose_slot(placer, &tenancies, usage, estimate(placer, bytes));
        tenancy->slot->bytes = ir_bound_combine(bounds, IR_BOUND_MAXIMUM, tenancy->slot->bytes, bytes);
        tenancy->typical_bytes = estimate(placer, tenancy->slot->bytes);
        bool is_held = usage->held_through && usage->held_through->end > usage->period.end;
        tenancy->end = is_held ? usage->held_through->end : usage->period.end;
        usage->buffer.slot = tenancy->slot;
    }
    const IrBound *end = start;
    for (size_t i = 0; i < tenancies.count; i++) {
        IrSlot *slot = tenancies.items[i].slot;
        slot->offset = end;
        end = ir_bound_combine(bounds, IR_BOUND_ADD, end, rounded_up(placer, slot->bytes, placer->alignment));
    }
    placer->exported->uses_workspace[lifetimes->function->id] |= tenancies.count > 0;
    return end;
}

/* Where the parts of the workspace that the region's callees use end. `ends` is by function id. */
static int64_t end_of_callees(Placer *placer, const IrFunction *caller, const IrRegion *region,
                              const IrBound **ends)
{
    bool *uses_workspace = placer->exported->uses_workspace;
    int64_t last = 0;
    IR_EACH_OP (op, region) {
        if (op->code == IR_CALL) {
            uint32_t callee = op->attributes.callee->id;
            last = ends[callee]->number > last ? ends[callee]->number : last;
            uses_workspace[caller->id] |= uses_workspace[callee];
        }
        for (int i = 0; i < 2 && op->regions[i]; i++) {
            int64_t inner = end_of_callees(placer, caller, op->regions[i], ends);
            last = inner > last ? inner : last;
        }
    }
    return last;
}

static bool measure_buffers(Placer *placer, const Lifetimes *lifetimes, Diagnostics *diagnostics)
{
    for (size_t i = 0; i < lifetimes->usages.count; i++) {
        Usage *usage = lifetimes->usages.items[i];
        usage->buffer.bytes = capacity_of(placer, usage);
        if (usage->buffer.bytes->least > IR_BOUND_LARGEST_SIZE) {
            refuse(placer, usage->buffer.bytes, usage->span, diagnostics);
            return false;
        }
    }
    return true;
}

bool export_place_buffers(IrModule *module, Diagnostics *diagnostics)
{
    Arena *arena = module->arena;
    IrExport *exported = module->exported;
    IrBounds bounds = {.arena = arena};
    Placer placer = {.arena = arena,
                     .exported = exported,
                     .bounds = &bounds,
                     .alignment =
                         module->target.vector_bytes > ALIGNMENT ? module->target.vector_bytes : ALIGNMENT,
                     .extents = extents_find(&bounds, module)};
    CallGraph graph = call_graph_build(module);
    Lifetimes *all = ARENA_ARRAY(arena, Lifetimes, module->function_count);
    for (size_t i = 0; i < graph.order.count; i++) {
        IrFunction *function = graph.order.items[i];
        lifetimes_find(module, function, all);
        if (function == module->entry)
            find_strides(&placer, &all[function->id]);
        if (!measure_buffers(&placer, &all[function->id], diagnostics))
            return false;
        outputs_place(module, &all[function->id]);
    }
    stack_place(module, all);

    exported->uses_workspace = ARENA_ARRAY(arena, bool, module->function_count);
    const IrBound **ends = ARENA_ARRAY(arena, const IrBound *, module->function_count);
    for (size_t i = 0; i < graph.order.count; i++) {
        const IrFunction *function = graph.order.items[i];
        int64_t start = end_of_callees(&placer, function, function->body, ends);
        ends[function->id] = assign_slots(&placer, &all[function->id], ir_bound_constant(&bounds, start));
    }
    const IrBound *total = ends[module->entry->id];
    bool is_empty = total->kind == IR_BOUND_CONSTANT && total->number == 0;
    exported->alignment_slack = is_empty ? 0 : placer.alignment - ALIGNMENT;
    exported->bytes = ir_bound_with(&bounds, IR_BOUND_ADD, total, exported->alignment_slack);
    return true;
}
