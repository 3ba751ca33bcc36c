/* Where the C compiler's effort goes, since that is most of the time that a program takes to start. Its time
 * on one function grows faster than the function's length, so long ones are spared it or kept short. */
#include "emit/c/emitter.h"
#include "ir/kernel.h"

enum {
    FEWEST_LAUNCHES = 32, /* below this, optimising the code between them costs little */
    MOST_OPS_PER_LAUNCH = 10,
    /* Sizes of tiny kernels, in ops after unrolling. A larger one runs no slower as a function of its own. */
    LARGEST_IN_PLACE = 256,
    LARGEST_WHEN_CROWDED = 64,
    CROWD = 2000, /* all of a program's together */
};

static size_t count_direct_ops(const IrRegion *region)
{
    size_t count = 0;
    IR_EACH_OP (op, region)
        count +=
            1 + (op->code == IR_IF ? count_direct_ops(op->regions[0]) + count_direct_ops(op->regions[1]) : 0);
    return count;
}

bool emit_only_directs(const Emitter *emitter, const IrRegion *region)
{
    size_t launches = 0;
    IR_EACH_OP (op, region)
        launches += ir_is_launch(op);
    return !emitter->unit->library && launches >= FEWEST_LAUNCHES &&
           count_direct_ops(region) <= MOST_OPS_PER_LAUNCH * launches;
}

int64_t emit_unrolled_turns(const IrOp *loop)
{
    const IrValue *begin = loop->operands.items[0];
    const IrValue *end = loop->operands.items[1];
    int64_t turns = ir_is_constant(begin) && ir_is_constant(end) ? end->integer - begin->integer : 0;
    return turns > 0 && turns <= EMIT_LONGEST_UNROLLED ? turns : 0;
}

/* Index arithmetic does not count, since unrolling folds it away. */
static int64_t unrolled_size(const IrRegion *region)
{
    int64_t size = 0;
    IR_EACH_OP (op, region) {
        int64_t turns = op->code == IR_FOR ? emit_unrolled_turns(op) : 0;
        size += op->regions[0] ? (turns ? turns : 1) * unrolled_size(op->regions[0])
                               : !op->results.count || op->results.items[0]->type->element != IR_I64;
    }
    return size;
}

/* Of the tiny kernels that run often and could stay in place. */
static int64_t size_in_place(const IrRegion *region, int runs)
{
    int64_t total = 0;
    IR_EACH_OP (op, region) {
        if (op->code == IR_KERNEL && !ir_is_launch(op) && runs >= IR_OFTEN) {
            int64_t size = unrolled_size(op->regions[0]);
            total += size <= LARGEST_IN_PLACE ? size : 0;
        }
        for (int i = 0; op->code != IR_KERNEL && i < 2 && op->regions[i]; i++)
            total += size_in_place(op->regions[i], ir_runs_inside(op, runs));
    }
    return total;
}

int64_t emit_largest_in_place(const IrModule *module, const int *runs)
{
    int64_t total = 0;
    for (size_t i = 0; i < module->functions.count; i++)
        total += size_in_place(module->functions.items[i]->body, runs[module->functions.items[i]->id]);
    return total > CROWD ? LARGEST_WHEN_CROWDED : LARGEST_IN_PLACE;
}

bool emit_stays_in_place(const Emitter *emitter, const IrOp *kernel)
{
    if (ir_is_launch(kernel) || emitter->directs)
        return false;
    return emitter->unit->library || emitter->runs < IR_OFTEN ||
           unrolled_size(kernel->regions[0]) <= emitter->unit->largest_in_place;
}
