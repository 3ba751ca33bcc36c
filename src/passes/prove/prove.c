/* Proving checks. In `for range j + 1‥n const i { x[i - 1] }`, where j is at least 0:
 *
 *     loop %count (%k) {                             loop %count (%k) {
 *       %i = %j + %k + 1                               %e = extract %x, %j + %k
 *       check not subtract_overflows %i, 1      →    }
 *       check u64(%i - 1) < u64(%n)
 *       %e = extract %x, %i - 1
 *     }
 *
 * One walk in program order gathers ranges and linear inequalities from arithmetic, from loop bounds, and
 * from the checks and branches that control has passed. Callers go first, so a parameter has the range of its
 * arguments. For what a loop carries, a few invariants are guessed, and the body is walked again without
 * those that it does not keep (the Houdini algorithm of Flanagan and Leino). Then the function is rewritten.
 */
#include "passes/prove/prove.h"

#include "ir/export.h"
#include "ir/rewrite.h"
#include "passes/call_graph.h"
#include "passes/prove/meaning.h"

/* Past these, nothing is guessed, which keeps the walks in proportion to the function. */
enum { DEEPEST_GUESS = 6, VISITS_PER_VALUE = 8, SPARE_VISITS = 4000 };

/* Of a carried value, against what it was at first. */
typedef enum Invariant {
    NEVER_BELOW,
    NEVER_ABOVE,
    RISES_BY_ONE_AT_MOST,
    FALLS_BY_ONE_AT_MOST,
    INVARIANT_COUNT
} Invariant;

typedef struct Prover {
    IrModule *module;
    Range **arguments; /* by function id, then by parameter; NULL until a call has been seen */
    bool bounds_workspace;

    /* Of the function at hand. */
    Facts facts;
    IrValue **replacements; /* by id */
    const Linear **sums;    /* by id: what a value is better computed as */
    Map verdicts;           /* a check or an `if` → the constant that its condition is, or NULL */
    unsigned *refuted;      /* by the id of a carried value: a bit for each Invariant */
    bool *is_from_data;     /* by id: it depends on more than constants, axes and loops over them */
    int64_t visits_left;
    int loop_depth;
    bool has_findings;
} Prover;

static bool is_number_or_list(const IrValue *value)
{
    return facts_cover(value) && !value->type->rank &&
           (value->type->kind == IR_TYPE_LIST || value->type->element != IR_BOOL);
}

static void define_all(Prover *prover, IrValues values, bool is_from_data)
{
    for (size_t i = 0; i < values.count; i++) {
        const IrValue *value = values.items[i];
        if (facts_cover(value))
            facts_define(&prover->facts, value);
        prover->replacements[value->id] = NULL;
        prover->sums[value->id] = NULL;
        prover->is_from_data[value->id] = is_from_data;
    }
}

/* Exported C bounds its workspace later, and without relations between values (`export/ranges.h`). A test of
 * data may be all that tells it how large a size can be, so that test stays even if it is certain. */
static bool must_stay(const Prover *prover, const IrValue *value)
{
    return prover->bounds_workspace && prover->is_from_data[value->id];
}

static bool depends_on_data(const Prover *prover, const IrOp *op)
{
    if (op->code == IR_ADD_OVERFLOWS || op->code == IR_SUBTRACT_OVERFLOWS ||
        op->code == IR_MULTIPLY_OVERFLOWS)
        return false; /* they bound nothing */
    bool depends = op->code != IR_DIM && !ir_op_has(op, IR_TRAIT_ELEMENTWISE);
    for (size_t i = 0; op->code != IR_DIM && i < op->operands.count; i++)
        depends |= prover->is_from_data[op->operands.items[i]->id];
    return depends;
}

/* Notes and gives the constant that the condition of a check or an `if` is, or NULL. */
static const IrValue *decide(Prover *prover, const IrOp *op)
{
    const IrValue *condition = op->operands.items[0];
    const IrValue *verdict = NULL;
    for (int truth = op->code == IR_CHECK; truth < 2 && !verdict && !must_stay(prover, condition); truth++)
        if (meaning_is(&prover->facts, condition, truth))
            verdict = ir_constant_integer(prover->module, IR_BOOL, truth);
    map_put_pointer(prover->facts.arena, &prover->verdicts, op, verdict);
    prover->has_findings |= verdict != NULL;
    return verdict;
}

static void visit_ops(Prover *prover, const IrRegion *region);

