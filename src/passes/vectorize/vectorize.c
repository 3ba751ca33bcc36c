/* Runs each vector loop in vectors, several of them side by side to hide the latency of their instructions.
 *
 *     %s = for vector 0, 20, 0:f32 (%i, %t: f32) {        %a: f32x8 = load %x, 0
 *       %e: f32 = load %x, %i                             %b: f32x8 = load %x, 8
 *       %u: f32 = add %t, %e                        →     %c: f32x4 = load %x, 16
 *       yield %u                                          %d: f32x8 = add %a, %b
 *     }                                                   … the halves of %d are added, then %c, and so on
 *
 * This file cuts the iterations into strands, and `lockstep.c` builds the body for them. What is left over
 * after the whole vectors is one vector that overlaps the last, or narrower ones, or if the count is not
 * known a scalar loop. A loop that would gain nothing stays as it is. */
#include "passes/vectorize/vectorize.h"

#include "passes/vectorize/lanewise.h"
#include "passes/vectorize/lockstep.h"

enum {
    MOST_STRANDS = 16,
    /* A dependent chain of multiply-adds keeps two units of four cycles an eighth busy. Four chains, and what
     * the processor overlaps by itself, fill them; more would spill. */
    INTERLEAVE = 4,
    MOST_SUMS = 8,
    SHORTEST_CHAIN = 12,    /* in ops: the processor overlaps the iterations of a shorter body by itself */
    MOST_INTERLEAVED = 256, /* ops in all the strands */
};

typedef struct Vectorizer {
    IrRewriter *rewriter;
    IrBuilder *builder;
    const IrOp *loop;
    Survey survey;
    int lanes, interleave;
    IrValue *next;   /* the first iteration that has not been built */
    IrValues totals; /* one vector for each reduction, or none before the first strand */
} Vectorizer;

static const IrOp *combiner(const IrOp *loop, size_t reduction)
{
    const IrOp *op = loop->regions[0]->yields.items[reduction]->op;
    bool combines = op && (op->code == IR_ADD || op->code == IR_MULTIPLY || op->code == IR_MINIMUM ||
                           op->code == IR_MAXIMUM);
    return combines && op->results.items[0]->region == loop->regions[0] ? op : NULL;
}

static IrElement reduced_element(const Vectorizer *vectorizer, size_t reduction)
{
    return vectorizer->loop->results.items[reduction]->type->element;
}

static IrValue *identity(const Vectorizer *vectorizer, size_t reduction)
{
    return ir_identity(vectorizer->builder, combiner(vectorizer->loop, reduction)->code,
                       reduced_element(vectorizer, reduction));
}

static IrValues identities(const Vectorizer *vectorizer, int lanes)
{
    IrBuilder *builder = vectorizer->builder;
    IrValues values = {0};
    for (size_t i = 0; i < vectorizer->loop->results.count; i++)
        VECTOR_PUSH(builder->arena, &values,
                    reduced_element(vectorizer, i) == IR_BOOL
                        ? mask_of(builder, identity(vectorizer, i), lanes, vectorizer->survey.widest)
                        : ir_splat(builder, identity(vectorizer, i), lanes));
    return values;
}

static IrValue *combine(const Vectorizer *vectorizer, size_t reduction, IrValue *a, IrValue *b)
{
    IrBuilder *builder = vectorizer->builder;
    IrOpcode code = combiner(vectorizer->loop, reduction)->code;
    IrElement element = reduced_element(vectorizer, reduction);
    if (ir_lanes(b) == 1)
        a = lanewise_reduce(builder, code, element, a);
    while (ir_lanes(a) > ir_lanes(b)) {
        int half = ir_lanes(a) / 2;
        IrValue *low = ir_subvector(builder, a, 0, half);
        a = lanewise_binary(builder, code, element, low, ir_subvector(builder, a, half, half));
    }
    return lanewise_binary(builder, code, element, a, b);
}

