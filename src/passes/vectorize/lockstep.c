#include "passes/vectorize/lockstep.h"

#include "passes/vectorize/lanewise.h"

enum { WHOLE = -1 }; /* in place of a lane */

static IrValue *recall(const Lockstep *lockstep, const IrValue *old, int strand, int lane)
{
    int32_t key[] = {(int32_t)old->id, strand, lane};
    IrValue *value = map_get(&lockstep->values, key, sizeof key);
    return value && (ir_is_constant(value) || ir_region_within(lockstep->builder->region, value->region))
               ? value
               : NULL;
}

static IrValue *remember(Lockstep *lockstep, const IrValue *old, int strand, int lane, IrValue *value)
{
    int32_t key[] = {(int32_t)old->id, strand, lane};
    map_put(lockstep->builder->arena, &lockstep->values, key, sizeof key, value);
    if (!value->name && !ir_is_constant(value))
        value->name = old->name;
    return value;
}

static bool varies(const Lockstep *lockstep, const IrValue *old)
{
    return survey_variation(lockstep->survey, old) != UNIFORM;
}

static IrValue *lane_of(IrBuilder *builder, IrValue *value, IrElement element, int lane)
{
    return ir_convert(builder, ir_lane(builder, value, lane), element);
}

static IrValue *compute_lane(Lockstep *lockstep, const IrOp *op, int strand, int lane)
{
    IrValue *operands[3];
    for (size_t i = 0; i < op->operands.count; i++)
        operands[i] = lockstep_lane(lockstep, op->operands.items[i], strand, lane);
    return lanewise_apply(lockstep->builder, op, operands, 1);
}

IrValue *lockstep_lane(Lockstep *lockstep, IrValue *old, int strand, int lane)
{
    IrBuilder *builder = lockstep->builder;
    if (survey_variation(lockstep->survey, old) != INDEXED)
        return lane_of(builder, lockstep_value(lockstep, old, strand), old->type->element, lane);
    int64_t stride = 0;
    if (lane && survey_stride(lockstep->survey, old, &stride))
        return ir_add(builder, lockstep_lane(lockstep, old, strand, 0), ir_index(builder, lane * stride));
    if (!old->op)
        return lockstep->strands[strand].first;
    IrValue *known = recall(lockstep, old, strand, lane);
    return known ? known
                 : remember(lockstep, old, strand, lane, compute_lane(lockstep, old->op, strand, lane));
}

/* Only the difference of the two sides matters, and beyond the reach of the lanes only its sign. */
static IrValue *compare_indices(Lockstep *lockstep, const IrOp *op, int strand)
{
    IrBuilder *builder = lockstep->builder;
    IrValue *firsts[2];
    int64_t strides[2];
    for (int i = 0; i < 2; i++) {
        firsts[i] = lockstep_lane(lockstep, op->operands.items[i], strand, 0);
        survey_stride(lockstep->survey, op->operands.items[i], &strides[i]);
    }
    IrValue *gap = ir_subtract(builder, firsts[1], firsts[0]);
    gap = ir_binary(builder, IR_MINIMUM, gap, ir_index(builder, INT32_MAX));
    gap = ir_convert(builder, ir_binary(builder, IR_MAXIMUM, gap, ir_index(builder, INT32_MIN)), IR_I32);
    IrValue *ramp = lanewise_ramp(builder, ir_number_like(builder, gap, 0), strides[0] - strides[1],
                                  lockstep->strands[strand].lanes);
    return lanewise_binary(builder, op->code, IR_I32, ramp, gap);
}

