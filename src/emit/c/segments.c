/* Prints a long function as a row of calls, each to a segment of it.
 *
 * Inlining leaves a solver and its model in one function of thousands of lines. The C compiler's time grows
 * faster than that length, one core does all of it, and any edit repeats it all. So each long region is cut
 * into runs of ops, and a run becomes a function if its work hides the cost of passing its values. A long
 * loop is a run by itself, whose body is cut in turn. */
#include "emit/c/emitter.h"
#include "ir/kernel.h"
#include "ir/rewrite.h"

/* Costs, as `EMIT_OPTIMISED_COST` counts them. */
enum {
    LONGEST_WHOLE = 6000,
    SHORTEST_SEGMENT = 600,
    SHORTEST_CUT = 1600, /* of a run that has more ops than one segment takes */
    LONGEST_SEGMENT = 4000,
    UNBEARABLE = 32000, /* a run this long is cut whatever the calls cost */
};

enum {
    /* That a call passes. A cut also keeps the C compiler from hoisting and scheduling across it: at 32, the
     * quadrotor's tuning ran 6% longer. */
    OPS_PER_WORD = 128,
    FEWEST_SHARES = 4, /* of a region's work, among its segments */
    CALL_WORDS = 8,
    LAUNCH_OPS = 1000,
    DEEPEST_CALL = 16,
    UNKNOWN_ITERATIONS = 2,
};

static size_t region_cost(const Emitter *emitter, const IrRegion *region, int runs, size_t enough);

/* What the op adds to the function that it is printed in. It stops counting soon after `enough`. */
static size_t op_cost(const Emitter *emitter, const IrOp *op, int runs, size_t enough)
{
    size_t cost = runs < IR_OFTEN || emitter->only_launches ? EMIT_EDITED_WEIGHT : EMIT_OPTIMISED_COST;
    bool is_call = op->code == IR_KERNEL ? !emit_is_printed_in_place(op, runs)
                   : op->code == IR_LOOP ? emit_changes_effort(emitter, op, runs)
                                         : op->code == IR_TILED_MATMUL;
    if (is_call || op->code == IR_PACK)
        return cost * (2 + op->operands.count);
    for (int i = 0; i < 2 && op->regions[i] && cost <= enough; i++)
        cost += region_cost(emitter, op->regions[i], ir_runs_inside(op, runs), enough - cost);
    return cost;
}

static size_t region_cost(const Emitter *emitter, const IrRegion *region, int runs, size_t enough)
{
    size_t cost = 0;
    for (size_t i = 0; i < region->ops.count && cost <= enough; i++)
        cost += op_cost(emitter, region->ops.items[i], runs, enough - cost);
    return cost;
}

bool emit_is_long(const Emitter *emitter, const IrRegion *region, int runs)
{
    return region_cost(emitter, region, runs, LONGEST_WHOLE) > LONGEST_WHOLE;
}

static double least_work(Unit *unit, IrOp *const *ops, size_t count, int depth);

static double work_of_call(Unit *unit, const IrFunction *callee, int depth)
{
    double *work = map_get_pointer(&unit->works, callee);
    if (!work && depth < DEEPEST_CALL) {
        work = ARENA_NEW(unit->arena, double); /* 0 meanwhile, for a recursive call */
        map_put_pointer(unit->arena, &unit->works, callee, work);
        *work = least_work(unit, callee->body->ops.items, callee->body->ops.count, depth + 1);
    }
    return work ? *work : 0;
}

