/* A value that is made in place keeps its operand's buffer, and any other gets a new one, which lives from
 * there to its last use. Buffers that are never alive together then share a slot of the workspace. */
#include "ir/rewrite.h"
#include "passes/export/export.h"
#include "passes/export/extents.h"

/* Slots are matched to buffers as if each size were TYPICAL_SIZE. */
enum { ALIGNMENT = 16, TYPICAL_SIZE = 64 };

typedef struct Period {
    size_t start, end;
} Period;

typedef struct Usage {
    IrBuffer buffer;
    Period period;
    const Period *held_through; /* the last loop that reads it on each turn */
    IrValues values;
    Span span;
} Usage;

typedef struct Tenancy {
    IrSlot *slot;
    size_t end;
    int64_t typical_bytes;
} Tenancy;

typedef struct Placer {
    Arena *arena;
    IrExport *exported;
    IrBounds *bounds;
    Extent *extents;
    Usage **usage_of; /* by value id */
    VECTOR(Usage *) usages;
    VECTOR(Period *) loops; /* those around the present op */
    size_t now;
    int alignment;
    Map estimates; /* IrBound → its typical value */
} Placer;

static Usage *new_usage(Placer *placer, Span span)
{
    Usage *usage = ARENA_NEW(placer->arena, Usage);
    *usage = (Usage){.period = {placer->now, placer->now}, .span = span};
    VECTOR_PUSH(placer->arena, &placer->usages, usage);
    return usage;
}

static void place(Placer *placer, IrValue *value, Usage *usage)
{
    placer->usage_of[value->id] = usage;
    if (!usage)
        return;
    placer->exported->buffers[value->id] = &usage->buffer;
    VECTOR_PUSH(placer->arena, &usage->values, value);
}

static void touch(Placer *placer, IrValues values)
{
    for (size_t i = 0; i < values.count; i++) {
        Usage *usage = placer->usage_of[values.items[i]->id];
        if (!usage)
            continue;
        usage->period.end = placer->now;
        for (size_t loop = placer->loops.count;
             loop-- && placer->loops.items[loop]->start > usage->period.start;)
            usage->held_through = placer->loops.items[loop];
    }
}

static void visit_region(Placer *placer, const IrRegion *region);

static void visit_if(Placer *placer, const IrOp *op)
{
    Usage **copies = ARENA_ARRAY(placer->arena, Usage *, op->results.count);
    visit_region(placer, op->regions[0]);
    for (size_t i = 0; i < op->results.count; i++)
        if (ir_type_is_counted(op->results.items[i]->type))
            copies[i] = new_usage(placer, op->span);
    visit_region(placer, op->regions[1]);
    for (size_t i = 0; i < op->results.count; i++) {
        if (!copies[i])
            continue;
        Usage *first = placer->usage_of[op->regions[0]->yields.items[i]->id];
        bool is_shared = first == placer->usage_of[op->regions[1]->yields.items[i]->id];
        place(placer, op->results.items[i], is_shared ? first : copies[i]);
    }
    touch(placer, op->results);
}

static void visit_loop(Placer *placer, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    Period *period = ARENA_NEW(placer->arena, Period);
    period->start = placer->now;
    for (size_t i = 1; i < op->operands.count; i++) {
        place(placer, body->parameters.items[i], placer->usage_of[op->operands.items[i]->id]);
        place(placer, op->results.items[i - 1], placer->usage_of[op->operands.items[i]->id]);
    }
    VECTOR_PUSH(placer->arena, &placer->loops, period);
    visit_region(placer, body);
    touch(placer, body->parameters);
    placer->loops.count--;
    period->end = placer->now;
    for (size_t i = 1; i < body->yields.count; i++) {
        const Usage *next = placer->usage_of[body->yields.items[i]->id];
        if (!next || next->period.start >= period->start ||
            next == placer->usage_of[op->operands.items[i]->id])
            continue;
        /* It lies in the buffer of another carried value, which is about to be overwritten. */
        Usage *spare = new_usage(placer, op->span);
        VECTOR_PUSH(placer->arena, &spare->values, body->yields.items[i]);
        map_put_pointer(placer->arena, &placer->exported->spares, body->parameters.items[i], &spare->buffer);
    }
}

static void visit_op(Placer *placer, const IrOp *op)
{
    touch(placer, ir_captures(placer->arena, op));
    for (size_t i = 0; i < op->results.count; i++) {
        IrValue *result = op->results.items[i];
        const IrValue *viewed = ir_viewed_by(result);
        if (!ir_type_is_counted(result->type) || op->code == IR_DATA)
            continue;
        if (op->code == IR_KERNEL || (!i && ir_op_has(op, IR_TRAIT_WRITES)))
            viewed = op->operands.items[i];
        place(placer, result, viewed ? placer->usage_of[viewed->id] : new_usage(placer, op->span));
    }
}