static void take_yields(Facts *facts, const IrOp *op, const IrRegion *arm)
{
    for (size_t i = 0; i < op->results.count; i++)
        if (facts_cover(op->results.items[i]))
            meaning_equate(facts, op->results.items[i], arm->yields.items[i]);
}

static void visit_if(Prover *prover, const IrOp *op)
{
    Facts *facts = &prover->facts;
    const IrValue *condition = op->operands.items[0];
    const IrValue *verdict = decide(prover, op);
    define_all(prover, op->results, true);
    if (verdict) {
        visit_ops(prover, op->regions[!verdict->integer]);
        take_yields(facts, op, op->regions[!verdict->integer]);
        return;
    }
    Case **cases = ARENA_ARRAY(facts->arena, Case *, op->results.count);
    Range *ranges = ARENA_ARRAY(facts->arena, Range, op->results.count);
    for (int arm = 0; arm < 2; arm++) {
        size_t mark = facts->trail.count;
        Case taken = {0};
        meaning_suppose(facts, condition, arm == 0, &taken);
        visit_ops(prover, op->regions[arm]);
        for (size_t i = 0; i < op->results.count; i++) {
            const IrValue *yield = op->regions[arm]->yields.items[i];
            if (!facts_cover(yield))
                continue;
            ranges[i] = arm ? range_hull(ranges[i], facts_range(facts, yield)) : facts_range(facts, yield);
            if (!is_number_or_list(yield))
                continue;
            cases[i] = arm ? cases[i] : ARENA_ARRAY(facts->arena, Case, 2);
            cases[i][arm] = taken;
            cases[i][arm].value = facts_form(facts, yield);
        }
        facts_forget(facts, mark, op->regions[arm]);
    }
    for (size_t i = 0; i < op->results.count; i++) {
        if (facts_cover(op->results.items[i])) {
            facts_narrow(facts, op->results.items[i], ranges[i]);
            facts_revise(facts, op->results.items[i])->cases = cases[i];
        }
    }
    for (int arm = 0; arm < 2; arm++)
        if (ir_ends_in_trap(op->regions[arm]))
            meaning_assume(facts, condition, arm != 0);
}

/* A count is often 0 for an empty range and else a formula. In the body it is the formula. */
static void learn_index(Facts *facts, const IrValue *index, const IrValue *count)
{
    facts_learn(facts, linear_constant(0), 0, linear_value(index));
    facts_learn(facts, linear_value(index), 1, facts_form(facts, count));
    const IrOp *op = count->op;
    if (!op || (op->code != IR_SELECT && op->code != IR_MAXIMUM) ||
        !ir_is_number(VECTOR_LAST(&op->operands), 0))
        return;
    if (op->code == IR_SELECT)
        meaning_assume(facts, op->operands.items[0], true);
    const IrValue *formula = op->operands.items[op->code == IR_SELECT];
    meaning_review(facts, formula);
    facts_learn(facts, linear_value(index), 1, facts_form(facts, formula));
}

/* The form that is at least 0 if `value` keeps the invariant after this many iterations. */
static Linear invariant_slack(Facts *facts, Invariant invariant, const IrValue *initial, const IrValue *value,
                              const Linear *iterations)
{
    Linear first = facts_form(facts, initial);
    Linear now = facts_form(facts, value);
    Linear rise = linear_slack(&first, 0, &now);
    bool is_floor = invariant == NEVER_BELOW || invariant == FALLS_BY_ONE_AT_MOST;
    bool moves = invariant == RISES_BY_ONE_AT_MOST || invariant == FALLS_BY_ONE_AT_MOST;
    return linear_combine(is_floor ? 1 : -1, &rise, 1, moves ? iterations : &(Linear){0});
}

static bool is_guessed(const Prover *prover, const IrValue *carried, Invariant invariant)
{
    return is_number_or_list(carried) && !(prover->refuted[carried->id] & 1U << invariant);
}

/* `values` has one for each that the loop carries. The loosest invariants are learnt first, to be tried last.
 */
static void learn_invariants(Prover *prover, const IrOp *loop, IrValues values, const Linear *iterations)
{
    Facts *facts = &prover->facts;
    for (size_t i = 0; i < values.count; i++)
        for (int invariant = INVARIANT_COUNT; invariant--;)
            if (is_guessed(prover, loop->regions[0]->parameters.items[i + 1], invariant))
                facts_learn(facts, linear_constant(0), 0,
                            invariant_slack(facts, invariant, loop->operands.items[i + 1], values.items[i],
                                            iterations));
}