static IrValue *compute(Lockstep *lockstep, const IrOp *op, int strand)
{
    IrBuilder *builder = lockstep->builder;
    int lanes = lockstep->strands[strand].lanes;
    IrElement element = op->results.items[0]->type->element;
    int64_t stride = 0;
    if (lanes == 1)
        return compute_lane(lockstep, op, strand, 0);
    if (survey_compares_indices(lockstep->survey, op))
        return compare_indices(lockstep, op, strand);
    if (op->code == IR_CONVERT && ir_element_is_integer(element) &&
        survey_stride(lockstep->survey, op->operands.items[0], &stride))
        return lanewise_ramp(builder, compute_lane(lockstep, op, strand, 0), stride, lanes);
    IrValue *parts[IR_MOST_LANES];
    if (lanewise_is_direct(op)) {
        for (size_t i = 0; i < op->operands.count; i++)
            parts[i] = lockstep_value(lockstep, op->operands.items[i], strand);
        if (op->operands.count == 1)
            parts[0] = op->operands.items[0]->type->element == IR_BOOL
                           ? mask_of(builder, parts[0], lanes, ir_element_size(element))
                           : ir_splat(builder, parts[0], lanes);
        return lanewise_apply(builder, op, parts, lanes);
    }
    for (int lane = 0; lane < lanes; lane++)
        parts[lane] = compute_lane(lockstep, op, strand, lane);
    IrValue *vector = ir_vector(builder, (IrValues){parts, (size_t)lanes, 0});
    return element == IR_BOOL ? mask_from_bytes(builder, vector) : vector;
}

IrValue *lockstep_value(Lockstep *lockstep, IrValue *old, int strand)
{
    if (!varies(lockstep, old))
        return ir_mapped(lockstep->rewriter, old);
    IrValue *known = recall(lockstep, old, strand, WHOLE);
    int64_t stride = 0;
    if (known)
        return known;
    if (survey_stride(lockstep->survey, old, &stride))
        return lanewise_ramp(lockstep->builder, lockstep_lane(lockstep, old, strand, 0), stride,
                             lockstep->strands[strand].lanes);
    return remember(lockstep, old, strand, WHOLE, compute(lockstep, old->op, strand));
}

/* The one type in which a varying value crosses the edge of a region. */
static IrValue *in_full(const Lockstep *lockstep, IrValue *value, IrElement element, int strand)
{
    int lanes = lockstep->strands[strand].lanes;
    return element == IR_BOOL ? mask_of(lockstep->builder, value, lanes, lockstep->survey->widest)
                              : ir_splat(lockstep->builder, value, lanes);
}

/* The values `old`, on their way to `targets`: one for each strand wherever the target varies. */
static IrValues gather(Lockstep *lockstep, IrValues old, IrValues targets)
{
    IrValues values = {0};
    for (size_t i = 0; i < old.count; i++) {
        if (!varies(lockstep, targets.items[i]))
            VECTOR_PUSH(lockstep->builder->arena, &values, ir_mapped(lockstep->rewriter, old.items[i]));
        for (int strand = 0; varies(lockstep, targets.items[i]) && strand < lockstep->count; strand++)
            VECTOR_PUSH(lockstep->builder->arena, &values,
                        in_full(lockstep, lockstep_value(lockstep, old.items[i], strand),
                                old.items[i]->type->element, strand));
    }
    return values;
}

static void distribute(Lockstep *lockstep, IrValues targets, IrValues values)
{
    size_t next = 0;
    for (size_t i = 0; i < targets.count; i++) {
        if (!varies(lockstep, targets.items[i]))
            ir_bind(lockstep->rewriter, ir_values_part(targets, i, 1), ir_values_part(values, next++, 1));
        for (int strand = 0; varies(lockstep, targets.items[i]) && strand < lockstep->count; strand++)
            remember(lockstep, targets.items[i], strand, WHOLE, values.items[next++]);
    }
}

static void run_ops(Lockstep *lockstep, const IrRegion *region);

static void run_loop(Lockstep *lockstep, const IrOp *op)
{
    IrBuilder *builder = lockstep->builder;
    const IrRegion *old = op->regions[0];
    size_t bound_count = op->operands.count - op->results.count;
    IrValue **bounds = ir_mapped_all(lockstep->rewriter, ir_values_part(op->operands, 0, bound_count)).items;
    IrValues initial = gather(lockstep, ir_values_from(op->operands, bound_count), op->results);
    IrRegion *body = ir_loop_begin(builder, initial);
    distribute(lockstep, old->parameters, body->parameters);
    run_ops(lockstep, old);
    IrValues yields = gather(lockstep, ir_values_from(old->yields, op->code == IR_LOOP), op->results);
    builder->span = op->span;
    if (op->code == IR_FOR) {
        IrAttributes attributes = op->attributes;
        attributes.integer = lockstep->interleave ? attributes.integer : IR_LOOP_SEQUENTIAL;
        attributes.interleave = attributes.integer == IR_LOOP_VECTOR ? lockstep->interleave : 0;
        distribute(lockstep, op->results,
                   ir_for_end(builder, bounds[0], bounds[1], initial, yields, &attributes));
        return;
    }
    IrValues all = IR_VALUES(ir_mapped(lockstep->rewriter, old->yields.items[0]));
    ir_values_extend(builder->arena, &all, yields);
    ir_region_end(builder, all);
    distribute(lockstep, op->results, ir_loop(builder, bounds[0], initial, body));
}

