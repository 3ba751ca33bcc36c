/* invariant_reads.c: the adjoint of a part that a loop reads at the same place in every iteration.
 *
 * Added to memory, each iteration would wait for the previous one's store. So the mirror carries a sum for
 * that part, which can stay in registers, and adds it to the tensor's adjoint afterwards:
 *
 *     loop %n, %by_x (%j, %t) {                          %s = loop %n, 0 (%j, %t) { yield %t + %g }
 *       yield insert %t, %t[%i] + %g, %i }        →      if 0 < %n { insert %by_x, %by_x[%i] + %s, %i }
 *
 * If the loop never runs, the place may be out of range. A place that the body computes is carried out too.
 */
#include "passes/differentiate/sweep.h"

/* More would not stay in registers. */
enum { MOST_READS = 16, LARGEST_PART = 16 };

static IrValues starts_of(const IrOp *read)
{
    return ir_values_part(read->operands, 1, (size_t)read->operands.items[0]->type->rank);
}

static bool is_made_in(const Frame *loop, const IrValue *value)
{
    return !ir_is_constant(value) && value->region == loop->source;
}

static bool is_invariant_read(Sweep *sweep, const Frame *loop, const IrOp *op)
{
    if ((op->code != IR_EXTRACT && op->code != IR_SLICE) || !is_active(sweep, op->results.items[0]))
        return false;
    const IrValue *whole = op->operands.items[0];
    int64_t count = ir_type_count(op->results.items[0]->type);
    if (is_made_in(loop, whole) || count == IR_DYNAMIC || count > LARGEST_PART)
        return false;
    bool is_fixed = true;
    for (size_t i = 1; i < op->operands.count; i++) {
        const IrValue *number = op->operands.items[i];
        is_fixed &= ir_is_constant(number);
        if (i > (size_t)whole->type->rank ? !ir_is_constant(number)
                                          : !policy_is_invariant(sweep, loop, number))
            return false;
    }
    /* `promote` keeps all of such an adjoint in registers. */
    return !(is_fixed && is_cheap_to_copy(whole->type));
}

static IrValue *carry(Sweep *sweep, const Frame *loop, IrValue *start, IrValues *initial)
{
    VECTOR_PUSH(sweep->arena, initial, start);
    return ir_region_parameter(&sweep->builder, loop->backward, start->type);
}

void invariant_reads_begin(Sweep *sweep, Frame *loop, IrValues *initial)
{
    IrBuilder *builder = &sweep->builder;
    IR_EACH_OP (op, loop->source) {
        if (sweep->pass->module->target.is_device || loop->invariant_reads.count == MOST_READS ||
            !is_invariant_read(sweep, loop, op))
            continue;
        VECTOR_PUSH(sweep->arena, &loop->invariant_reads, op);
        IrValue *part = op->results.items[0];
        builder->region = loop->backward->parent;
        IrValue *zero = adjoint_zero(sweep, part);
        builder->region = loop->backward;
        adjoint_set(sweep, part, carry(sweep, loop, zero, initial));
        facts_of(sweep, part)->is_summed_apart = true;
        IrValues starts = starts_of(op);
        for (size_t i = 0; i < starts.count; i++)
            if (is_made_in(loop, starts.items[i]))
                carry(sweep, loop, ir_index(builder, 0), initial);
    }
}

void invariant_reads_yield(Sweep *sweep, const Frame *loop, IrValues *yields)
{
    for (size_t i = 0; i < loop->invariant_reads.count; i++) {
        const IrOp *read = loop->invariant_reads.items[i];
        VECTOR_PUSH(sweep->arena, yields, adjoint_of(sweep, read->results.items[0]));
        IrValues starts = starts_of(read);
        for (size_t j = 0; j < starts.count; j++)
            if (is_made_in(loop, starts.items[j]))
                VECTOR_PUSH(sweep->arena, yields, primal(sweep, starts.items[j]));
    }
}

void invariant_reads_end(Sweep *sweep, const Frame *loop, IrValue *trips, IrValues results)
{
    IrBuilder *builder = &sweep->builder;
    for (size_t i = 0, next = 0; i < loop->invariant_reads.count; i++) {
        const IrOp *read = loop->invariant_reads.items[i];
        IrValue *whole = read->operands.items[0], *sum = results.items[next++];
        IrSlice slice = read->code == IR_SLICE ? ir_slice_of(builder, read) : (IrSlice){0};
        IrValues starts = starts_of(read);
        for (size_t j = 0; j < starts.count; j++)
            slice.starts[j] =
                is_made_in(loop, starts.items[j]) ? results.items[next++] : primal(sweep, starts.items[j]);

        IrValue *has_run = ir_binary(builder, IR_LESS, ir_index(builder, 0), trips);
        IrValue *before = adjoint_of(sweep, whole);
        IrRegion *arms[2];
        for (int arm = 0; arm < 2; arm++) {
            arms[arm] = ir_region_begin(builder);
            ir_region_end(builder,
                          IR_VALUES(arm ? before : add_to_part(builder, before, sum, &slice, false)));
        }
        adjoint_set(sweep, whole, ir_if(builder, has_run, arms[0], arms[1]).items[0]);
    }
}