/* Strands come widest first. */
static IrValue *combine_strands(const Vectorizer *vectorizer, size_t reduction, const Strand *strands,
                                int count)
{
    if (count == 1)
        return strands[0].carried.items[reduction];
    int half = strands[0].lanes == strands[count - 1].lanes ? count / 2 : count - 1;
    IrValue *first = combine_strands(vectorizer, reduction, strands, half);
    return combine(vectorizer, reduction, first,
                   combine_strands(vectorizer, reduction, strands + half, count - half));
}

/* The first strand goes on from the totals so far, if it is as wide. */
static void start_totals(Vectorizer *vectorizer, Strand *strands, int count)
{
    for (int i = 0; i < count; i++)
        strands[i].carried = identities(vectorizer, strands[i].lanes);
    if (vectorizer->totals.count && strands[0].lanes == vectorizer->lanes) {
        strands[0].carried = vectorizer->totals;
        vectorizer->totals = IR_NO_VALUES;
    }
}

static void finish_totals(Vectorizer *vectorizer, const Strand *strands, int count)
{
    IrValues totals = {0};
    for (size_t i = 0; i < vectorizer->loop->results.count; i++) {
        IrValue *total = combine_strands(vectorizer, i, strands, count);
        VECTOR_PUSH(vectorizer->builder->arena, &totals,
                    vectorizer->totals.count ? combine(vectorizer, i, vectorizer->totals.items[i], total)
                                             : total);
    }
    vectorizer->totals = totals;
}

static IrValues all_carried(Arena *arena, const Strand *strands, int count)
{
    IrValues values = {0};
    for (int i = 0; i < count; i++)
        ir_values_extend(arena, &values, strands[i].carried);
    return values;
}

static void set_carried(Strand *strands, int count, IrValues values)
{
    size_t each = values.count / (size_t)count;
    for (int i = 0; i < count; i++)
        strands[i].carried = ir_values_part(values, (size_t)i * each, each);
}

/* A loop of `count` whole vectors a step, up to `end`. With a `latest` start, its last step may overlap. */
static void run_steps(Vectorizer *vectorizer, IrValue *end, int count, IrValue *latest)
{
    IrBuilder *builder = vectorizer->builder;
    Strand strands[MOST_STRANDS] = {0};
    for (int i = 0; i < count; i++)
        strands[i].lanes = vectorizer->lanes;
    start_totals(vectorizer, strands, count);
    IrValues initial = all_carried(builder->arena, strands, count);
    IrValues parameters = ir_for_begin(builder, initial)->parameters;
    set_carried(strands, count, ir_values_from(parameters, 1));
    IrValue *first =
        latest ? ir_binary(builder, IR_MINIMUM, parameters.items[0], latest) : parameters.items[0];
    for (int i = 0; i < count; i++)
        strands[i].first = ir_add(builder, first, ir_index(builder, (int64_t)i * vectorizer->lanes));
    lockstep_run(vectorizer->rewriter, &vectorizer->survey, strands, count, 0);
    set_carried(
        strands, count,
        ir_for_end(builder, vectorizer->next, end, initial, all_carried(builder->arena, strands, count),
                   &(IrAttributes){.integer = IR_LOOP_SEQUENTIAL, .step = count * vectorizer->lanes}));
    finish_totals(vectorizer, strands, count);
    vectorizer->next = end;
}