/* At the end of the body. True if every guess is kept. */
static bool confirm_invariants(Prover *prover, const IrOp *loop)
{
    Facts *facts = &prover->facts;
    const IrRegion *body = loop->regions[0];
    Linear index = linear_value(body->parameters.items[0]);
    Linear iterations = linear_affine(1, &index, 1);
    bool are_kept = true;
    for (size_t i = 1; i < body->parameters.count; i++) {
        const IrValue *carried = body->parameters.items[i];
        for (Invariant invariant = 0; invariant < INVARIANT_COUNT; invariant++) {
            if (!is_guessed(prover, carried, invariant) ||
                facts_prove(facts, linear_constant(0), 0,
                            invariant_slack(facts, invariant, loop->operands.items[i], body->yields.items[i],
                                            &iterations)))
                continue;
            prover->refuted[carried->id] |= 1U << invariant;
            are_kept = false;
        }
    }
    return are_kept;
}

static void visit_loop(Prover *prover, const IrOp *op)
{
    Facts *facts = &prover->facts;
    const IrRegion *body = op->regions[0];
    const IrValue *count = op->operands.items[0];
    const IrValue *index = body->parameters.items[0];
    prover->loop_depth++;
    for (bool is_settled = false; !is_settled;) {
        bool may_guess =
            op->code == IR_LOOP && prover->loop_depth <= DEEPEST_GUESS && prover->visits_left > 0;
        for (size_t i = 1; !may_guess && i < body->parameters.count; i++)
            prover->refuted[body->parameters.items[i]->id] = ~0U;
        size_t mark = facts->trail.count;
        define_all(prover, body->parameters, true);
        prover->is_from_data[index->id] =
            prover->is_from_data[count->id] || ir_is_number(count, IR_UNBOUNDED);
        learn_index(facts, index, count);
        Linear iterations = linear_value(index);
        learn_invariants(prover, op, ir_values_from(body->parameters, 1), &iterations);
        visit_ops(prover, body);
        is_settled = confirm_invariants(prover, op);
        facts_forget(facts, mark, NULL);
    }
    prover->loop_depth--;
    define_all(prover, op->results, true);
    Linear most = facts_form(facts, count);
    most.is_lost = facts_range(facts, count).least < 0;
    if (op->code == IR_LOOP)
        learn_invariants(prover, op, op->results, &most);
}

static void note_arguments(Prover *prover, const IrOp *call)
{
    Range **all = &prover->arguments[call->attributes.callee->id];
    bool is_first = !*all;
    if (is_first)
        *all = ARENA_ARRAY(prover->module->arena, Range, call->operands.count + 1);
    for (size_t i = 0; i < call->operands.count; i++) {
        if (!facts_cover(call->operands.items[i]))
            continue;
        Range range = facts_range(&prover->facts, call->operands.items[i]);
        (*all)[i] = is_first ? range : range_hull((*all)[i], range);
    }
}

/* A remainder, or an index that went through `i32`, hides from the vectorizer that it rises with a loop's.
 * Gives the sum that it is known to equal, or NULL. */
static const Linear *plainer_sum(Facts *facts, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    bool widens = op->code == IR_CONVERT && result->type->element == IR_I64 &&
                  op->operands.items[0]->type->element == IR_I32;
    const Knowledge *known = facts_about(facts, result);
    if ((!widens && op->code != IR_REMAINDER) || !known->form || !known->is_exact)
        return NULL;
    bool has_index = false;
    for (int i = 0; i < known->form->count; i++) {
        const IrType *type = known->form->terms[i].value->type;
        if (type->kind != IR_TYPE_SCALAR || !ir_element_is_integer(type->element))
            return NULL;
        has_index |= type->element == IR_I64;
    }
    return has_index ? known->form : NULL;
}

static void visit_plain(Prover *prover, const IrOp *op)
{
    define_all(prover, op->results, depends_on_data(prover, op));
    IrValue *chosen = meaning_derive(&prover->facts, op);
    const IrValue *result = op->results.count == 1 ? op->results.items[0] : NULL;
    if (!result || result->type->kind != IR_TYPE_SCALAR || !facts_cover(result) ||
        must_stay(prover, result) || op->code == IR_CALL || op->code == IR_RUNTIME)
        return;
    Range range = facts_range(&prover->facts, result);
    if (range.least == range.greatest && (chosen || result->type->element == IR_BOOL))
        chosen = ir_constant_integer(prover->module, result->type->element, (int64_t)range.least);
    else if (prover->bounds_workspace) /* the operand that loses may be the one with the better bound */
        chosen = NULL;
    prover->replacements[result->id] = chosen;
    prover->sums[result->id] = chosen || prover->bounds_workspace ? NULL : plainer_sum(&prover->facts, op);
    prover->has_findings |= chosen || prover->sums[result->id];
}

