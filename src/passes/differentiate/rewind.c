/* rewind.c: restores a carried tensor by undoing the writes to it.
 *
 * A loop may write a small part of a tensor each iteration and yet read much of it, as a Gauss-Seidel
 * sweep or a factorisation does. Taping what it reads would then take memory in proportion to time.
 * So the tape holds only what each write overwrote, and the backward loop carries the tensor from
 * its last version to its first, through nested loops and branches. If nothing turns out to read
 * those versions, all of this is dead code. */
#include "passes/differentiate/sweep.h"

/* One link between two versions of the tensor. */
typedef struct Link {
    const IrOp *op;
    Rewind rewind;
} Link;

typedef struct Chain {
    Arena *arena;
    VECTOR(Link) links;
    Map versions;
} Chain;

static IrValue *trace(Chain *chain, const IrRegion *region, IrValue *version);

/* The value that `version` was made from by writing parts, or NULL. */
static IrValue *previous_version(Chain *chain, const IrValue *version)
{
    const IrOp *op = version->op;
    if (op->code == IR_INSERT || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD)
        return op->operands.items[0];
    if (op->code == IR_LOOP) {
        const IrRegion *body = op->regions[0];
        size_t place = 1 + version->index;
        bool is_kept = trace(chain, body, body->yields.items[place]) == body->parameters.items[place];
        return is_kept ? op->operands.items[place] : NULL;
    }
    if (op->code != IR_IF)
        return NULL;
    IrValue *origin = trace(chain, op->regions[0], op->regions[0]->yields.items[version->index]);
    return origin == trace(chain, op->regions[1], op->regions[1]->yields.items[version->index]) ? origin
                                                                                                : NULL;
}

/* Follows writes back to a parameter of the region or a value outside it. NULL if they lead elsewhere. */
static IrValue *trace(Chain *chain, const IrRegion *region, IrValue *version)
{
    while (version) {
        map_put_pointer(chain->arena, &chain->versions, version, version);
        if (version->region != region || !version->op)
            break;
        IrValue *origin = previous_version(chain, version);
        VECTOR_PUSH(chain->arena, &chain->links, (Link){version->op, {version->index, origin}});
        version = origin;
    }
    return version;
}

static bool reads_much(Sweep *sweep, const IrOp *op, size_t operand)
{
    bool has_active_result = false;
    for (size_t i = 0; i < op->results.count; i++)
        has_active_result |= is_active(sweep, op->results.items[i]);
    if (op->code == IR_SLICE || op->code == IR_GATHER)
        return !is_cheap_to_copy(op->results.items[0]->type);
    if (ir_op_has(op, IR_TRAIT_LAYOUT) || ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return true; /* even if inactive, it may be recomputed for a value that is active */
    bool is_written = ir_op_has(op, IR_TRAIT_WRITES) && operand == 0;
    return has_active_result && !is_written && op->code != IR_EXTRACT && op->code != IR_SUM &&
           op->code != IR_LOOP;
}

static bool is_worth_rewinding(Sweep *sweep, const Chain *chain, Ops ops)
{
    for (size_t i = 0; i < ops.count; i++)
        for (size_t j = 0; j < ops.items[i]->operands.count; j++)
            if (map_get_pointer(&chain->versions, ops.items[i]->operands.items[j]) &&
                reads_much(sweep, ops.items[i], j))
                return true;
    return false;
}

static bool is_planned(const Step *step, size_t result)
{
    for (size_t i = 0; i < step->rewinds.count; i++)
        if (step->rewinds.items[i].result == result)
            return true;
    return false;
}

void rewind_plan(Sweep *sweep, const IrOp *loop)
{
    Ops ops = {0};
    for (size_t i = 0; i < loop->results.count; i++) {
        IrValue *last = loop->results.items[i];
        if (last->type->kind != IR_TYPE_TENSOR || is_cheap_to_copy(last->type) ||
            is_planned(step_of(sweep, loop), i))
            continue;
        Chain chain = {.arena = sweep->arena};
        IrValue *first = previous_version(&chain, last);
        if (!first || !chain.links.count)
            continue;
        if (!ops.count)
            survey_list_ops(sweep->arena, loop->regions[0], &ops);
        if (!is_worth_rewinding(sweep, &chain, ops))
            continue;
        VECTOR_PUSH(sweep->arena, &chain.links, (Link){loop, {i, first}});
        for (size_t j = 0; j < chain.links.count; j++)
            VECTOR_PUSH(sweep->arena, &step_of(sweep, chain.links.items[j].op)->rewinds,
                        chain.links.items[j].rewind);
    }
}

void rewind_write(Sweep *sweep, const IrOp *write)
{
    IrValue *after = facts_of(sweep, write->results.items[0])->restored, *before;
    IrValue *old = primal(sweep, overwritten_by(sweep, write));
    if (write->code == IR_INSERT) {
        before = ir_insert(&sweep->builder, after, old, primals(sweep, ir_values_from(write->operands, 2)));
    } else {
        IrSlice slice = primal_slice(sweep, write);
        before = ir_update(&sweep->builder, IR_UPDATE, after, old, &slice);
    }
    facts_of(sweep, write->operands.items[0])->restored = before;
}

IrValue *rewind_restored(Sweep *sweep, const IrValue *value)
{
    IrValue *restored = facts_of(sweep, value)->restored;
    return restored && ir_region_within(sweep->builder.region, restored->region) ? restored : NULL;
}