/* The last `count` iterations, as straight-line code. */
static void run_rest(Vectorizer *vectorizer, int count, bool follows_others)
{
    IrBuilder *builder = vectorizer->builder;
    Strand strands[MOST_STRANDS] = {0};
    int made = 0;
    bool may_overlap = !vectorizer->loop->results.count &&
                       (count > vectorizer->lanes || (follows_others && vectorizer->survey.is_repeatable));
    for (int done = 0, lanes = vectorizer->lanes; done < count; done += lanes) {
        /* In a tile, vectors of one width share the register into which an element of A is broadcast. */
        while (may_overlap ? lanes / 2 >= count - done && !vectorizer->survey.has_loop : lanes > count - done)
            lanes /= 2;
        int first = done + lanes > count ? count - lanes : done;
        strands[made++] =
            (Strand){.first = ir_add(builder, vectorizer->next, ir_index(builder, first)), .lanes = lanes};
    }
    if (!made)
        return;
    start_totals(vectorizer, strands, made);
    lockstep_run(vectorizer->rewriter, &vectorizer->survey, strands, made, 0);
    finish_totals(vectorizer, strands, made);
}

static IrValues scalar_totals(const Vectorizer *vectorizer, IrValues initial)
{
    IrValues results = {0};
    for (size_t i = 0; i < initial.count; i++) {
        IrValue *total = lanewise_reduce(vectorizer->builder, combiner(vectorizer->loop, i)->code,
                                         reduced_element(vectorizer, i), vectorizer->totals.items[i]);
        VECTOR_PUSH(vectorizer->builder->arena, &results,
                    initial.items[i] == identity(vectorizer, i)
                        ? total
                        : combine(vectorizer, i, initial.items[i], total));
    }
    return results;
}

static IrValues run_known_count(Vectorizer *vectorizer, int64_t count, IrValue *end, IrValues initial)
{
    IrBuilder *builder = vectorizer->builder;
    int64_t step = (int64_t)vectorizer->interleave * vectorizer->lanes;
    int64_t looped = count / step * step;
    /* Long code has no second copy for the rest: its last step overlaps the one before. */
    const Survey *survey = &vectorizer->survey;
    if (count % step && survey->is_repeatable) {
        bool wastes_no_vector = looped && looped + step - count < vectorizer->lanes;
        int strands = wastes_no_vector ? vectorizer->interleave : 1;
        if (survey->ops > MOST_INTERLEAVED || (wastes_no_vector && (survey->has_loop || survey->strided))) {
            run_steps(vectorizer, end, strands,
                      ir_add(builder, end, ir_index(builder, -(int64_t)strands * vectorizer->lanes)));
            return initial;
        }
    }
    /* One step is no loop, and short code takes its rest in the same breath. */
    if (looped == step && (count == step || !vectorizer->survey.has_loop))
        looped = 0;
    if (looped)
        run_steps(vectorizer, ir_add(builder, vectorizer->next, ir_index(builder, looped)),
                  vectorizer->interleave, NULL);
    run_rest(vectorizer, (int)(count - looped), looped > 0);
    return scalar_totals(vectorizer, initial);
}

static IrValue *end_of_steps(const Vectorizer *vectorizer, IrValue *end, int count)
{
    IrBuilder *builder = vectorizer->builder;
    IrValue *left = ir_subtract(builder, end, vectorizer->next);
    return ir_add(builder, vectorizer->next,
                  ir_binary(builder, IR_AND, left, ir_index(builder, -(int64_t)count * vectorizer->lanes)));
}

/* Gives the first iteration that is left, and then the totals. */
static IrValues run_if_long_enough(Vectorizer *vectorizer, IrValue *end, IrValues initial)
{
    IrBuilder *builder = vectorizer->builder;
    IrValue *latest = ir_add(builder, end, ir_index(builder, -vectorizer->lanes));
    IrValue *fills_vector = ir_binary(builder, IR_LESS_EQUAL, vectorizer->next, latest);
    IrValues state = IR_VALUES(vectorizer->next);
    ir_values_extend(builder->arena, &state, initial);
    IrRegion *too_short = ir_region_begin(builder);
    ir_region_end(builder, state);

    IrRegion *in_vectors = ir_region_begin(builder);
    int interleave = vectorizer->interleave == 3 ? 2 : vectorizer->interleave;
    if (interleave > 1)
        run_steps(vectorizer, end_of_steps(vectorizer, end, interleave), interleave, NULL);
    if (vectorizer->survey.is_repeatable)
        run_steps(vectorizer, end, 1, latest);
    else
        run_steps(vectorizer, end_of_steps(vectorizer, end, 1), 1, NULL);
    state = IR_VALUES(vectorizer->next);
    ir_values_extend(builder->arena, &state, scalar_totals(vectorizer, initial));
    ir_region_end(builder, state);
    return ir_if(builder, fills_vector, in_vectors, too_short);
}