static IrValues run_arm(Lockstep *lockstep, const IrOp *op, int arm)
{
    run_ops(lockstep, op->regions[arm]);
    return gather(lockstep, op->regions[arm]->yields, op->results);
}

IrValue *lockstep_lanes_where(Lockstep *lockstep, IrValue *condition, bool truth, int strand)
{
    IrBuilder *builder = lockstep->builder;
    IrValue *mask = lockstep_value(lockstep, condition, strand);
    if (!truth)
        mask = lanewise_binary(builder, IR_XOR, IR_BOOL, mask, ir_bool(builder, true));
    IrValue *active = lockstep->strands[strand].active;
    return active ? lanewise_binary(builder, IR_AND, IR_BOOL, active, mask) : mask;
}

IrValue *lockstep_any_lane(const Lockstep *lockstep, IrValue **masks)
{
    IrBuilder *builder = lockstep->builder;
    IrValue *any = ir_bool(builder, false);
    for (int strand = 0; strand < lockstep->count;) {
        IrValue *mask = masks[strand++];
        while (strand < lockstep->count && ir_lanes(masks[strand]) == ir_lanes(mask))
            mask = lanewise_binary(builder, IR_OR, IR_BOOL, mask, masks[strand++]);
        any = ir_binary(builder, IR_OR, any, lanewise_reduce(builder, IR_OR, IR_BOOL, mask));
    }
    return any;
}

/* What an arm of a varying `if` yields, which means something only in the lanes that take it. */
static IrValues run_masked_arm(Lockstep *lockstep, const IrOp *op, int arm)
{
    IrBuilder *builder = lockstep->builder;
    if (!survey_needs_guard(lockstep->survey, op->regions[arm]))
        return run_arm(lockstep, op, arm);
    IrValue **masks = ARENA_ARRAY(builder->arena, IrValue *, 2 * (size_t)lockstep->count);
    IrValue **outer = masks + lockstep->count;
    for (int strand = 0; strand < lockstep->count; strand++) {
        outer[strand] = lockstep->strands[strand].active;
        lockstep->strands[strand].active = masks[strand] =
            lockstep_lanes_where(lockstep, op->operands.items[0], !arm, strand);
    }
    IrValue *is_taken = lockstep_any_lane(lockstep, masks);
    IrRegion *taken = ir_region_begin(builder);
    ir_region_end(builder, run_arm(lockstep, op, arm));
    for (int strand = 0; strand < lockstep->count; strand++)
        lockstep->strands[strand].active = outer[strand];
    IrRegion *skipped = ir_region_begin(builder);
    IrValues zeros = {0};
    for (size_t i = 0; i < taken->yields.count; i++) {
        const IrValue *like = taken->yields.items[i];
        VECTOR_PUSH(builder->arena, &zeros,
                    ir_splat(builder, ir_number_like(builder, like, 0), ir_lanes(like)));
    }
    ir_region_end(builder, zeros);
    return ir_if(builder, is_taken, taken, skipped);
}

static void run_if(Lockstep *lockstep, const IrOp *op)
{
    IrBuilder *builder = lockstep->builder;
    IrValue *condition = op->operands.items[0];
    if (!varies(lockstep, condition)) {
        IrRegion *arms[2];
        for (int arm = 0; arm < 2; arm++) {
            arms[arm] = ir_region_begin(builder);
            ir_region_end(builder, run_arm(lockstep, op, arm));
        }
        distribute(lockstep, op->results,
                   ir_if(builder, ir_mapped(lockstep->rewriter, condition), arms[0], arms[1]));
        return;
    }
    IrValues chosen = run_masked_arm(lockstep, op, 0);
    IrValues otherwise = run_masked_arm(lockstep, op, 1);
    size_t count = (size_t)lockstep->count;
    for (size_t i = 0; i < chosen.count; i++)
        chosen.items[i] =
            lanewise_select(builder, lockstep_value(lockstep, condition, (int)(i % count)),
                            op->results.items[i / count]->type->element, chosen.items[i], otherwise.items[i]);
    distribute(lockstep, op->results, chosen);
}