static void visit_ops(Prover *prover, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        prover->visits_left--;
        if (op->code == IR_CALL)
            note_arguments(prover, op);
        if (op->code == IR_IF)
            visit_if(prover, op);
        else if (op->code == IR_LOOP || op->code == IR_MAP)
            visit_loop(prover, op);
        else if (op->code != IR_CHECK)
            visit_plain(prover, op);
        else if (!decide(prover, op))
            meaning_assume(&prover->facts, op->operands.items[0], true);
    }
}

static IrValue *build_sum(IrRewriter *rewriter, const Linear *sum, IrElement element)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *total = ir_index(builder, 0);
    for (int i = sum->count; i--;) {
        IrValue *term = ir_convert(builder, rewriter->map[sum->terms[i].value->id], IR_I64);
        total =
            ir_add(builder, total, ir_multiply(builder, term, ir_index(builder, sum->terms[i].coefficient)));
    }
    return ir_convert(builder, ir_add(builder, total, ir_index(builder, (int64_t)sum->constant)), element);
}

static bool apply_findings(IrRewriter *rewriter, const IrOp *op)
{
    const Prover *prover = rewriter->context;
    if (op->code == IR_CHECK || op->code == IR_IF) {
        const IrValue *verdict = map_get_pointer(&prover->verdicts, op);
        if (verdict && op->code == IR_IF)
            ir_bind(rewriter, op->results,
                    ir_copy_region(rewriter, op->regions[!verdict->integer], IR_NO_VALUES));
        return verdict;
    }
    const IrValue *result = op->results.count == 1 ? op->results.items[0] : NULL;
    IrValue *replacement = result ? prover->replacements[result->id] : NULL;
    const Linear *sum = result ? prover->sums[result->id] : NULL;
    if (replacement || sum)
        ir_bind(rewriter, op->results,
                IR_VALUES(sum ? build_sum(rewriter, sum, result->type->element)
                              : ir_mapped(rewriter, replacement)));
    return replacement || sum;
}

static void prove_function(Prover *prover, IrFunction *function, const Range *arguments)
{
    Arena *arena = arena_create();
    prover->facts = facts_create(arena, function);
    prover->replacements = ARENA_ARRAY(arena, IrValue *, function->value_count);
    prover->sums = ARENA_ARRAY(arena, const Linear *, function->value_count);
    prover->verdicts = (Map){0};
    prover->refuted = ARENA_ARRAY(arena, unsigned, function->value_count);
    prover->is_from_data = ARENA_ARRAY(arena, bool, function->value_count);
    prover->visits_left = SPARE_VISITS + VISITS_PER_VALUE * (int64_t)function->value_count;
    prover->has_findings = false;
    IrValues parameters = function->body->parameters;
    define_all(prover, parameters, true);
    const IrModule *module = prover->module;
    if (module->exported && function == module->entry)
        define_all(prover, ir_values_part(parameters, 0, module->exported->size_count), false);
    for (size_t i = 0; arguments && i < parameters.count; i++)
        if (facts_cover(parameters.items[i]))
            facts_narrow(&prover->facts, parameters.items[i], arguments[i]);
    visit_ops(prover, function->body);
    if (prover->has_findings)
        ir_rewrite_function(prover->module, function, apply_findings, prover);
    arena_destroy(arena);
}

static bool has_sizes_at_run_time(const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->results.count; i++) {
            const IrType *type = op->results.items[i]->type;
            if (type->kind == IR_TYPE_LIST || (type->rank && ir_type_count(type) == IR_DYNAMIC))
                return true;
        }
        for (int i = 0; i < 2 && op->regions[i]; i++)
            if (has_sizes_at_run_time(op->regions[i]))
                return true;
    }
    return false;
}

void prove_module(IrModule *module)
{
    CallGraph graph = call_graph_build(module);
    Prover prover = {.module = module,
                     .arguments = ARENA_ARRAY(module->arena, Range *, module->function_count)};
    for (size_t i = 0; !module->target.has_runtime && i < graph.order.count; i++)
        prover.bounds_workspace |= has_sizes_at_run_time(graph.order.items[i]->body);
    for (size_t i = graph.order.count; i--;) {
        IrFunction *function = graph.order.items[i];
        bool has_other_callers =
            !module->entry || function == module->entry || graph.facts[function->id].is_recursive;
        prove_function(&prover, function, has_other_callers ? NULL : prover.arguments[function->id]);
    }
}