/* How many ops run at the least, roughly. */
static double least_work(Unit *unit, IrOp *const *ops, size_t count, int depth)
{
    double work = 0;
    for (size_t i = 0; i < count; i++) {
        const IrOp *op = ops[i];
        double inside[2] = {0, 0};
        for (int j = 0; j < 2 && op->regions[j] && !ir_is_launch(op); j++)
            inside[j] = least_work(unit, op->regions[j]->ops.items, op->regions[j]->ops.count, depth);
        if (op->code == IR_LOOP || op->code == IR_FOR) {
            bool may_break = op->code == IR_LOOP && !ir_is_number(op->regions[0]->yields.items[0], 1);
            inside[0] *=
                may_break || ir_iterations(op) == IR_DYNAMIC ? UNKNOWN_ITERATIONS : (double)ir_iterations(op);
        } else if (op->code == IR_CALL) {
            inside[0] = work_of_call(unit, op->attributes.callee, depth);
        }
        work += ir_is_launch(op) ? LAUNCH_OPS : 1 + inside[op->code == IR_IF && inside[1] < inside[0]];
    }
    return work;
}

/* A region that is being cut. Position `i` is before its op `i`. */
typedef struct Cutter {
    Emitter *emitter;
    const IrRegion *region;
    Map last_users;        /* by each result of its ops that is used: the address of the last op to do so */
    size_t *costs_before;  /* by position */
    double credit;         /* a segment's share of the work around it */
    uint64_t *reluctances; /* by position: the cut goes where this is least */
} Cutter;

static void note_uses(Cutter *cutter, IrValues used, IrOp *const *user)
{
    for (size_t i = 0; i < used.count; i++)
        if (used.items[i]->region == cutter->region && used.items[i]->op)
            map_put_pointer(cutter->emitter->arena, &cutter->last_users, used.items[i], user);
}

/* The number of the last op that uses it: that of the region's end for a yield, and 0 if there is none. */
static size_t last_use(const Cutter *cutter, const IrValue *value)
{
    IrOp *const *user = map_get_pointer(&cutter->last_users, value);
    return user ? (size_t)(user - cutter->region->ops.items) : 0;
}

static uint32_t hash_op(const IrOp *op)
{
    uint64_t hash = op->code + 1;
    for (size_t i = 0; i < op->operands.count; i++)
        hash = hash * 31 + (uint64_t)op->operands.items[i]->integer + op->operands.items[i]->type->element;
    for (size_t i = 0; op->regions[0] && i < op->regions[0]->ops.count; i++)
        hash = hash * 31 + hash_op(op->regions[0]->ops.items[i]);
    return (uint32_t)(hash * 0x9e3779b97f4a7c15 >> 32);
}

/* Optimised code is cut where the fewest values are live. Beyond that a hash of the last few ops decides, so
 * that the cuts after an edit are soon where they were. */
static void rate_positions(Cutter *cutter)
{
    size_t count = cutter->region->ops.count;
    size_t *deaths = ARENA_ARRAY(cutter->emitter->arena, size_t, count + 1);
    uint64_t live = 0;
    uint32_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        const IrOp *op = cutter->region->ops.items[i];
        for (size_t j = 0; j < op->results.count; j++) {
            size_t last = last_use(cutter, op->results.items[j]);
            live += last > i;
            deaths[last] += last > i;
        }
        live -= deaths[i];
        hash = (hash << 1) + hash_op(op);
        cutter->reluctances[i + 1] = (emit_is_unoptimised(cutter->emitter) ? 0 : live << 32) + hash;
    }
}

static Cutter survey(Emitter *emitter, const IrRegion *region)
{
    size_t count = region->ops.count;
    Cutter cutter = {emitter, region, .costs_before = ARENA_ARRAY(emitter->arena, size_t, count + 1),
                     .reluctances = ARENA_ARRAY(emitter->arena, uint64_t, count + 1)};
    for (size_t i = 0; i < count; i++) {
        IrOp *const *op = &region->ops.items[i];
        cutter.costs_before[i + 1] =
            cutter.costs_before[i] + op_cost(emitter, *op, emitter->runs, LONGEST_SEGMENT);
        note_uses(&cutter, ir_uses(emitter->arena, *op), op);
    }
    note_uses(&cutter, region->yields, region->ops.items + count);
    rate_positions(&cutter);
    return cutter;
}

static size_t cost_between(const Cutter *cutter, size_t begin, size_t end)
{
    return cutter->costs_before[end] - cutter->costs_before[begin];
}

