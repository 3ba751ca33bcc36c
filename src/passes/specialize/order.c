/* order.c: the C compiler keeps the order of straight-line code, and spills what waits long for its use. The
 * order of the program suits a recurrence. For a stencil it is better to compute each result just before it
 * is stored. */
#include <stdlib.h>

#include "passes/specialize/tracer.h"

/* A value is taken to be spilt if so many ops pass between two of its uses. */
enum { LONGEST_WAIT = 40 };

typedef VECTOR(IrOp *) Ops;

typedef struct Orderer {
    Arena *arena;
    const IrRegion *body;
    bool *is_placed; /* by the id of a result */
    Ops placed;
} Orderer;

/* Numbers the loads from 1 as it meets them, and gives the last that `value` needs. `known` has that plus 1.
 */
static size_t last_load(const IrValue *value, const IrRegion *body, size_t *known, size_t *loads)
{
    if (value->region != body || !value->op)
        return 0;
    if (!known[value->id]) {
        size_t last = value->op->code == IR_LOAD ? ++*loads : 0;
        for (size_t i = 0; i < value->op->operands.count; i++) {
            size_t other = last_load(value->op->operands.items[i], body, known, loads);
            last = other > last ? other : last;
        }
        known[value->id] = last + 1;
    }
    return known[value->id] - 1;
}

static int compare_pieces(const void *first, const void *second)
{
    const Piece *a = first, *b = second;
    return a->loads != b->loads ? (a->loads > b->loads ? 1 : -1)
                                : (a->offset > b->offset) - (a->offset < b->offset);
}

void order_pieces(const IrBuilder *builder, Piece *pieces, size_t count)
{
    size_t *known = ARENA_ARRAY(builder->arena, size_t, builder->function->value_count), loads = 0;
    for (size_t i = 0; i < count; i++) {
        pieces[i].loads = last_load(pieces[i].value, builder->region, known, &loads);
        if (!pieces[i].loads && i) /* constants stay beside their neighbours */
            pieces[i].loads = pieces[i - 1].loads;
    }
    qsort(pieces, count, sizeof *pieces, compare_pieces);
}

static void place(Orderer *orderer, IrOp *op);

static void place_all(Orderer *orderer, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (values.items[i]->region == orderer->body && values.items[i]->op)
            place(orderer, values.items[i]->op);
}

static void place(Orderer *orderer, IrOp *op)
{
    if (op->results.count && orderer->is_placed[op->results.items[0]->id])
        return;
    place_all(orderer, ir_uses(orderer->arena, op));
    if (op->results.count)
        orderer->is_placed[op->results.items[0]->id] = true;
    VECTOR_PUSH(orderer->arena, &orderer->placed, op);
}

static size_t count_spills(const IrBuilder *builder, Ops ops)
{
    size_t *last_seen = ARENA_ARRAY(builder->arena, size_t, builder->function->value_count), spills = 0;
    for (size_t now = 0; now < ops.count; now++) {
        const IrOp *op = ops.items[now];
        for (size_t i = 0; i < op->operands.count; i++) {
            const IrValue *value = op->operands.items[i];
            spills += value->op && now - last_seen[value->id] > LONGEST_WAIT;
            last_seen[value->id] = now;
        }
        if (op->results.count)
            last_seen[op->results.items[0]->id] = now;
    }
    return spills;
}

size_t order_kernel(const Tracer *tracer, IrRegion *body)
{
    const IrBuilder *builder = tracer->builder;
    Orderer orderer = {builder->arena, body,
                       .is_placed = ARENA_ARRAY(builder->arena, bool, builder->function->value_count)};
    IR_EACH_OP (op, body)
        if (!op->results.count || map_get_pointer(&tracer->sums, op->results.items[0]))
            place(&orderer, op);
    place_all(&orderer, body->yields);
    Ops live = {0};
    IR_EACH_OP (op, body)
        if (!op->results.count || orderer.is_placed[op->results.items[0]->id])
            VECTOR_PUSH(builder->arena, &live, op);
    Ops best = count_spills(builder, orderer.placed) < count_spills(builder, live) ? orderer.placed : live;
    body->ops.items = best.items;
    body->ops.count = best.count;
    body->ops.capacity = best.capacity;
    return best.count;
}
