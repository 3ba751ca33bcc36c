/* Checks in lanes. One test serves all lanes, and only after a failure is the lane that failed sought.
 *
 * In lockstep, a late iteration comes to the first check before an early one comes to the second, which would
 * report the wrong failure. So checks of indices are made together, before anything else. If one of them
 * fails, the iterations run one at a time, up to the failure that the program itself would meet first. */
#include "passes/vectorize/lockstep.h"

#include "ir/vectors.h"

static bool tests_ends(const Lockstep *lockstep, const IrValue *condition)
{
    return !lockstep->strands[0].active && survey_is_convex(lockstep->survey, condition);
}

static IrValue *has_failed(Lockstep *lockstep, IrValue *condition)
{
    IrBuilder *builder = lockstep->builder;
    IrValue **failing = ARENA_ARRAY(builder->arena, IrValue *, (size_t)lockstep->count);
    for (int strand = 0; strand < lockstep->count; strand++) {
        if (tests_ends(lockstep, condition)) {
            IrValue *first = lockstep_lane(lockstep, condition, strand, 0);
            IrValue *last = lockstep_lane(lockstep, condition, strand, lockstep->strands[strand].lanes - 1);
            failing[strand] = ir_not(builder, ir_binary(builder, IR_AND, first, last));
        } else {
            failing[strand] = lockstep_lanes_where(lockstep, condition, false, strand);
        }
    }
    return lockstep_any_lane(lockstep, failing);
}

static IrValue *lane_fails(Lockstep *lockstep, IrValue *condition, int strand, int lane)
{
    IrBuilder *builder = lockstep->builder;
    if (tests_ends(lockstep, condition))
        return ir_not(builder, lockstep_lane(lockstep, condition, strand, lane));
    return ir_convert(
        builder, ir_lane(builder, lockstep_lanes_where(lockstep, condition, false, strand), lane), IR_BOOL);
}

/* Ends the open region with the failure of `check`, and runs that region if `fails`. */
static void trap_if(IrBuilder *builder, IrValue *fails, const IrOp *check, IrValues shown)
{
    IrRegion *failed = builder->region;
    builder->span = check->span;
    ir_check(builder, ir_bool(builder, false), check->attributes.text, shown);
    ir_region_end(builder, IR_NO_VALUES);
    IrRegion *passed = ir_region_begin(builder);
    ir_region_end(builder, IR_NO_VALUES);
    ir_if(builder, fails, failed, passed);
}

void checks_run(Lockstep *lockstep, const IrOp *check)
{
    IrBuilder *builder = lockstep->builder;
    IrValue *condition = check->operands.items[0];
    IrValue *fails = has_failed(lockstep, condition);
    if (ir_is_number(fails, 0))
        return;
    ir_region_begin(builder);
    IrValues shown = {0};
    for (size_t i = 1; i < check->operands.count; i++) {
        IrValue *argument = NULL;
        for (int strand = lockstep->count; strand--;) {
            for (int lane = lockstep->strands[strand].lanes; lane--;) {
                IrValue *here = lockstep_lane(lockstep, check->operands.items[i], strand, lane);
                argument = argument ? ir_select(builder, lane_fails(lockstep, condition, strand, lane), here,
                                                argument)
                                    : here;
            }
        }
        VECTOR_PUSH(builder->arena, &shown, argument);
    }
    trap_if(builder, fails, check, shown);
}

/* `ready` has the values of the body that can be computed before it starts. */
static bool are_ready(const IrRegion *body, const Map *ready, IrValues values)
{
    for (size_t i = 0; i < values.count; i++) {
        const IrValue *value = values.items[i];
        bool is_inside = !ir_is_constant(value) && value->region == body;
        if (ir_element_is_float(value->type->element) ||
            (is_inside && value->op && !map_get_pointer(ready, value)))
            return false;
    }
    return true;
}

static void run_one_at_a_time(Lockstep *lockstep)
{
    IrBuilder *builder = lockstep->builder;
    const Strand *last = &lockstep->strands[lockstep->count - 1];
    IrValue *end = ir_add(builder, last->first, ir_index(builder, last->lanes));
    ir_copy_region(lockstep->rewriter, lockstep->survey->body,
                   ir_for_begin(builder, IR_NO_VALUES)->parameters);
    ir_for_end(builder, lockstep->strands[0].first, end, IR_NO_VALUES, IR_NO_VALUES,
               &(IrAttributes){.integer = IR_LOOP_SEQUENTIAL});
}

void checks_run_early(Lockstep *lockstep)
{
    IrBuilder *builder = lockstep->builder;
    const IrRegion *body = lockstep->survey->body;
    if (lockstep->survey->checks < 2 || lockstep->strands[0].lanes == 1 || body->yields.count)
        return;
    Map ready = {0};
    IrValue *fails = ir_bool(builder, false);
    const IrOp *check = NULL;
    IR_EACH_OP (op, body) {
        if (op->code == IR_CHECK && are_ready(body, &ready, ir_values_part(op->operands, 0, 1))) {
            fails = ir_binary(builder, IR_OR, fails, has_failed(lockstep, op->operands.items[0]));
            map_put_pointer(builder->arena, &lockstep->passed, op, op);
            check = op;
        } else if (!op_may_fault(op) && are_ready(body, &ready, op->operands)) {
            Variation variation = survey_variation(lockstep->survey, op->results.items[0]);
            if (variation == UNIFORM)
                ir_copy_op(lockstep->rewriter, op);
            if (variation != VARYING)
                map_put_pointer(builder->arena, &ready, op->results.items[0], op);
        }
    }
    if (!check || ir_is_number(fails, 0))
        return;
    ir_region_begin(builder);
    run_one_at_a_time(lockstep);
    /* That loop has trapped. One more trap tells later passes, and the C compiler, that nothing follows. */
    IrValues zeros = {0};
    for (size_t i = 1; i < check->operands.count; i++)
        VECTOR_PUSH(builder->arena, &zeros, ir_number_like(builder, check->operands.items[i], 0));
    trap_if(builder, fails, check, zeros);
}