static IrValues run_unknown_count(Vectorizer *vectorizer, IrValue *end, IrValues initial)
{
    IrBuilder *builder = vectorizer->builder;
    IrValues state = run_if_long_enough(vectorizer, end, initial);
    /* A short body may well run on short rows, so it is worth a second copy, four lanes wide. */
    if (!initial.count && !vectorizer->survey.has_loop && vectorizer->survey.ops < SHORTEST_CHAIN &&
        vectorizer->lanes >= 8) {
        vectorizer->lanes = 4;
        vectorizer->interleave = 1;
        vectorizer->next = state.items[0];
        state = run_if_long_enough(vectorizer, end, initial);
    }
    IrValues carried = ir_values_from(state, 1);
    IrValues yields = ir_copy_region(vectorizer->rewriter, vectorizer->survey.body,
                                     ir_for_begin(builder, carried)->parameters);
    return ir_for_end(builder, state.items[0], end, carried, yields,
                      &(IrAttributes){.integer = IR_LOOP_SEQUENTIAL});
}

static int choose_interleave(const IrOp *loop, const Survey *survey, const IrTarget *target, int64_t vectors)
{
    if (loop->attributes.interleave)
        return loop->attributes.interleave;
    bool has_chain = loop->results.count || survey->carried || survey->ops >= SHORTEST_CHAIN;
    int interleave = has_chain && !survey->lane_cost && !survey->strided ? INTERLEAVE : 1;
    int totals = survey->carried + (int)loop->results.count;
    /* An inner loop's sums, as in a vector times a matrix, overlap with nothing but each other. */
    if (interleave > 1 && survey->carried == 1 && totals == 1 && vectors > INTERLEAVE &&
        MOST_SUMS * survey->ops <= MOST_INTERLEAVED)
        return (int)vectors_for(vectors, (int)vectors_for(vectors, MOST_SUMS));
    while (interleave > 1 &&
           (interleave * survey->ops > MOST_INTERLEAVED || 2 * interleave * totals > target->registers))
        interleave /= 2;
    return interleave;
}

static bool vectorize_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    if (op->code != IR_FOR || op->attributes.integer != IR_LOOP_VECTOR || !op->regions[0]->runs_often)
        return false;
    for (size_t i = 0; i < op->results.count; i++)
        if (!combiner(op, i))
            return false;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    IrValue *length = ir_subtract(builder, operands.items[1], operands.items[0]);
    int64_t count = !ir_is_constant(length) ? IR_DYNAMIC : length->integer > 0 ? length->integer : 0;
    Vectorizer vectorizer = {rewriter, builder, op, survey_loop(builder->arena, op),
                             .next = operands.items[0]};
    vectorizer.lanes = survey_lanes(&vectorizer.survey, &builder->module->target, count);
    if (vectorizer.lanes == 1)
        return false;
    vectorizer.interleave = choose_interleave(op, &vectorizer.survey, &builder->module->target,
                                              count == IR_DYNAMIC ? 0 : vectors_for(count, vectorizer.lanes));
    IrValues initial = ir_values_from(operands, 2);
    ir_bind(rewriter, op->results,
            count == IR_DYNAMIC ? run_unknown_count(&vectorizer, operands.items[1], initial)
                                : run_known_count(&vectorizer, count, operands.items[1], initial));
    return true;
}

void vectorize_function(IrModule *module, IrFunction *function)
{
    ir_rewrite_function(module, function, vectorize_loop, NULL);
}