static void visit_region(Placer *placer, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        placer->now++;
        touch(placer, op->operands);
        if (op->code == IR_IF)
            visit_if(placer, op);
        else if (op->code == IR_LOOP)
            visit_loop(placer, op);
        else
            visit_op(placer, op);
    }
    placer->now++;
    touch(placer, region->yields);
}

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
    /* The struct of a small tensor has room for an element even if the tensor has none. */
    int64_t fixed = ir_type_is_small(type) && !ir_fixed_count(type) ? 1 : ir_fixed_count(type);
    return ir_bound_with(bounds, IR_BOUND_MULTIPLY, ir_bound_with(bounds, IR_BOUND_MULTIPLY, count, fixed),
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
static void find_strides(Placer *placer)
{
    for (size_t depth = 1, deepest = 1; depth <= deepest; depth++) {
        for (size_t i = 0; i < placer->usages.count; i++) {
            IrValues values = placer->usages.items[i]->values;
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
        bytes = ir_bound_combine(placer->bounds, IR_BOUND_MAXIMUM, bytes,
                                 bytes_of(placer, value->type, placer->extents[value->id]));
    }
    return bytes;
}

typedef VECTOR(Tenancy) Tenancies;

/* The smallest free slot that is large enough, or else the largest free one, or else a new one. */
static Tenancy *choose_slot(Placer *placer, Tenancies *tenancies, size_t start, int64_t typical_bytes)
{
    Tenancy *best = NULL;
    for (size_t i = 0; i < tenancies->count; i++) {
        Tenancy *tenancy = &tenancies->items[i];
        if (tenancy->end >= start)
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
    VECTOR_PUSH(placer->arena, tenancies, (Tenancy){.slot = slot});
    return &VECTOR_LAST(tenancies);
}

static bool assign_slots(Placer *placer, Diagnostics *diagnostics)
{
    IrBounds *bounds = placer->bounds;
    Tenancies tenancies = {0};
    for (size_t i = 0; i < placer->usages.count; i++) {
        Usage *usage = placer->usages.items[i];
        if (!usage->values.count)
            continue;
        const IrBound *bytes = capacity_of(placer, usage);
        if (bytes->least > IR_BOUND_LARGEST_SIZE) {
            refuse(placer, bytes, usage->span, diagnostics);
            return false;
        }
        Tenancy *tenancy = choose_slot(placer, &tenancies, usage->period.start, estimate(placer, bytes));
        tenancy->slot->bytes = ir_bound_combine(bounds, IR_BOUND_MAXIMUM, tenancy->slot->bytes, bytes);
        tenancy->typical_bytes = estimate(placer, tenancy->slot->bytes);
        bool is_held = usage->held_through && usage->held_through->end > usage->period.end;
        tenancy->end = is_held ? usage->held_through->end : usage->period.end;
        usage->buffer.slot = tenancy->slot;
    }
    const IrBound *total = ir_bound_constant(bounds, 0);
    for (size_t i = 0; i < tenancies.count; i++) {
        IrSlot *slot = tenancies.items[i].slot;
        slot->offset = total;
        total =
            ir_bound_combine(bounds, IR_BOUND_ADD, total, rounded_up(placer, slot->bytes, placer->alignment));
    }
    bool is_empty = total->kind == IR_BOUND_CONSTANT && total->number == 0;
    placer->exported->alignment_slack = is_empty ? 0 : placer->alignment - ALIGNMENT;
    placer->exported->bytes = ir_bound_with(bounds, IR_BOUND_ADD, total, placer->exported->alignment_slack);
    return true;
}

bool export_place_buffers(IrModule *module, Diagnostics *diagnostics)
{
    Arena *arena = module->arena;
    const IrFunction *entry = module->entry;
    IrBounds bounds = {.arena = arena};
    Placer placer = {.arena = arena,
                     .exported = module->exported,
                     .bounds = &bounds,
                     .alignment =
                         module->target.vector_bytes > ALIGNMENT ? module->target.vector_bytes : ALIGNMENT,
                     .extents = extents_find(&bounds, module),
                     .usage_of = ARENA_ARRAY(arena, Usage *, entry->value_count)};
    module->exported->buffers = ARENA_ARRAY(arena, IrBuffer *, entry->value_count);
    visit_region(&placer, entry->body);
    find_strides(&placer);
    return assign_slots(&placer, diagnostics);
}
