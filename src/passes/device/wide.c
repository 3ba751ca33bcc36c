#include "passes/device/wide.h"

#include "passes/fuse/access.h"

enum {
    LONGEST_DEPTH = 256, /* a source's `k`: a longer one costs too much to compute again */
    LEAST_GROWTH = 4,    /* of its sides over `k` */
    LONGEST_CHAIN = 200, /* bounds the recursion that builds a block */
    NO_AXIS = -2,
};

typedef struct Survey {
    Arena *arena;
    WideFacts *facts;
    bool has_source;
} Survey;

static Family *family_of(const WideFacts *facts)
{
    Family *family = facts->family;
    while (family && family->merged_into)
        family = family->merged_into;
    return family;
}

/* A size that is not known, being negative, passes for large. */
static bool is_source(const IrOp *op)
{
    const IrType *type = op->results.items[0]->type;
    uint64_t k = (uint64_t)op->operands.items[0]->type->dims[type->rank - 1];
    uint64_t m = (uint64_t)type->dims[type->rank - 2];
    uint64_t n = (uint64_t)type->dims[type->rank - 1];
    return (type->element == IR_F32 || type->element == IR_F64) && k <= LONGEST_DEPTH &&
           m > FEWEST_BLOCK_ROWS && n > FEWEST_BLOCK_ROWS && m >= LEAST_GROWTH * k && n >= LEAST_GROWTH * k &&
           (uint64_t)ir_type_count(type) > BLOCK_ELEMENTS;
}

/* The last axis before `axis` whose size is not 1, or -1. */
static int axis_before(const IrValue *value, int axis)
{
    while (--axis >= 0 && value->type->dims[axis] == 1)
        ;
    return axis;
}

/* The axes are paired from the last, without sizes of 1. Those from `axis` on must have equal sizes. Since
 * the counts are equal, a pair has if all the others have. */
static int axis_after_reshape(const IrOp *op, int axis)
{
    const IrValue *source = op->operands.items[0], *result = op->results.items[0];
    if (op->attributes.integer)
        return axis;
    int found = NO_AXIS, unproven = 0;
    int from = axis_before(source, source->type->rank), to = axis_before(result, result->type->rank);
    for (; from >= 0 && to >= 0; from = axis_before(source, from), to = axis_before(result, to)) {
        unproven += !access_same_size(source, from, result, to);
        found = from == axis ? to : found;
        if (from == axis && !unproven)
            return to;
    }
    return from < 0 && to < 0 && unproven == 1 ? found : NO_AXIS;
}

/* Where an axis of a tensor operand is in the result. */
static int axis_after(const IrOp *op, int axis)
{
    int rank = op->results.items[0]->type->rank;
    if (ir_op_has(op, IR_TRAIT_REDUCES))
        return op->attributes.integer >> axis & 1
                   ? ACROSS_ROWS
                   : axis - __builtin_popcountll((uint64_t)op->attributes.integer % (1U << axis));
    for (int to = 0; op->code == IR_PERMUTE && to < rank; to++)
        if (op->attributes.axes[to] == axis)
            return to;
    if (op->code == IR_BROADCAST)
        return axis + rank - op->operands.items[0]->type->rank;
    if (op->code == IR_RESHAPE)
        return axis_after_reshape(op, axis);
    return ir_op_has(op, IR_TRAIT_ELEMENTWISE) ? axis : NO_AXIS;
}

static const WideFacts *followed(const Survey *survey, const IrOp *op, size_t operand)
{
    const IrValue *value = op->operands.items[operand];
    bool is_near = value->type->rank && value->region == op->results.items[0]->region;
    return is_near && survey->facts[value->id].follows ? &survey->facts[value->id] : NULL;
}