static bool any_varies(const Lockstep *lockstep, IrValues old)
{
    for (size_t i = 0; i < old.count; i++)
        if (varies(lockstep, old.items[i]))
            return true;
    return false;
}

static void run_value(Lockstep *lockstep, const IrOp *op, int strand)
{
    remember(lockstep, op->results.items[0], strand, WHOLE,
             op->code == IR_LOAD ? memory_load(lockstep, op, strand) : compute(lockstep, op, strand));
}

/* The innermost loop of a tile has few registers to spare, so it finishes one row before it loads for the
 * next. */
static bool run_row_by_row(Lockstep *lockstep, const IrRegion *region)
{
    bool only_computes = lockstep->interleave > 0;
    IR_EACH_OP (op, region)
        only_computes &= op->code == IR_LOAD || ir_op_has(op, IR_TRAIT_ELEMENTWISE) ||
                         (op->code == IR_PREFETCH && op->attributes.integer == IR_PREFETCH_ONCE);
    for (int strand = 0; only_computes && strand < lockstep->count; strand++) {
        IR_EACH_OP (op, region) {
            lockstep->builder->span = op->span;
            if (op->code == IR_PREFETCH) {
                if (!strand)
                    memory_prefetch(lockstep, op);
            } else if (!strand && !varies(lockstep, op->results.items[0])) {
                ir_copy_op(lockstep->rewriter, op);
            } else if (survey_variation(lockstep->survey, op->results.items[0]) == VARYING) {
                run_value(lockstep, op, strand);
            }
        }
    }
    return only_computes;
}

static void run_ops(Lockstep *lockstep, const IrRegion *region)
{
    if (run_row_by_row(lockstep, region))
        return;
    IR_EACH_OP (op, region) {
        if (map_get_pointer(&lockstep->passed, op))
            continue;
        lockstep->builder->span = op->span;
        if (op->regions[0] || op->code == IR_LOAD || op->code == IR_STORE)
            memory_settle(lockstep, op);
        if (op->code == IR_IF) {
            run_if(lockstep, op);
        } else if (op->regions[0]) {
            run_loop(lockstep, op);
        } else if (op->code == IR_LOCAL) {
            const IrType *type = op->results.items[0]->type;
            for (int strand = 0; strand < lockstep->count; strand++)
                remember(lockstep, op->results.items[0], strand, WHOLE,
                         ir_local(lockstep->builder, type->element,
                                  type->dims[0] * lockstep->strands[strand].lanes));
        } else if (!any_varies(lockstep, op->operands)) {
            ir_copy_op(lockstep->rewriter, op);
        } else if (op->code == IR_CHECK) {
            checks_run(lockstep, op);
        } else if (op->code == IR_PREFETCH) {
            memory_prefetch(lockstep, op);
        } else if (op->code == IR_STORE) {
            memory_store(lockstep, op);
        } else if (survey_variation(lockstep->survey, op->results.items[0]) == VARYING) {
            for (int strand = 0; strand < lockstep->count; strand++)
                run_value(lockstep, op, strand);
        }
    }
    memory_settle(lockstep, NULL);
}

void lockstep_run(IrRewriter *rewriter, const Survey *survey, Strand *strands, int count, int interleave)
{
    IrBuilder *builder = rewriter->builder;
    Span span = builder->span;
    Lockstep lockstep = {rewriter, builder, survey, strands, count, .interleave = interleave};
    const IrRegion *body = survey->body;
    for (int strand = 0; strand < count; strand++)
        for (size_t i = 0; i < strands[strand].carried.count; i++)
            remember(&lockstep, body->parameters.items[i + 1], strand, WHOLE,
                     strands[strand].carried.items[i]);
    checks_run_early(&lockstep);
    run_ops(&lockstep, body);
    IrValues next = gather(&lockstep, body->yields, ir_values_from(body->parameters, 1));
    for (int strand = 0; strand < count; strand++) {
        strands[strand].carried = IR_NO_VALUES;
        for (size_t i = 0; i < body->yields.count; i++)
            VECTOR_PUSH(builder->arena, &strands[strand].carried,
                        next.items[i * (size_t)count + (size_t)strand]);
    }
    builder->span = span;
}