/* False, with nothing printed, if the ops are better left where they are. */
static bool print_segment(const Cutter *cutter, size_t begin, size_t end, bool is_forced)
{
    Emitter *emitter = cutter->emitter;
    IrOp *const *ops = cutter->region->ops.items;
    size_t cost = cost_between(cutter, begin, end);
    if (cost < SHORTEST_SEGMENT ||
        (cost > LONGEST_SEGMENT && end == begin + 1 && ops[begin]->code != IR_LOOP))
        return false;
    IrValues inputs = emit_inputs_of(emitter->arena, ops + begin, end - begin), outputs = {0};
    for (size_t i = begin; i < end; i++)
        for (size_t j = 0; j < ops[i]->results.count; j++)
            if (last_use(cutter, ops[i]->results.items[j]) >= end)
                VECTOR_PUSH(emitter->arena, &outputs, ops[i]->results.items[j]);
    size_t words = CALL_WORDS + emit_words_passed(emitter->unit, inputs, outputs);
    bool pays = emit_is_unoptimised(emitter)
                    ? 2 * (inputs.count + outputs.count) < cost / EMIT_EDITED_WEIGHT
                    : least_work(emitter->unit, ops + begin, end - begin, 0) + cutter->credit >=
                          (double)(OPS_PER_WORD * words);
    if (!pays && !is_forced)
        return false;
    Outline outline = emit_outline_open(emitter, inputs, true);
    outline.inner.is_long = cost > LONGEST_SEGMENT && end == begin + 1;
    for (size_t i = begin; i < end; i++)
        emit_op(&outline.inner, ops[i]);
    emit_outline_call(emitter, &outline, outputs, "segment", emit_is_unoptimised(emitter));
    return true;
}

/* Where the segment that starts at `begin` is to end. */
static size_t choose_cut(const Cutter *cutter, size_t begin, size_t end)
{
    if (cost_between(cutter, begin, end) <= LONGEST_SEGMENT)
        return end;
    size_t best = begin + 1;
    for (size_t at = best + 1; at < end && cost_between(cutter, begin, at) <= LONGEST_SEGMENT; at++)
        if (cost_between(cutter, begin, best) < SHORTEST_CUT ||
            cutter->reluctances[at] < cutter->reluctances[best])
            best = at;
    return best;
}

static void print_run(const Cutter *cutter, size_t begin, size_t end)
{
    bool is_forced = !emit_is_unoptimised(cutter->emitter) && cost_between(cutter, begin, end) >= UNBEARABLE;
    while (begin < end) {
        size_t cut = choose_cut(cutter, begin, end);
        if (!print_segment(cutter, begin, cut, is_forced))
            for (size_t i = begin; i < cut; i++)
                emit_op(cutter->emitter, cutter->region->ops.items[i]);
        begin = cut;
    }
}

bool emit_segments(Emitter *emitter, const IrRegion *region)
{
    if (emitter->is_in_tiny_kernel ||
        region_cost(emitter, region, emitter->runs, SHORTEST_SEGMENT) < SHORTEST_SEGMENT)
        return false;
    Cutter cutter = survey(emitter, region);
    /* An arm of an `if` runs no more often than the region around it. */
    double around = emitter->work_around;
    emitter->work_around = (region->parameters.count ? 0 : around) +
                           least_work(emitter->unit, region->ops.items, region->ops.count, 0);
    size_t shares = FEWEST_SHARES + cutter.costs_before[region->ops.count] / SHORTEST_CUT;
    cutter.credit = emitter->work_around / (double)shares;
    size_t begin = 0;
    for (size_t i = 0; i < region->ops.count; i++) {
        if (cost_between(&cutter, i, i + 1) > LONGEST_SEGMENT) {
            print_run(&cutter, begin, i);
            print_run(&cutter, i, i + 1);
            begin = i + 1;
        }
    }
    print_run(&cutter, begin, region->ops.count);
    emitter->work_around = around;
    return true;
}