static WideFacts facts_of_product(Survey *survey, const IrOp *op)
{
    int rank = op->results.items[0]->type->rank;
    for (size_t i = 0; i < 2; i++) {
        const WideFacts *operand = followed(survey, op, i);
        if (operand && operand->is_wide)
            return (WideFacts){operand->family,
                               operand->axis == rank - 1 - (int)i ? ACROSS_ROWS : operand->axis,
                               .is_sink = true, .operand = i};
    }
    if (!is_source(op))
        return (WideFacts){0};
    Family *family = ARENA_NEW(survey->arena, Family);
    family->source = op->results.items[0];
    survey->has_source = true;
    return (WideFacts){family, rank - 2, .follows = true, .is_wide = true};
}

static WideFacts facts_of(Survey *survey, const IrOp *op)
{
    if (op->code == IR_MATMUL)
        return facts_of_product(survey, op);
    WideFacts facts = {0};
    for (size_t i = 0; i < op->operands.count; i++) {
        const WideFacts *operand = followed(survey, op, i);
        if (!operand)
            continue;
        int axis = axis_after(op, operand->axis);
        if (axis == NO_AXIS || (facts.family && facts.axis != axis) || operand->depth == LONGEST_CHAIN)
            return (WideFacts){0};
        facts.axis = axis;
        facts.depth = facts.depth > operand->depth ? facts.depth : operand->depth + 1;
        facts.is_wide |= operand->is_wide;
        if (!facts.family)
            facts.family = family_of(operand);
        else if (family_of(operand) != facts.family)
            family_of(operand)->merged_into = facts.family;
    }
    facts.follows = facts.family && facts.axis != ACROSS_ROWS;
    if (facts.is_wide && ir_op_has(op, IR_TRAIT_REDUCES)) {
        facts.is_wide = false;
        facts.is_sink = true;
    }
    return facts.follows || facts.is_sink ? facts : (WideFacts){0};
}

bool wide_reads_in_blocks(const WideFacts *facts, const IrOp *op, size_t operand)
{
    const IrValue *value = op->operands.items[operand];
    const WideFacts *own = op->results.count == 1 ? &facts[op->results.items[0]->id] : NULL;
    if (!own || !own->family || !value->type->rank || value->region != op->results.items[0]->region)
        return false;
    return op->code == IR_MATMUL ? own->is_sink && operand == own->operand : facts[value->id].follows;
}

static void need_whole(Survey *survey, const IrValue *value)
{
    if (!ir_is_constant(value))
        survey->facts[value->id].is_needed_whole = true;
}

static void survey_region(Survey *survey, const IrRegion *region)
{
    IR_EACH_OP (op, region)
        if (op->results.count == 1 && ir_type_is_numeric(op->results.items[0]->type))
            survey->facts[op->results.items[0]->id] = facts_of(survey, op);
    for (size_t i = 0; i < region->yields.count; i++)
        need_whole(survey, region->yields.items[i]);
    IR_EACH_OP_BACKWARD (op, region) {
        for (int i = 0; i < 2 && op->regions[i]; i++)
            survey_region(survey, op->regions[i]);
        WideFacts *facts = op->results.count ? &survey->facts[op->results.items[0]->id] : &(WideFacts){0};
        Family *family = family_of(facts);
        if (family) {
            family->reduces_rows |= facts->is_sink && facts->follows;
            facts->is_sink &= facts->is_needed_whole;
            family->sink_count += facts->is_sink;
            family->is_needed_whole |= facts->is_wide && facts->is_needed_whole;
        }
        for (size_t i = 0; i < op->operands.count; i++)
            if ((facts->is_needed_whole && !facts->is_sink) || !wide_reads_in_blocks(survey->facts, op, i))
                need_whole(survey, op->operands.items[i]);
    }
}

WideFacts *wide_survey(Arena *arena, const IrFunction *function)
{
    Survey survey = {arena, ARENA_ARRAY(arena, WideFacts, function->value_count), false};
    survey_region(&survey, function->body);
    bool has_work = false;
    for (uint32_t id = 0; survey.has_source && id < function->value_count; id++) {
        WideFacts *facts = &survey.facts[id];
        facts->family = family_of(facts);
        if (facts->family && (facts->family->is_needed_whole || !facts->family->reduces_rows))
            *facts = (WideFacts){0};
        has_work |= facts->is_sink;
    }
    return has_work ? survey.facts : NULL;
}
