/* Checks in lanes. One test serves all lanes, and only after a failure is the lane that failed sought.
 *
 * In lockstep, a late iteration comes to the first check before an early one comes to the second, which would
 * report the wrong failure. So checks of indices are made together, before anything else. If one of them
 * fails, the iterations run one at a time, up to the failure that the program itself would meet first. */
#include "passes/vectorize/lanewise.h"
#include "passes/vectorize/lockstep.h"

static IrValue *has_failed(Lockstep *lockstep, IrValue *condition)
{
    IrBuilder *builder = lockstep->builder;
    bool tests_ends = !lockstep->strands[0].active && survey_is_convex(lockstep->survey, condition);
    IrValue **failing = ARENA_ARRAY(builder->arena, IrValue *, (size_t)lockstep->count);
    for (int strand = 0; strand < lockstep->count; strand++) {
        if (tests_ends) {
            IrValue *first = lockstep_lane(lockstep, condition, strand, 0);
            IrValue *last = lockstep_lane(lockstep, condition, strand, lockstep->strands[strand].lanes - 1);
            failing[strand] = ir_not(builder, ir_binary(builder, IR_AND, first, last));
        } else {
            failing[strand] = lockstep_lanes_where(lockstep, condition, false, strand);
        }
    }
    return lockstep_any_lane(lockstep, failing);
}

/* Runs of adjacent iterations, one in each lane: whether any of a run fails, and the first such one's
 * argument. */
typedef struct Failures {
    IrValue *mask, *argument;
} Failures;

static IrValue *every_other(IrBuilder *builder, IrValue *a, IrValue *b, int first, int lanes,
                            IrElement element)
{
    char from[IR_MOST_LANES] = {0};
    for (int i = 0; i < lanes; i++)
        from[i] = (char)(first + 2 * i);
    IrValue *picked = ir_shuffle(builder, a, b, from, lanes);
    return lanes == 1 ? ir_convert(builder, picked, element) : picked;
}

/* Joins neighbours among the runs of `a` followed by `b`, and keeps the first `lanes`. */
static Failures join_pairs(IrBuilder *builder, Failures a, Failures b, int lanes, IrElement element)
{
    Failures sides[2];
    for (int i = 0; i < 2; i++) {
        sides[i].mask = every_other(builder, a.mask, b.mask, i, lanes, IR_BOOL);
        sides[i].argument = every_other(builder, a.argument, b.argument, i, lanes, element);
    }
    IrValue *mask = lanewise_binary(builder, IR_OR, IR_BOOL, sides[0].mask, sides[1].mask);
    return (Failures){mask,
                      lanewise_select(builder, sides[0].mask, element, sides[0].argument, sides[1].argument)};
}

static Failures narrowed(IrBuilder *builder, Failures failures, int lanes, IrElement element)
{
    while (ir_lanes(failures.mask) > lanes)
        failures = join_pairs(builder, failures, failures, ir_lanes(failures.mask) / 2, element);
    return failures;
}

/* The argument of the first iteration in which `condition` is false. Strands come widest first. */
static IrValue *at_first_failure(Lockstep *lockstep, IrValue *condition, IrValue *argument)
{
    IrBuilder *builder = lockstep->builder;
    IrElement element = argument->type->element;
    int bytes = ir_element_size(element);
    Failures all = {0};
    for (int strand = 0; strand < lockstep->count; strand++) {
        int lanes = lockstep->strands[strand].lanes;
        Failures next = {
            .mask = mask_of(builder, lockstep_lanes_where(lockstep, condition, false, strand), lanes, bytes)};
        next.argument = lockstep_value(lockstep, argument, strand);
        next.argument = element == IR_BOOL ? mask_of(builder, next.argument, lanes, bytes) : next.argument;
        all =
            strand ? join_pairs(builder, narrowed(builder, all, lanes, element), next, lanes, element) : next;
    }
    return narrowed(builder, all, 1, element).argument;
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
        IrValue *argument = check->operands.items[i];
        VECTOR_PUSH(builder->arena, &shown,
                    survey_variation(lockstep->survey, argument) == UNIFORM
                        ? ir_mapped(lockstep->rewriter, argument)
                        : at_first_failure(lockstep, condition, argument));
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
